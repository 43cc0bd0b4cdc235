"""Each series' own samples, seen from the moment at which they end.

Days are counted back from that moment, and old samples fade out rather than drop out. So neither
the other series nor the hour of the plan matters, and one more hour changes little.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.core.history import History
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY
from capcast.runtime.compiled import kernel

FEWEST_DAYS, MOST_DAYS = 112, 742


@dataclass(frozen=True, eq=False)
class Days:
    """[series, day], the latest last; NaN in a gap."""

    peaks: Floats
    ages: Floats  # of the peaks, in days
    means: Floats
    lows: Floats
    roughness: Floats  # the mean distance from one sample to the next


@dataclass(frozen=True, eq=False)
class Samples:
    """Series `i` has the samples from `starts[i]` up to `stops[i]`."""

    times: Times
    values: Floats
    starts: Ints
    stops: Ints
    steps: Times  # between samples: at least 1

    @classmethod
    def of(cls, history: History, until: int) -> Self:
        starts, steps = history.offsets[:-1], history.steps.clip(1)
        return cls(history.times, history.values, starts, history.stops_at(until), steps)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def ends(self) -> Times:
        """When the next sample is due, or the next day begins."""
        return self.times[np.maximum(self.stops - 1, self.starts)] + self.steps.clip(max=DAY)

    @property
    def spans(self) -> Floats:
        """The days of history."""
        return (self.ends - self.times[self.starts]) / DAY

    @property
    def latest(self) -> Floats:
        return self.values[np.maximum(self.stops - 1, self.starts)]

    @property
    def arrays(self) -> tuple[Times, Floats, Ints, Ints, Times]:
        """As kernels take them."""
        return self.times, self.values, self.starts, self.stops, self.ends

    def days(self) -> Days:
        width = int(np.ceil(self.spans.max()).clip(FEWEST_DAYS, MOST_DAYS))
        found = np.full((5, len(self), width), np.nan, np.float32)
        _sum_up_days(*self.arrays, self.steps, found)
        for row in np.flatnonzero(self.steps > 1.5 * DAY):  # weekly samples are joined up
            if len(seen := np.flatnonzero(~np.isnan(found[0, row]))):
                days = np.arange(seen[0], width)
                found[:, row, days] = [np.interp(days, seen, part[seen]) for part in found[:, row]]
        return Days(*found)

    def replayed(self, lags: Ints, periods: Ints, leads: Floats) -> Floats:
        """[series, lag, lead]: the peak that came within each lead, `lags[series, lag]` days ago.

        No more than `periods[lag]` days are replayed. It is -inf where they have no sample.
        """
        peaks = np.empty((*lags.shape, len(leads)))
        lengths = (np.minimum(leads, periods[:, None]) * DAY).astype(np.int64)
        _replay(*self.arrays, self.steps.clip(max=DAY), lags * DAY, lengths, peaks)
        return peaks

    def passed(self, rows: Ints, memories: Floats, shares: Floats) -> Floats:
        """[row, memory, share]: the level that each share of the time passed, in fading memory."""
        order = []
        for start, stop, end in zip(*(x[rows] for x in self.arrays[2:]), strict=True):
            first = start + self.times[start:stop].searchsorted(end - 2 * int(memories[-1] * DAY))
            order.append(first + self.values[first:stop].argsort()[::-1])
        edges, places = np.cumsum([0, *map(len, order)]), np.concatenate(order)
        ages = (self.ends[rows].repeat(np.diff(edges)) - self.times[places]) / DAY
        levels = np.zeros((len(rows), len(memories), len(shares)))
        _weighted_levels(self.values[places], ages, edges, memories, shares, levels)
        return levels


def fading(ages: Floats, memory: float | Floats) -> Floats:
    """1 up to the age of `memory`, and then down to 0 at twice that."""
    return (2 - ages / memory).clip(0, 1)


@kernel
def _sum_up_days(
    times: Times,
    values: Floats,
    starts: Ints,
    stops: Ints,
    ends: Times,
    steps: Times,
    found: Floats,
) -> None:
    """One pass. Of equal peaks the latest counts, and a day under half seen has no mean."""
    last = found.shape[2] - 1
    for row in range(len(starts)):
        i = stops[row] - 1
        while i >= starts[row]:
            back = (ends[row] - 1 - times[i]) // DAY
            if back > last:
                break
            opens, top, newest = ends[row] - (back + 1) * DAY, i, i
            low, total, moved = values[i], 0.0, 0.0
            while i >= starts[row] and times[i] >= opens:
                if values[i] > values[top]:
                    top = i
                low, total = min(low, values[i]), total + values[i]
                moved += abs(values[i] - values[max(i - 1, starts[row])])
                i -= 1
            count, day = newest - i, last - back
            found[0, row, day], found[1, row, day] = values[top], (ends[row] - times[top]) / DAY
            if 2 * count * steps[row] >= DAY or back == 0:
                found[2, row, day], found[3, row, day] = total / count, low
                found[4, row, day] = moved / count


@kernel
def _replay(
    times: Times,
    values: Floats,
    starts: Ints,
    stops: Ints,
    ends: Times,
    steps: Times,
    lags: Times,
    lengths: Times,
    peaks: Floats,
) -> None:
    """Stretches open half a step early, so that a sample that is a little late still counts."""
    for row in range(len(starts)):
        for k in range(lags.shape[1]):
            opens, i, after = ends[row] - lags[row, k] - steps[row] // 2, starts[row], stops[row]
            while i < after:
                middle = (i + after) // 2
                i, after = (middle + 1, after) if times[middle] < opens else (i, middle)
            peak = -np.inf
            for lead in range(lengths.shape[1]):
                while i < stops[row] and times[i] < opens + max(lengths[k, lead], steps[row]):
                    peak, i = max(peak, values[i]), i + 1
                peaks[row, k, lead] = peak


@kernel
def _weighted_levels(
    falling: Floats, ages: Floats, edges: Ints, memories: Floats, shares: Floats, levels: Floats
) -> None:
    """Each series' samples come highest first, weighted as by `fading`."""
    for row in range(len(levels)):
        for m in range(len(memories)):
            total, so_far, k, per_day = 0.0, 0.0, 0, 1 / memories[m]
            for i in range(edges[row], edges[row + 1]):
                total += min(max(2 - ages[i] * per_day, 0.0), 1.0)
            for i in range(edges[row], edges[row + 1]):
                so_far += min(max(2 - ages[i] * per_day, 0.0), 1.0)
                while k < len(shares) and so_far > 0 and so_far >= shares[k] * total:
                    levels[row, m, k], k = falling[i], k + 1
