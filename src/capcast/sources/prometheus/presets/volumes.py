"""Persistent volume claims, from the kubelet of whichever node has each one mounted."""

from dataclasses import replace

from capcast.core.units import BYTES
from capcast.sources.prometheus.discovery import Exporter, Scope
from capcast.sources.prometheus.matrix import TimeSeries
from capcast.sources.prometheus.naming import NamedSeries, only

_STATS = "kubelet_volume_stats"


def _read(scope: Scope) -> list[NamedSeries]:
    def stat(function: str, field: str) -> str:
        return scope.any_of(function, [f"{_STATS}_{field}"])

    def by_claim(vector: str) -> str:
        return f"max by(cluster, namespace, persistentvolumeclaim)({vector})"

    # As df has it, a volume is full when only root's reserve is left.
    usable = f"{stat('last', 'used_bytes')} + {stat('last', 'available_bytes')}"
    measures = {
        ("disk", BYTES): ("used_bytes", f"{usable} or {stat('last', 'capacity_bytes')}"),
        ("inodes", None): ("inodes_used", stat("last", "inodes")),
    }
    return [
        _named(series, metric, unit, capacity)
        for (metric, unit), (used, total) in measures.items()
        for series, capacity in scope.with_capacity(
            f"volumes' {metric}", by_claim(stat("max", used)), by_claim(total)
        )
    ]


def _named(series: TimeSeries, metric: str, unit: str | None, capacity: float) -> NamedSeries:
    host = "/".join(only(series.labels, "namespace", "persistentvolumeclaim").values())
    identity = frozenset(only(series.labels, "cluster").items())
    labelled = replace(series, labels={**series.labels, "kind": "PersistentVolumeClaim"})
    return NamedSeries(host, metric, labelled, unit, capacity, identity=identity)


VOLUMES = Exporter(
    name="the kubelet", target="namespace", indicators=[(f"{_STATS}_used_bytes",)], read=_read
)
