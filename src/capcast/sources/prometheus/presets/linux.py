"""CPU, memory and filesystems from node_exporter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from capcast.core.units import BYTES, PERCENT
from capcast.sources.prometheus.discovery import Exporter, Scope
from capcast.sources.prometheus.matrix import Identity, TimeSeries
from capcast.sources.prometheus.naming import NamedSeries, without
from capcast.sources.prometheus.presets.machines import LINUX_MEMORY, cpu_use, of_machine

_CPU = "node_cpu_seconds_total"
_IDLE = 'mode="idle"'
_ON_DISK = (
    'fstype!~"(dev)?tmpfs|ramfs|rootfs|overlay|squashfs|iso9660|erofs|nsfs|autofs|fuse.lxcfs"',
    'mountpoint!~"/var/lib/kubelet/pods/.+"',  # named after a pod, and gone with it
)


def _read(scope: Scope) -> list[NamedSeries]:
    """Use is the least total less the least free, which a resize cannot turn into a peak."""
    return [*_cpu(scope), *_memory(scope), *_disks(scope), *_inodes(scope)]


def _cpu(scope: Scope) -> Iterator[NamedSeries]:
    cadence, idle = scope.cadence, scope.select(_CPU, _IDLE)
    cpus = f"count without(cpu, mode)({cadence.over_step('count', idle)})"
    # Busy time is added up, since 1 - idle would take a reboot for a peak. Idle time serves only
    # where the other modes were dropped to save space.
    busy = cadence.rate(scope.select(_CPU, 'mode!~"idle|iowait|steal"'))
    cores = f"sum without(cpu, mode)({busy}) or sum without(cpu, mode)(1 - {cadence.rate(idle)})"
    yield from cpu_use(scope, cpus, cores)

    waits = cadence.rate(scope.select(_CPU, 'mode=~"iowait|steal"'))
    for waited in scope.fetch("iowait", cadence.peak(f"100 * avg without(cpu)({waits})")).values():
        yield of_machine(waited, waited.labels["mode"], PERCENT, None, planned=False)


def _memory(scope: Scope) -> Iterator[NamedSeries]:
    def over_step(function: str, field: str) -> str:
        return scope.cadence.over_step(function, scope.select(f"node_memory_{field}_bytes"))

    before_linux_3_14 = " + ".join(over_step("min", f) for f in ("MemFree", "Buffers", "Cached"))
    available = f"{over_step('min', 'MemAvailable')} or {before_linux_3_14}"
    used = f"{over_step('min', 'MemTotal')} - ({available})"
    for series, capacity in scope.with_capacity("memory", used, over_step("last", "MemTotal")):
        yield of_machine(series, "memory", BYTES, capacity)


def _disks(scope: Scope) -> Iterator[NamedSeries]:
    size, free, avail = (_filesystem(scope, "min", f"{f}_bytes") for f in ("size", "free", "avail"))
    used = f"{size} - ({free} or {avail})"
    size, free, avail = (
        _filesystem(scope, "last", f"{f}_bytes") for f in ("size", "free", "avail")
    )
    # As df has it, a disk is full when only root's reserve is left.
    for series, capacity in _mounts(scope, "disks", used, f"{size} - {free} + {avail} or {size}"):
        yield of_machine(series, f"disk:{series.labels.get('mountpoint', '')}", BYTES, capacity)


def _inodes(scope: Scope) -> Iterator[NamedSeries]:
    used = f"{_filesystem(scope, 'min', 'files')} - {_filesystem(scope, 'min', 'files_free')}"
    total = _filesystem(scope, "last", "files")
    for series, capacity in _mounts(scope, "inodes", used, total):
        yield of_machine(series, f"inodes:{series.labels.get('mountpoint', '')}", None, capacity)


def _filesystem(scope: Scope, function: str, field: str) -> str:
    return scope.cadence.over_step(function, scope.select(f"node_filesystem_{field}", *_ON_DISK))


def _mounts(scope: Scope, subject: str, used: str, total: str) -> list[tuple[TimeSeries, float]]:
    found = scope.with_capacity(subject, used, total)
    capacities = {series.identity: capacity for series, capacity in found}
    mounts = _without_bind_mounts(series for series, _ in found)
    return [(mount, capacities[mount.identity]) for mount in mounts]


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


LINUX = Exporter(
    name="node_exporter",
    target="instance",
    indicators=[
        (LINUX_MEMORY,),
        (_CPU, _IDLE, 'cpu=~"0|"'),
        ("node_filesystem_size_bytes", *_ON_DISK),
    ],
    read=_read,
)
