"""What came next at the times when the past looked most like now, whatever the calendar says.

This finds cycles that no profile holds, such as a job every 7 hours or a clean-up every 10 days.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.default.network import squash
from capcast.forecasting.default.steps.window import Window
from capcast.runtime.compiled import finite_kernel

COUNT = 5
_MOST_LAGS = 672  # four weeks of hours


@dataclass(frozen=True, eq=False)
class Analogs:
    values: Floats  # [series, step]
    stride: int  # the steps between one lag and the next: an hour, or one longer step
    mismatches: Floats  # [series, lag]: 0 for a perfect repeat, 1 for a usual or untried lag
    reach: Ints  # how many lags each series' history allows

    @classmethod
    def of(cls, window: Window) -> Self:
        day, values = window.day, window.steps
        stride, compared, least = max(day // 24, 1), max(10 * day, 21), max(2 * day, 7)
        # Only measured steps count, since those that stand in for the others repeat by design.
        spans = values.shape[1] - window.measured.argmax(1)
        most = min((values.shape[1] - least) // stride, _MOST_LAGS)
        reach = ((spans - least) // stride).clip(2 * COUNT, most)
        recency = 1 / (np.arange(compared, 0, -1, dtype=np.float32) + least)
        mismatches, weights = np.ones((len(values), most), np.float32), recency / recency.sum()
        of_latest = weights[::-1].cumsum()
        _compare(squash(values / 2), weights, of_latest, spans, stride, reach, mismatches)
        return cls(values, stride, mismatches, reach)

    def at(self, steps: Ints) -> tuple[Floats, Floats]:
        """[series, COUNT, column] of what the best lags replay, and of their mismatches."""
        found = np.empty((2, len(self.values), COUNT, len(steps)), np.float32)
        best = np.empty((self.mismatches.shape[1] + 1, COUNT), np.int64)
        _replay(self.values, self.mismatches, self.stride, self.reach, steps, best, *found)
        return found[0], found[1]

    def mismatch_at(self, steps: Ints) -> Floats:
        """[series, column]: how unlike now the past was that many steps ago."""
        lags = np.maximum(steps // self.stride, 1).clip(max=self.mismatches.shape[1])
        return self.mismatches.take(lags - 1, axis=1)

    def strongest(self) -> tuple[Ints, Floats]:
        """The lag at which the likeness best comes back, in steps; and by how much it does."""
        rebounds = np.maximum.accumulate(self.mismatches.clip(max=1), axis=1) - self.mismatches
        return (rebounds.round(2).argmax(1) + 1) * self.stride, rebounds.max(1)


@finite_kernel
def _compare(
    values: Floats,
    weights: Floats,
    weight_of_latest: Floats,
    spans: Ints,
    stride: int,
    reach: Ints,
    mismatches: Floats,
) -> None:
    """The weighted distance of the latest steps from those at each lag, over the usual distance.

    Where a lag reaches past the start of history, the steps it lacks count as usual.
    """
    for s in range(len(values)):
        all_found = all_known = np.float32(0)
        for k in range(reach[s]):
            lag = (k + 1) * stride
            count = max(min(len(weights), spans[s] - lag), 1)
            now, then, weight = values[s, -count:], values[s, -count - lag : -lag], weights[-count:]
            total = np.float32(0)
            for t in range(count):
                total += weight[t] * abs(now[t] - then[t])
            mismatches[s, k] = total
            all_found, all_known = all_found + total, all_known + weight_of_latest[count - 1]
        usual = all_found / all_known + np.float32(1e-3)
        for k in range(reach[s]):
            count = max(min(len(weights), spans[s] - (k + 1) * stride), 1)
            mismatches[s, k] = mismatches[s, k] / usual + 1 - weight_of_latest[count - 1]


@finite_kernel
def _replay(
    values: Floats,
    mismatches: Floats,
    stride: int,
    reach: Ints,
    steps: Ints,
    best: Ints,
    analogs: Floats,
    misses: Floats,
) -> None:
    """A step needs lags longer than its lead. Past the longest, it folds back by a good lag.

    `best[k]` is room for the best lags from the k-th on, and its last row for ranking them.
    """
    for s in range(len(values)):
        miss, ranked = mismatches[s], best[-1]
        for n in range(COUNT):
            ranked[n] = -1
        for k in range(reach[s] - 1, -1, -1):
            place = COUNT
            while place and (ranked[place - 1] < 0 or miss[k] <= miss[ranked[place - 1]]):
                place -= 1
                if place + 1 < COUNT:
                    ranked[place + 1] = ranked[place]
                ranked[place] = k
            for n in range(COUNT):
                best[k, n] = ranked[n]
        direct = min(2 * reach[s] // 3, reach[s] - COUNT)
        fold = direct // 2
        for k in range(fold, direct):
            fold = k if miss[k] < miss[fold] else fold
        cycle = (fold + 1) * stride
        for c in range(len(steps)):
            step = steps[c] if steps[c] < direct * stride else steps[c] % cycle
            for n in range(COUNT):
                k = best[step // stride, n]
                analogs[s, n, c], misses[s, n, c] = values[s, step - (k + 1) * stride], miss[k]
