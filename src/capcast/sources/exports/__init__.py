"""Tables that a known tool exported. Each is described, and the table reader does the reading."""

from capcast.sources.exports.export import Export
from capcast.sources.exports.influx import INFLUX
from capcast.sources.exports.load_tests import JMETER, LOCUST
from capcast.sources.exports.prtg import PRTG
from capcast.sources.exports.vsphere import GET_STAT
from capcast.sources.exports.zabbix import ZABBIX
from capcast.sources.tables.table import Table

_EXPORTS = (GET_STAT, ZABBIX, INFLUX, PRTG, JMETER, LOCUST)


def export_of(table: Table) -> Export | None:
    return next((export for export in _EXPORTS if export.fits(table)), None)
