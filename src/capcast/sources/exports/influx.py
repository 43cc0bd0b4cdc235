"""InfluxDB's CSV, with the names that Telegraf gives its measurements."""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export
from capcast.sources.tables import names
from capcast.sources.tables.table import NotHistory, Table

_BOOKKEEPING = ("column 1", "result", "table", "_start", "_stop")


def _fits(table: Table) -> bool:
    columns = {column.lower() for column in table.frame.columns}
    is_annotated = "_time" in columns and not columns.isdisjoint(
        ("_field", "_measurement", "_value")
    )
    return is_annotated or _is_version_1(table)


def _is_version_1(table: Table) -> bool:
    first = table.frame.columns[:3]
    if first[:1] != ["name"] or "time" not in first:
        return False
    is_telegraf = table.holds("name", "^(cpu|mem|disk)$") and not table.find(*names.VALUE)
    return first[1] == "tags" or is_telegraf or table.holds("time", r"^\d{19}$")


def _as_version_2(frame: pl.DataFrame) -> pl.DataFrame:
    """Tags that a query grouped by share one cell, as in `cpu=cpu0,host=db-1`."""
    tags = frame.get_column("tags", default=pl.Series(dtype=pl.String)).cast(pl.String)
    keys = tags.unique().str.extract_all(r"\w+=").explode().drop_nulls().unique().sort()
    found = {key[:-1]: tags.str.extract(f"(?:^|,){key}([^,]*)") for key in keys}
    renamed = frame.drop("tags", strict=False).rename({"name": "_measurement", "time": "_time"})
    return renamed.with_columns(**found)


def _tidy(table: Table, options: ReadOptions) -> Table:
    """A metric is its measurement and field. After `pivot()`, the fields are columns."""
    frame = _as_version_2(table.frame) if _is_version_1(table) else table.frame
    frame = frame.rename(lambda name: name.lower() if name[0] == "_" else name)
    frame = frame.drop(name for name in frame.columns if name.lower() in _BOOKKEEPING)
    table = replace(table, frame=frame)
    if "_value" not in frame:
        tags = [n for n in frame.columns if n in ("_time", "host") or not table.holds_numbers(n)]
        frame = frame.unpivot(index=tags, variable_name="_field", value_name="_value")
        rows = np.resize(np.arange(table.frame.height), frame.height)
        table = replace(table, frame=frame, origins=table.origins[rows])
    if not table.holds_numbers("_value"):
        raise NotHistory(f"{table.name}: has a table whose values are not numbers")
    if named := [name for name in ("_measurement", "_field") if name in frame]:
        metric = pl.concat_str((names.tidy(frame[name]) for name in named), separator="_")
        frame = frame.with_columns(metric=metric).drop(named)
    if "objectname" in frame and "instance" in frame:  # a Windows counter's drive or CPU
        frame = frame.drop("objectname").rename({"instance": "path"})
    if "path" in frame:  # a mount's device and type would only lengthen its name
        frame = frame.drop("device", "fstype", "mode", "label", strict=False)
    frame = frame.rename({"_time": "time", "_value": "value", "path": "mount"}, strict=False)
    return replace(table, frame=frame).keep(frame["value"].is_not_null())


INFLUX = Export(
    _fits,
    _tidy,
    {
        r"cpu_usage_idle(?::cpu-total)?": ("cpu", "free", "%"),
        r"cpu_usage_(?:iowait|steal)(?::cpu-total)?": ("cpu", "spare", "%"),
        r"cpu_usage_active(?::cpu-total)?": ("cpu", "used", "%"),
        r"cpu_usage_(?:user|system|nice|irq|softirq)(?::cpu-total)?": ("cpu", "part", "%"),
        r"win_cpu_Percent_Processor_Time(?::_Total)?": ("cpu", "used", "%"),
        r"win_disk_Percent_Free_Space:(\w:)": ("disk", "free", "%"),
        r"system_n_cpus": ("cpu", "total", "cores"),
        r"mem_total": ("memory", "total", "bytes"),
        r"mem_available": ("memory", "free", "bytes"),
        r"mem_used": ("memory", "used", "bytes"),
        r"mem_used_percent": ("memory", "used", "%"),
        r"mem_available_percent": ("memory", "free", "%"),
        r"disk_used(?::(.+))?": ("disk", "used", "bytes"),
        r"disk_free(?::(.+))?": ("disk", "free", "bytes"),
        r"disk_total(?::(.+))?": ("disk", "total", "bytes"),
        r"disk_used_percent(?::(.+))?": ("disk", "used", "%"),
    },
)
