"""The `node` preset: CPU, memory and filesystems from node_exporter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from capcast.core.units import BYTES, CORES, PERCENT
from capcast.sources.prometheus.discovery import Preset, Scope
from capcast.sources.prometheus.matrix import Identity, TimeSeries
from capcast.sources.prometheus.naming import REPLICA_LABELS, NamedSeries, without

_CPU = "node_cpu_seconds_total"
_IDLE = 'mode="idle"'
_ON_DISK = (
    'fstype!~"(dev)?tmpfs|ramfs|rootfs|overlay|squashfs|iso9660|erofs|nsfs|autofs|fuse.lxcfs"',
    'mountpoint!~"/var/lib/kubelet/pods/.+"',  # named after a pod, and gone with it
)
_DETAILS = ("mode", "device", "device_error", "fstype", "mountpoint")


def _read(scope: Scope) -> list[NamedSeries]:
    return [*_cpu(scope), *_memory(scope), *_disks(scope), *_inodes(scope)]


def _cpu(scope: Scope) -> Iterator[NamedSeries]:
    cadence, idle = scope.cadence, scope.select(_CPU, _IDLE)
    counts = scope.fetch("CPUs", f"count without(cpu, mode)({cadence.over_step('count', idle)})")
    # Busy time is added up, since 1 - idle would take a reboot for a peak. Idle time serves only
    # where the other modes were dropped to save space.
    busy = cadence.rate(scope.select(_CPU, 'mode!~"idle|iowait|steal"'))
    cores = f"sum without(cpu, mode)({busy}) or sum without(cpu, mode)(1 - {cadence.rate(idle)})"
    for identity, used in scope.fetch("cpu_cores", cadence.peak(cores)).items():
        if identity in counts:
            cpus = counts[identity].at(used.times)
            values = used.values.clip(0, cpus)
            yield _named(replace(used, values=values), "cpu_cores", CORES, cpus[-1])
            share = replace(used, values=100 * values / cpus)
            yield _named(share, "cpu", PERCENT, 100, planned=False)

    waits = cadence.rate(scope.select(_CPU, 'mode=~"iowait|steal"'))
    for waited in scope.fetch("iowait", cadence.peak(f"100 * avg without(cpu)({waits})")).values():
        yield _named(waited, waited.labels["mode"], PERCENT, None, planned=False)


def _memory(scope: Scope) -> Iterator[NamedSeries]:
    def over_step(function: str, field: str) -> str:
        return scope.cadence.over_step(function, scope.select(f"node_memory_{field}_bytes"))

    before_linux_3_14 = " + ".join(over_step("min", f) for f in ("MemFree", "Buffers", "Cached"))
    available = f"{over_step('min', 'MemAvailable')} or {before_linux_3_14}"
    used = f"{over_step('min', 'MemTotal')} - ({available})"
    for series, capacity in _with_capacity(scope, "memory", used, over_step("last", "MemTotal")):
        yield _named(series, "memory", BYTES, capacity)


def _disks(scope: Scope) -> Iterator[NamedSeries]:
    size, free, avail = (_filesystem(scope, "min", f"{f}_bytes") for f in ("size", "free", "avail"))
    used = f"{size} - ({free} or {avail})"
    size, free, avail = (
        _filesystem(scope, "last", f"{f}_bytes") for f in ("size", "free", "avail")
    )
    # As df has it, a disk is full when only root's reserve is left.
    for series, capacity in _with_capacity(
        scope, "disks", used, f"{size} - {free} + {avail} or {size}"
    ):
        yield _named(series, f"disk:{series.labels.get('mountpoint', '')}", BYTES, capacity)


def _inodes(scope: Scope) -> Iterator[NamedSeries]:
    used = f"{_filesystem(scope, 'min', 'files')} - {_filesystem(scope, 'min', 'files_free')}"
    total = _filesystem(scope, "last", "files")
    for series, capacity in _with_capacity(scope, "inodes", used, total):
        yield _named(series, f"inodes:{series.labels.get('mountpoint', '')}", None, capacity)


def _filesystem(scope: Scope, function: str, field: str) -> str:
    return scope.cadence.over_step(function, scope.select(f"node_filesystem_{field}", *_ON_DISK))


def _with_capacity(
    scope: Scope, subject: str, used: str, total: str
) -> Iterator[tuple[TimeSeries, float]]:
    """Use, with the capacity at its last sample.

    Use is the least total less the least that was free, which a resize cannot turn into a peak.
    """
    totals = scope.fetch(f"the size of {subject}", f"({total}) > 0")
    uses = scope.fetch(subject, f"({used}) >= 0").values() if totals else ()
    for series in _without_bind_mounts(uses):
        if series.identity in totals:
            yield series, totals[series.identity].at(series.times[-1:])[0]


def _without_bind_mounts(mounts: Iterable[TimeSeries]) -> Iterator[TimeSeries]:
    """Count a device under the shortest of the paths at which it is mounted at the time."""
    seen: dict[Identity, list[TimeSeries]] = defaultdict(list)
    for mount in sorted(
        mounts, key=lambda one: (len(path := one.labels.get("mountpoint", "")), path)
    ):
        if "device" in mount.labels:
            shorter = seen[frozenset(without(mount.labels, "mountpoint").items())]
            for other in shorter:
                own = ~np.isin(mount.times, other.times)
                mount = replace(mount, times=mount.times[own], values=mount.values[own])
            shorter.append(mount)
        if len(mount.times):
            yield mount


def _named(
    series: TimeSeries,
    metric: str,
    unit: str | None,
    capacity: float | None,
    *,
    planned: bool = True,
) -> NamedSeries:
    labels = without(series.labels, "instance", *_DETAILS, *REPLICA_LABELS)
    identity = frozenset(without(labels, "job").items())  # two jobs may scrape one machine
    host = series.labels["instance"]
    return NamedSeries(
        host, metric, replace(series, labels=labels), unit, capacity, planned, identity
    )


NODES = Preset(
    exporter="node_exporter",
    target="instance",
    indicators=[
        ("node_memory_MemTotal_bytes",),
        (_CPU, _IDLE, 'cpu=~"0|"'),
        ("node_filesystem_size_bytes", *_ON_DISK),
    ],
    read=_read,
)
