"""Samples with a wrong date, such as 1970 or 2099, which would move the span or the horizon."""

from functools import partial, reduce

import numpy as np

from capcast.core.arrays import Ints, Mask
from capcast.core.history import KEY, History
from capcast.core.time.durations import DAY
from capcast.core.wording import counted, some_of
from capcast.runtime.fleet import Fleet

type Era = tuple[int, int]

_GAP = 180  # days without a sample anywhere in the fleet, which part one era from the next
_FAR = 20 * 365  # days
_CHUNK = 2**20  # samples
_FEW = 3  # different times


def without_strays(fleet: Fleet) -> Fleet:
    """Drop an era that is only a few moments, or is decades away from most of the samples."""
    first, last = int(fleet.firsts.min()), int(fleet.lasts.max())
    if last - first <= _GAP * DAY or not (eras := _stray_eras(fleet, first, last)):
        return fleet
    kept = fleet.changed(partial(_without, eras))
    count = int(fleet.counts.sum() - kept.counts.sum())
    host, metric, time = min(filter(None, fleet.map(partial(_example, eras))))
    return kept.noting(
        f"dropped {counted(count, 'sample')} dated far from all the others, "
        f"such as {np.datetime64(time // DAY, 'D')} in {metric} of {host}"
    )


def noting_fast_clocks(fleet: Fleet) -> Fleet:
    hosts = fleet.series["host"].filter(fleet.lasts >= fleet.end)
    if hosts.is_empty():
        return fleet
    return fleet.noting(
        f"the clock of {some_of(hosts)} seems to run ahead: the other series end on "
        f"{np.datetime64((fleet.end - 1) // DAY, 'D')}, and no forecast uses a later sample; "
        "if its dates are right, plan it alone with --host"
    )


def _stray_eras(fleet: Fleet, first: int, last: int) -> list[Era]:
    counts = np.sum(fleet.map(partial(_counts_by_day, first, last)), axis=0)
    days = np.flatnonzero(counts)
    breaks = np.flatnonzero(np.diff(days) > _GAP)
    starts, ends = days[np.r_[0, breaks + 1]], days[np.r_[breaks, -1]] + 1
    sizes = np.add.reduceat(counts, starts)
    main = sizes.argmax()
    strays = []
    for i in np.flatnonzero(sizes < sizes[main]):
        era = first + int(starts[i]) * DAY, first + int(ends[i]) * DAY
        far = max(starts[i] - ends[main], starts[main] - ends[i]) > _FAR
        small = 3 * sizes[i] <= sizes[main]
        if far or (small and len(set().union(*fleet.map(partial(_some_times, era)))) <= _FEW):
            strays.append(era)
    return strays


def _counts_by_day(first: int, last: int, history: History) -> Ints:
    counts, times = np.zeros((last - first) // DAY + 1, np.int64), history.times
    for start in range(0, len(times), _CHUNK):
        counts += np.bincount((times[start : start + _CHUNK] - first) // DAY, minlength=len(counts))
    return counts


def _some_times(era: Era, history: History) -> list[int]:
    return np.unique(history.times[_within([era], history)])[: _FEW + 1].tolist()


def _example(eras: list[Era], history: History) -> tuple[str, str, int] | None:
    if not (stray := _within(eras, history)).any():
        return None
    sample = stray.argmax()
    host, metric = history.series.select(KEY).row(int((history.offsets <= sample).sum()) - 1)
    return host, metric, int(history.times[sample])


def _without(eras: list[Era], history: History) -> History:
    return history.keep(~_within(eras, history))


def _within(eras: list[Era], history: History) -> Mask:
    times = history.times
    return reduce(np.logical_or, ((times >= start) & (times < end) for start, end in eras))
