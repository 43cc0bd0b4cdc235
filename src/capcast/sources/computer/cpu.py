"""CPU utilisation: the share of each CPU's time that was busy between two readings."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from capcast.core.units import CORES, PERCENT
from capcast.sources.computer.levels import Measurement

_STAT = Path("/proc/stat")


class CpuTimes(NamedTuple):
    """A CPU's time since it started, in any one unit."""

    busy: float
    idle: float
    iowait: float = 0  # idle, with a request waiting for a disk
    steal: float = 0  # withheld by a hypervisor: neither work done nor room to spare


def read_cpus() -> dict[str, CpuTimes]:
    if psutil.LINUX:
        return parse_stat(_STAT.read_text())
    return {
        str(number): CpuTimes(times.user + times.system + getattr(times, "nice", 0), times.idle)
        for number, times in enumerate(psutil.cpu_times(percpu=True))
    }


def parse_stat(text: str) -> dict[str, CpuTimes]:
    """The CPUs of /proc/stat by their own numbers, since one that is offline has no line."""
    cpus = {}
    for line in text.splitlines():
        if line.startswith("cpu") and line[3].isdigit():
            name, *ticks = line.split()
            # Old kernels have fewer fields. Guest time, further on, is already in user and nice.
            user, nice, system, idle, iowait, irq, softirq, steal, *_ = *map(int, ticks), 0, 0, 0, 0
            cpus[name[3:]] = CpuTimes(user + nice + system + irq + softirq, idle, iowait, steal)
    return cpus


def utilisation(before: dict[str, CpuTimes], after: dict[str, CpuTimes]) -> Iterator[Measurement]:
    """Each CPU, and their mean if all have a reading. One just plugged in has none."""
    shares = {name: _shares(before[name], after[name]) for name in after if name in before}
    known = {name: share for name, share in shares.items() if share}
    if known and before.keys() == known.keys() == after.keys():
        cores = CpuTimes(*map(sum, zip(*known.values(), strict=True)))
        yield Measurement("cpu_cores", round(cores.busy, 3), CORES, len(known), planned=True)
        yield Measurement("cpu", _percent(cores.busy / len(known)), PERCENT, 100)
        if psutil.LINUX:
            yield Measurement("iowait", _percent(cores.iowait / len(known)), PERCENT)
            yield Measurement("steal", _percent(cores.steal / len(known)), PERCENT)
    for name, share in known.items():
        yield Measurement(f"cpu:{name}", _percent(share.busy), PERCENT, 100)


def _shares(before: CpuTimes, after: CpuTimes) -> CpuTimes | None:
    busy, idle, iowait, steal = (new - old for new, old in zip(after, before, strict=True))
    # The kernel may move time between iowait and idle after the fact; only their sum is sure.
    resting = idle + iowait
    worked = max(busy, 0) + max(steal, 0)
    if min(busy, resting) < -0.05 * (worked + max(resting, 0)):
        return None  # too far back for rounding: the counters started again
    resting = max(resting, 0)
    iowait = min(max(iowait, 0), resting)
    if not (total := worked + resting):
        return None
    return CpuTimes(
        *(part / total for part in (max(busy, 0), resting - iowait, iowait, max(steal, 0)))
    )


def _percent(share: float) -> float:
    return round(100 * share, 1)
