"""Under a cap, what a workload is allocated is one more resource, whose use is constant."""

from dataclasses import replace

import numpy as np

from capcast.core.estate import Declared
from capcast.core.history import History
from capcast.placement.request import Request
from capcast.planning.clusters.allocation import Cap, allocations


def under_cap(request: Request, history: History, cap: Cap) -> tuple[Request, list[str]]:
    """The request with the cap as its hosts' last metric, and notes on what was assumed."""
    hosts, declared = request.hosts, dict(request.declared)
    series = history.series.with_columns(size_unit="unit")
    stated = {
        n: entry.sizes[cap.metric] for n, entry in declared.items() if cap.metric in entry.sizes
    }
    sizes, notes = allocations(series, history.peaks, hosts, cap, series["host"], stated)
    for name, entry in request.declared.items():
        if entry.like in sizes and name not in stated:
            sizes[name] = sizes[entry.like] * entry.times
    for name, size in sizes.items():
        entry = declared.get(name, Declared())
        declared[name] = replace(entry, sizes={**entry.sizes, cap.name: size})
    hosts = replace(
        hosts,
        metrics={**hosts.metrics, cap.name: hosts.units[cap.metric]},
        capacity=np.c_[hosts.capacity, hosts.sizes[cap.metric] * cap.ratio],
        target=np.c_[hosts.target, np.ones(len(hosts.names))],
    )
    metrics = {**hosts.metrics, **request.metrics}
    return replace(request, hosts=hosts, metrics=metrics, declared=declared), notes
