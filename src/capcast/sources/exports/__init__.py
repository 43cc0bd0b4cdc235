"""Tables that a known tool exported. Each is described, and the table reader does the reading."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from capcast.settings.reading import ReadOptions
from capcast.sources.tables.table import Table
lazy from capcast.sources.exports.influx import INFLUX
lazy from capcast.sources.exports.load_tests import JMETER, LOCUST
lazy from capcast.sources.exports.prtg import PRTG
lazy from capcast.sources.exports.vsphere import GET_STAT
lazy from capcast.sources.exports.windows import COUNTERS
lazy from capcast.sources.exports.zabbix import ZABBIX
lazy from capcast.sources.tools.meanings import Meanings


@dataclass(frozen=True, eq=False)
class Export:
    fits: Callable[[Table], object]
    tidy: Callable[[Table, ReadOptions], Table]  # into columns that leave nothing to guess
    meanings: Meanings | None = None  # without them, names are judged as in any other table


def told_apart(name: str, identifier: str) -> pl.Expr:
    """Names, each followed by its identifier where several things share it."""
    is_shared = pl.col(identifier).drop_nulls().n_unique().over(name) > 1
    return pl.when(is_shared).then(pl.format("{} ({})", name, identifier)).otherwise(name)


def export_of(table: Table) -> Export | None:
    known = (GET_STAT, ZABBIX, INFLUX, PRTG, COUNTERS, JMETER, LOCUST)
    return next((export for export in known if export.fits(table)), None)
