"""The ways a model can state its distribution: as quantiles per step, or as paths."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS, quantiles_at
from capcast.forecasting.sampling import paths
from capcast.runtime.compiled import kernel
from capcast.runtime.threads import in_parallel

PATHS = 200
_CELLS_AT_ONCE = 2_000_000


class Distribution(Protocol):
    """Future demand, not yet held to its possible range, for the series at `rows`."""

    def quantiles(self, rows: slice, levels: Floats = LEVELS) -> Floats:
        """[series, step, level]"""

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        """[series, path, step]; path j of every series is the same possible future."""

    def peak_quantiles(self, rows: slice, knots: Ints, ranks: Floats) -> Floats:
        """[series, knot, LEVELS] of the highest step so far, once `ranks[series]` are set aside."""


@dataclass(frozen=True, eq=False)
class FromQuantiles:
    past: Grid
    at_levels: Callable[[slice], Floats]

    def quantiles(self, rows: slice, levels: Floats = LEVELS) -> Floats:
        return quantiles_at(self.at_levels(rows), levels)

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        return paths.draw(self.past.take(rows), self.quantiles(rows), count, seed)

    def peak_quantiles(self, rows: slice, knots: Ints, ranks: Floats) -> Floats:
        return _peaks_of_paths(self, rows, knots, ranks)


@dataclass(frozen=True, eq=False)
class FromPaths:
    draw: Callable[[slice, int, int], Floats]

    def quantiles(self, rows: slice, levels: Floats = LEVELS) -> Floats:
        return _across_paths(self.paths(rows, PATHS, 0), levels)

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        return self.draw(rows, count, seed)

    def peak_quantiles(self, rows: slice, knots: Ints, ranks: Floats) -> Floats:
        return _peaks_of_paths(self, rows, knots, ranks)


def rows_at_once(cells_a_series: int) -> int:
    return max(_CELLS_AT_ONCE // cells_a_series, 1)


def _peaks_of_paths(distribution: Distribution, rows: slice, knots: Ints, ranks: Floats) -> Floats:
    def peaks(part: slice) -> Floats:
        drawn = distribution.paths(slice(rows.start + part.start, rows.start + part.stop), PATHS, 0)
        drawn = np.ascontiguousarray(drawn, dtype=np.float64)
        return _across_paths(_running_peaks(drawn, knots, np.round(ranks[part]).astype(np.int64)))

    return np.concatenate(in_parallel(peaks, len(ranks), rows_at_once(PATHS * int(knots[-1]))))


def _across_paths(drawn: Floats, levels: Floats = LEVELS) -> Floats:
    # At level k / (n + 1), a further path falls under the k-th of n with just that chance.
    return np.moveaxis(np.quantile(drawn, levels, axis=1, method="weibull"), 0, -1)


@kernel
def _running_peaks(drawn: Floats, knots: Ints, ranks: Ints) -> Floats:
    """[series, path, knot]: the value that `ranks[series]` steps so far pass, from a min-heap."""
    peaks = np.empty((drawn.shape[0], drawn.shape[1], len(knots)))
    for row in range(drawn.shape[0]):
        size = min(ranks[row] + 1, drawn.shape[2])
        heap = np.empty(size)
        for path in range(drawn.shape[1]):
            values, step, lowest = drawn[row, path], 0, np.inf
            for value in values:
                lowest = min(lowest, value)
            heap[:] = lowest
            for k, knot in enumerate(knots):
                for value in values[step:knot]:
                    if value > heap[0]:
                        _replace_least(heap, value)
                peaks[row, path, k], step = heap[0], knot
    return peaks


@kernel
def _replace_least(heap: Floats, value: float) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[at], at = heap[child], child
    heap[at] = value
