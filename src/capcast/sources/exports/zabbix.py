"""Zabbix's history and trends: from its database, its API, or its real-time export."""

from dataclasses import replace

import polars as pl

from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export, told_apart
from capcast.sources.tables import names
from capcast.sources.tables.table import Table

_VALUE = ("value", "value_max", "max", "value_avg", "avg")
_TIME = ("clock", "from_unixtime", "to_timestamp", *names.TIME_WORD)
_UNITS = {"B": "bytes", "Bps": "bytes/s"}
_SIZE = r"vfs\.fs\.(?:dependent\.)?size\[\"?(.+?)\"?,"
_MOUNT = r"(?:FS \[)?(?:.*\()?(/[^\]]*?|[A-Z]:)[)\]]*:"


def _tidy(table: Table, options: ReadOptions) -> Table:
    """A trend is planned by each hour's peak. An item that has no name is called by its number."""
    tidy = table.renamed(
        time=_TIME,
        host=names.HOST,
        metric=("key_", "name", "item", "itemname"),
        value=_VALUE,
        avg=("value_avg", "avg") if table.has("value_max") or table.has("max") else (),
        unit=("units",),
    )
    frame = tidy.frame
    if "metric" not in frame:
        frame = frame.with_columns(metric="item " + names.tidy(table.frame[table.column("itemid")]))
    elif "host" not in frame and (ids := table.find("itemid")):  # one name on several hosts
        frame = frame.with_columns(id=names.tidy(table.frame[ids]))
        frame = frame.with_columns(metric=told_apart("metric", "id")).drop("id")
    # Version 6.4's templates start each name with the system's.
    frame = frame.with_columns(
        pl.col("metric").cast(pl.String).str.replace("^(Linux|Windows): ", "")
    )
    if "unit" in frame:
        frame = frame.with_columns(names.tidy(frame["unit"]).replace(_UNITS))
    return replace(tidy, frame=frame)


def _fits(table: Table) -> object:
    """A query may have turned the clock into a date."""
    if table.has("clock"):
        return table.find("itemid", "key_") and table.find(*_VALUE)
    is_zabbix = "key_" in table.frame or table.has("itemid", "value_max")
    return (
        is_zabbix and table.find(*_TIME) and table.find(*_VALUE) and not table.has("date", "time")
    )


ZABBIX = Export(
    _fits,
    _tidy,
    {
        r"system\.cpu\.util\[(?:all)?,idle(?:,avg1)?\]|CPU idle time": ("cpu", "free", "%"),
        r"system\.cpu\.util\[(?:all)?,(?:iowait|steal)(?:,avg1)?\]": ("cpu", "spare", "%"),
        r"CPU (?:iowait|steal) time": ("cpu", "spare", "%"),
        r"system\.cpu\.util|CPU utilization": ("cpu", "used", "%"),
        r"system\.cpu\.num(?:\[online\])?|Number of (?:CPUs|cores)": ("cpu", "total", "cores"),
        r"vm\.memory\.size(?:\[total\])?|Total memory": ("memory", "total", "bytes"),
        r"vm\.memory\.size\[available\]|Available memory": ("memory", "free", "bytes"),
        r"vm\.memory\.size\[used\]|Used memory": ("memory", "used", "bytes"),
        r"vm\.memory\.size\[pavailable\]|Available memory in %": ("memory", "free", "%"),
        r"vm\.memory\.util(?:ization)?|Memory utilization": ("memory", "used", "%"),
        r"vm\.memory\.size\[pused\]": ("memory", "used", "%"),
        rf"{_SIZE}used\]": ("disk", "used", "bytes"),
        rf"{_SIZE}free\]": ("disk", "free", "bytes"),
        rf"{_SIZE}total\]": ("disk", "total", "bytes"),
        rf"{_SIZE}pused\]": ("disk", "used", "%"),
        rf"{_SIZE}pfree\]": ("disk", "free", "%"),
        rf"{_MOUNT} (?:Used space|Space: Used)": ("disk", "used", "bytes"),
        rf"{_MOUNT} Space: Available": ("disk", "free", "bytes"),
        rf"{_MOUNT} (?:Total space|Space: Total)": ("disk", "total", "bytes"),
        rf"{_MOUNT} (?:Space utilization|Space: Used, in %)": ("disk", "used", "%"),
    },
)
