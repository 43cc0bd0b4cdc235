"""How fast a daily series changes, over spans from a week to years."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.default.ordered import median_of_seen
from capcast.forecasting.grid import last_columns
from capcast.runtime.compiled import kernel

_MOST_CHANGES = 60  # a longer span is thinned


@dataclass(frozen=True, eq=False)
class DailyChanges:
    """[series, span] of the change a day across a lag; all 0 where the history is too short."""

    median: Floats  # which a step does not move
    mean: Floats  # which counts a step
    scatter: Floats  # the mean distance from the median
    quartile_gap: Floats  # half the distance between the quartiles

    @classmethod
    def of(cls, days: Floats, spans: list[tuple[int, int]]) -> Self:
        """`days[series, day]` has NaN in gaps. A span is a lag, and how many days to look at."""
        found = np.zeros((4, len(days), len(spans)), np.float32)
        _describe_changes(np.ascontiguousarray(days, np.float32), np.array(spans), found)
        return cls(*found)


def envelope_slope(peaks: Floats, days: int, blocks: int) -> Floats:
    """How the highs of successive blocks of days move: all that a sawtooth's growth shows."""
    recent = last_columns(peaks, blocks * days).reshape(len(peaks), blocks, days)
    return median_of_seen(np.diff(np.fmax.reduce(recent, axis=2))) / days


@kernel
def _describe_changes(days: Floats, spans: Ints, found: Floats) -> None:
    """An insertion sort of at most _MOST_CHANGES changes for each series and span."""
    changes, last = np.empty(_MOST_CHANGES, np.float32), days.shape[1] - 1
    for row in range(len(days)):
        for k in range(len(spans)):
            lag, span, count = spans[k, 0], spans[k, 1], 0
            for back in range(0, min(span, last + 1 - lag), (span - 1) // _MOST_CHANGES + 1):
                change = (days[row, last - back] - days[row, last - back - lag]) / lag
                if not np.isnan(change):
                    place = count
                    while place and changes[place - 1] > change:
                        changes[place] = changes[place - 1]
                        place -= 1
                    changes[place], count = change, count + 1
            if count:
                median = (changes[(count - 1) // 2] + changes[count // 2]) / 2
                total = away = 0.0
                for i in range(count):
                    total += changes[i]
                    away += abs(changes[i] - median)
                found[0, row, k], found[1, row, k] = median, total / count
                found[2, row, k] = away / count
                found[3, row, k] = (changes[count - 1 - count // 4] - changes[count // 4]) / 2
