"""vSphere's statistics, from PowerCLI's `Get-Stat | Export-Csv`."""

from dataclasses import replace

import polars as pl

from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export, told_apart
from capcast.sources.tables import names
from capcast.sources.tables.table import Table

_ACTIVE = (
    "a virtual machine's `memory` is what vSphere calls active, which is less than its guest "
    "holds; look at mem.consumed.average or the guest's own figures before giving memory back"
)


def _tidy(table: Table, options: ReadOptions) -> Table:
    """An Instance that is empty or `*` is the whole machine. A Value of -1 was not measured."""
    tidy = table.renamed(
        time=("Timestamp",),
        host=("Entity", "VM", "VM Name", "Name", "VMHost", "Host", "EntityId"),
        metric=("MetricId",),
        device=("Instance",),
        value=("Value",),
        unit=("Unit",),
        cluster=("Cluster",),
    )
    frame, ids = tidy.frame, table.find("EntityId")
    if "device" in frame:
        frame = frame.with_columns(names.tidy(frame["device"]).replace("*", None))
    if ids:
        frame = frame.with_columns(id=table.frame[ids]).with_columns(host=told_apart("host", "id"))
    is_measured = frame["value"].cast(pl.String).ne_missing("-1")
    tidy = replace(tidy, frame=frame.drop("id", strict=False)).keep(is_measured)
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
        r"cpu\.usage\.(?:average|none)": ("cpu", "used", "%"),
        r"cpu\.usagemhz\.average": ("cpu", "used", "MHz"),
        r"mem\.usage\.maximum": ("memory", "used", "%"),
        r"mem\.usage\.(?:average|none)": ("memory", "used", "%"),
        r"mem\.consumed\.average": ("memory", "used", "KiB"),
        r"disk\.used\.latest": ("disk", "used", "KiB"),
        r"disk\.capacity\.latest": ("disk", "total", "KiB"),
    },
)
