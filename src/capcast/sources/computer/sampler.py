"""Take samples of this computer at a fixed interval."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from zoneinfo import ZoneInfoNotFoundError, available_timezones

import psutil
import tzlocal

from capcast.core.errors import unknown_name
from capcast.core.time.durations import SECOND
from capcast.sources.computer import counters, cpu, levels
from capcast.sources.computer.levels import Measurement


def local_zone(name: str | None) -> str:
    """The IANA name that the user gave, in any letter case, or else this computer's, or UTC."""
    zones = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    if name is None:
        with suppress(ZoneInfoNotFoundError):  # its settings contradict each other
            name = tzlocal.get_localzone_name()
        return zones.get(str(name).lower(), "UTC").replace("Etc/UTC", "UTC")
    if name.lower() not in zones:
        raise unknown_name("time zone", name, sorted(zones.values()))
    return zones[name.lower()]


def samples(interval: int) -> Iterator[tuple[int, list[Measurement]]]:
    """For ever, an instant and what was measured over the interval that ended then."""
    began, cpus_before, counts_before = _read_counters()
    for instant in ticks(interval):
        ended, cpus, counts = _read_counters()
        busy = cpu.utilisation(cpus_before, cpus)
        held = _gather(levels.memory, levels.filesystems, levels.users)
        yield instant, [*busy, *held, *counters.rates(counts_before, counts, ended - began)]
        began, cpus_before, counts_before = ended, cpus, counts


def _read_counters() -> tuple[float, dict[str, cpu.CpuTimes], dict[counters.Meter, int]]:
    cpus = dict(_gather(lambda: cpu.read_cpus().items()))
    counts = dict(_gather(counters.paging, counters.disks, counters.network))
    return time.monotonic(), cpus, counts  # a clock that nobody can set


def ticks(interval: int) -> Iterator[int]:
    """Wake at the clock's multiples of the interval, so that lateness never adds up.

    Each tick is the multiple nearest to the waking, which also follows a clock that was set.
    """

    def nearest(instant: int) -> int:
        return (instant + interval // 2) // interval * interval

    while True:
        now = time.time_ns() // 1000
        time.sleep((nearest(now) + interval - now) / SECOND)
        yield nearest(time.time_ns() // 1000)


def _gather[Found](*probes: Callable[[], Iterable[Found]]) -> list[Found]:
    """What the probes find. One that this system does not allow leaves a gap."""
    found: list[Found] = []
    for probe in probes:
        with suppress(NotImplementedError, OSError, psutil.Error):
            found.extend(probe())
    return found
