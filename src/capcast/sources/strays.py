"""Samples with a wrong date, such as 1970 or 2099, which would move the span or the horizon."""

import numpy as np
from numpy.typing import NDArray

from capcast.clock import Times
from capcast.durations import DAY
from capcast.history import History
from capcast.units import counted

_GAP = 180  # days without a sample anywhere in the fleet, which part one era from the next
_FAR = 20 * 365  # days
_CHUNK = 2**20  # samples
_FEW = 3  # different times


def without_strays(history: History) -> History:
    """Drop an era that is only a few moments, or is decades away from most of the samples."""
    times, first, last = history.times, int(history.firsts.min()), int(history.lasts.max())
    if last - first <= _GAP * DAY:
        return history
    kept = np.ones(len(times), np.bool_)
    for start, end in _stray_eras(times, first, last):
        kept &= (times < start) | (times >= end)
    if kept.all():
        return history
    count, example = int((~kept).sum()), int(kept.argmin())
    series = history.series.row(int(history.offsets.searchsorted(example, "right")) - 1, named=True)
    day = np.datetime64(int(times[example]) // DAY, "D")
    return history.keep(kept).noting(
        f"dropped {counted(count, 'sample')} dated far from all the others, "
        f"such as {day} in {series['metric']} of {series['host']}"
    )


def _stray_eras(times: Times, first: int, last: int) -> list[tuple[int, int]]:
    counts = _counts_by_day(times, first, last)
    days = np.flatnonzero(counts)
    breaks = np.flatnonzero(np.diff(days) > _GAP)
    starts, ends = days[np.r_[0, breaks + 1]], days[np.r_[breaks, -1]] + 1
    sizes = np.add.reduceat(counts, starts)
    main = sizes.argmax()
    strays = []
    for era in np.flatnonzero(sizes < sizes[main]):
        start, end = first + int(starts[era]) * DAY, first + int(ends[era]) * DAY
        far = max(starts[era] - ends[main], starts[main] - ends[era]) > _FAR
        small = 3 * sizes[era] <= sizes[main]
        if far or (small and len(np.unique(times[(times >= start) & (times < end)])) <= _FEW):
            strays.append((start, end))
    return strays


def _counts_by_day(times: Times, first: int, last: int) -> NDArray[np.int64]:
    counts = np.zeros((last - first) // DAY + 1, np.int64)
    for start in range(0, len(times), _CHUNK):
        counts += np.bincount((times[start : start + _CHUNK] - first) // DAY, minlength=len(counts))
    return counts
