"""The ways a model can state its distribution: as quantiles per step, or as paths."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.forecasting import dwell
from capcast.forecasting.demand import Demand
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS, MEDIAN, quantiles_at
from capcast.forecasting.sampling import paths
from capcast.runtime.compiled import kernel
from capcast.runtime.threads import in_parallel

type Steps = slice | Ints

PATHS = 200
EVERY_STEP = slice(None)
_CELLS_AT_ONCE = 2_000_000


class Distribution(Protocol):
    """Future demand, not yet held to its possible range, for the series at `rows`.

    The three are views of one future. No step's quantile may pass the peak's by then.
    """

    def quantiles(self, rows: slice, levels: Floats = LEVELS, steps: Steps = EVERY_STEP) -> Floats:
        """[series, step, level]"""

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        """[series, path, step]; path j of every series is the same possible future."""

    def demand(self, rows: slice, percentiles: Floats) -> Demand:
        """At the horizon's knots, for a percentile a series."""


@dataclass(frozen=True, eq=False)
class FromQuantiles:
    past: Grid
    at_levels: Callable[[slice], Floats]

    def quantiles(self, rows: slice, levels: Floats = LEVELS, steps: Steps = EVERY_STEP) -> Floats:
        return quantiles_at(self.at_levels(rows)[:, steps], levels)

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        return paths.draw(self.past.take(rows), self.quantiles(rows), count, seed)

    def demand(self, rows: slice, percentiles: Floats) -> Demand:
        return demand_of_paths(self, self.past, rows, percentiles)


@dataclass(frozen=True, eq=False)
class FromPaths:
    past: Grid
    draw: Callable[[slice, int, int], Floats]

    def quantiles(self, rows: slice, levels: Floats = LEVELS, steps: Steps = EVERY_STEP) -> Floats:
        return _across_paths(self.paths(rows, PATHS, 0)[..., steps], levels)

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        return self.draw(rows, count, seed)

    def demand(self, rows: slice, percentiles: Floats) -> Demand:
        return demand_of_paths(self, self.past, rows, percentiles)


def rows_at_once(cells_a_series: int) -> int:
    return max(_CELLS_AT_ONCE // cells_a_series, 1)


def demand_of_paths(
    distribution: Distribution, past: Grid, rows: slice, percentiles: Floats
) -> Demand:
    """Its growth is how far the median's weekly high rises from the first week to the last."""
    knots, steps, week = past.horizon.knots, past.horizon.steps, 7 * past.steps_a_day
    shares, factors = dwell.allowance(past.take(rows), percentiles)
    ranks = np.round(shares * (steps - 1)).astype(np.int64)

    def work(part: slice) -> Demand:
        own = slice(rows.start + part.start, rows.start + part.stop)
        drawn = np.ascontiguousarray(distribution.paths(own, PATHS, 0), dtype=np.float64)
        levels = _across_paths(_running_peaks(drawn, knots, ranks[part]))
        # So few paths may miss a tail that the steps' own quantiles have.
        by_step = distribution.quantiles(own)
        highest = np.maximum.accumulate(by_step, axis=1)[:, knots - 1]
        levels = np.where((shares[part] == 0)[:, None, None], np.maximum(levels, highest), levels)
        medians, span = by_step[..., MEDIAN], max(min(week, steps // 4), 1)
        growth = (medians[:, -span:].max(1) - medians[:, :span].max(1)).clip(0)
        return Demand(knots, levels * factors[part, None, None], growth, np.zeros(len(growth)))

    return Demand.join(in_parallel(work, len(ranks), rows_at_once(PATHS * steps)))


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
