"""Performance counters with a row for each sample: from Get-Counter, or Azure's table `Perf`."""

from dataclasses import replace

import polars as pl

from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export
from capcast.sources.tables import names
from capcast.sources.tables.table import Table

_PATH = r"^\\\\(?<host>[^\\]+)\\+(?<metric>.+)"
_DISK = r"Logical ?Disk\((\w:|/.*)\)\\"


def _fits(table: Table) -> bool:
    if not table.find(*names.TIME):
        return False
    if table.has("Path", "CookedValue"):
        return table.holds(table.column("Path"), _PATH)
    return table.has("ObjectName", "CounterName", "CounterValue")


def _tidy(table: Table, options: ReadOptions) -> Table:
    """Metrics are named as Performance Monitor names them."""
    frame = table.renamed(host=("Computer",), value=("CookedValue", "CounterValue")).frame
    frame = frame.with_columns(table.frame[table.column(*names.TIME)])
    if table.has("CookedValue"):
        paths = names.tidy(table.frame[table.column("Path")]).str.extract_groups(_PATH)
        return replace(table, frame=frame.with_columns(paths.struct.unnest()))
    parts = table.renamed(kind=("ObjectName",), own=("InstanceName",), name=("CounterName",)).frame
    kind, own, name = (
        names.tidy(parts.get_column(part, default=pl.Series([None])))
        for part in ("kind", "own", "name")
    )
    metric = kind + ("(" + own + ")").fill_null("") + "\\" + name
    return replace(table, frame=frame.with_columns(metric=metric))


COUNTERS = Export(
    _fits,
    _tidy,
    {
        r"Processor Information\(_Total\)\\% Processor Time": ("cpu", "used", "%"),
        r"Processor\(_Total\)\\% Processor Time": ("cpu", "used", "%"),
        r"Memory(?:\(Memory\))?\\% Used Memory": ("memory", "used", "%"),
        r"Memory\\% Committed Bytes In Use": ("memory", "used", "%"),
        rf"{_DISK}% Used Space": ("disk", "used", "%"),
        rf"{_DISK}% Free Space": ("disk", "free", "%"),
        rf"{_DISK}Free Megabytes": ("disk", "free", "MiB"),
    },
)
