"""Take samples of this computer at a fixed interval."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, TypeVar

import psutil

from capcast.core.durations import SECOND
from capcast.sources.computer import counters, cpu, levels
from capcast.sources.computer.measurement import Measurement

Found = TypeVar("Found")


@dataclass(frozen=True)
class _Reading:
    seconds: float  # on a clock that nobody can set
    cpus: dict[str, cpu.Spent]
    counts: dict[counters.Meter, int]

    @classmethod
    def now(cls) -> Self:
        cpus = dict(_gather(lambda: cpu.read_cpus().items()))
        counts = dict(_gather(counters.paging, counters.disks, counters.network))
        return cls(time.monotonic(), cpus, counts)


def samples(interval: int) -> Iterator[tuple[int, list[Measurement]]]:
    """For ever, an instant and what was measured over the interval that ended then."""
    before = _Reading.now()
    for instant in ticks(interval):
        after = _Reading.now()
        yield (
            instant,
            [
                *cpu.utilisation(before.cpus, after.cpus),
                *_gather(levels.memory, levels.filesystems, levels.users),
                *counters.rates(before.counts, after.counts, after.seconds - before.seconds),
            ],
        )
        before = after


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
