"""vSphere's statistics, from PowerCLI's `Get-Stat | Export-Csv`."""

from dataclasses import replace

import polars as pl

from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export
from capcast.sources.tables.table import Table

_ACTIVE = (
    "a virtual machine's `memory` is what vSphere calls active, which is less than its guest "
    "holds; look at mem.consumed.average or the guest's own figures before giving memory back"
)


def _tidy(table: Table, options: ReadOptions) -> Table:
    """An empty Instance is the whole machine."""
    tidy = table.renamed(
        time=("Timestamp",),
        host=("Entity", "VM", "VM Name", "Name", "VMHost", "Host", "EntityId"),
        metric=("MetricId",),
        device=("Instance",),
        value=("Value",),
        unit=("Unit",),
        cluster=("Cluster",),
    )
    ids = table.find("EntityId")
    has_machines = not ids or table.frame[ids].cast(pl.String).str.starts_with("Virtual").any()
    if has_machines and tidy.frame["metric"].str.starts_with("mem.usage").any():
        return replace(tidy, notes=(*tidy.notes, _ACTIVE))
    return tidy


GET_STAT = Export(
    lambda table: (
        table.has("MetricId", "Timestamp", "Value")
        and table.holds(table.column("MetricId"), r"^[a-zA-Z]+(\.\w+){2,}$")
    ),
    _tidy,
    {
        r"cpu\.usage\.maximum": ("cpu", "used", "%"),
        r"cpu\.usage\.average": ("cpu", "used", "%"),
        r"cpu\.usagemhz\.average": ("cpu", "used", "MHz"),
        r"mem\.usage\.maximum": ("memory", "used", "%"),
        r"mem\.usage\.average": ("memory", "used", "%"),
        r"mem\.consumed\.average": ("memory", "used", "KiB"),
        r"disk\.used\.latest": ("disk", "used", "KiB"),
        r"disk\.capacity\.latest": ("disk", "total", "KiB"),
    },
)
