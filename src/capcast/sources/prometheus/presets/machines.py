"""What the exporters of Linux and Windows machines have in common."""

from collections.abc import Iterator
from dataclasses import replace

from capcast.core.units import CORES, PERCENT
from capcast.sources.prometheus.discovery import Exporter, Scope
from capcast.sources.prometheus.matrix import TimeSeries
from capcast.sources.prometheus.naming import REPLICA_LABELS, NamedSeries, without

LINUX_MEMORY = "node_memory_MemTotal_bytes"
WINDOWS_MEMORY = ("windows_memory_physical_total_bytes", "windows_cs_physical_memory_bytes")
_DETAILS = ("mode", "device", "device_error", "fstype", "mountpoint", "volume")


def cpu_use(scope: Scope, cpus: str, cores: str) -> Iterator[NamedSeries]:
    """From queries for the number of CPUs in each step, and for the cores in use."""
    counts = scope.fetch("CPUs", cpus)
    uses = scope.fetch("cpu_cores", scope.cadence.peak(cores))
    for identity in uses.keys() & counts.keys():
        used = uses[identity]
        count = counts[identity].at(used.times)
        values = used.values.clip(0, count)
        yield of_machine(replace(used, values=values), "cpu_cores", CORES, count[-1])
        share = replace(used, values=100 * values / count)
        yield of_machine(share, "cpu", PERCENT, 100, planned=False)


def of_machine(
    series: TimeSeries,
    metric: str,
    unit: str | None,
    capacity: float | None,
    *,
    planned: bool = True,
) -> NamedSeries:
    labels = without(series.labels, "instance", *_DETAILS, *REPLICA_LABELS)
    identity = frozenset(without(labels, "job").items())  # two jobs may scrape one machine
    host, series = series.labels["instance"], replace(series, labels=labels)
    return NamedSeries(host, metric, series, unit, capacity, planned, identity)


def _outages(scope: Scope) -> list[NamedSeries]:
    """A machine that is down is still scraped, while one that was deleted is not."""
    machines = scope.any_of("last", (LINUX_MEMORY, *WINDOWS_MEMORY))
    failed = f"(1 - {scope.any_of('max', ['up'])}) > 0 and on(job) ({machines})"
    found = scope.fetch("machines that are down", failed).values()
    return [of_machine(series, "down", None, None, planned=False) for series in found]


OUTAGES = Exporter(name="Prometheus", target="job", indicators=[("up",)], read=_outages, batch=100)
