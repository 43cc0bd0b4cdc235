"""The workloads' joint use at random moments of the horizon."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Ints, Singles
from capcast.core.clock import Times
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS
from capcast.forecasting.sampling.times import SampledTimes, Sampler
from capcast.placement.solver.problem import NONE
from capcast.placement.workloads import Workloads
from capcast.runtime.threads import in_parallel

_CELLS_AT_ONCE = 1_000_000
# Overloaded moments that the risk allows a host: the more, the finer the risk is measured.
_FEWEST_ALLOWED, _MOST_ALLOWED, _ALLOWED_IN_CHECK = 24, 128, 96
_QUICK_CELLS, _MOST_CELLS = 8_000_000, 128_000_000


@dataclass(frozen=True, eq=False)
class Futures:
    workloads: Workloads
    sampler: Sampler

    @classmethod
    def of(cls, workloads: Workloads, horizon: Horizon, forecast: Forecast | None) -> Self:
        return cls(workloads, Sampler.of(forecast) if forecast else Sampler.empty(horizon))

    @property
    def times(self) -> Times:
        """When each kept step starts."""
        return self.sampler.times

    def to_search(self, risk: float) -> SampledTimes:
        """As many moments as are quick to search, but enough for the risk if memory allows."""
        series = max(self.workloads.rows.size, 1)
        count = np.clip(_QUICK_CELLS / series, _FEWEST_ALLOWED / risk, _MOST_ALLOWED / risk)
        return self.sampler.sample_times(int(min(max(count, 4096), _MOST_CELLS / series)), seed=0)

    def to_check(self, risk: float) -> SampledTimes:
        """Other moments than those searched: a search makes the most of any luck in its own."""
        return self.sampler.sample_times(int(max(_ALLOWED_IN_CHECK / risk, 2**15)), seed=1)

    def use(self, moments: SampledTimes) -> Singles:
        """[workload, metric, moment]"""
        everyone = np.arange(len(self.workloads))
        use = np.empty((*self.workloads.rows.shape, len(moments)), np.float32)

        def fill(rows: slice) -> None:
            use[rows] = self._use(everyone[rows], moments)

        in_parallel(fill, len(use), self._at_once(moments))
        return use

    def load(self, members: Ints, moments: SampledTimes) -> Singles:
        """[metric, moment] of the members' sum."""
        load = np.zeros((self.workloads.rows.shape[1], len(moments)), np.float32)
        for batch in self._batches(members, moments):
            load += self._use(batch, moments).sum(0)
        return load

    def typical(self) -> Singles:
        """[workload, metric, kept step]: the mean of each step's peak.

        Means add up over a host. Medians do not: that of a bursty workload is near zero.
        """
        rows = self.workloads.rows
        shares = np.diff(np.r_[0, (LEVELS[1:] + LEVELS[:-1]) / 2, 1]).astype(np.float32)
        return self._scaled(rows, (self.sampler.replay.quantiles @ shares)[rows[rows != NONE]])

    def _use(self, members: Ints, moments: SampledTimes) -> Singles:
        rows = self.workloads.rows[members]
        return self._scaled(rows, self.sampler.read(rows[rows != NONE], moments), members)

    def _scaled(self, rows: Ints, drawn: Singles, members: Ints | slice = slice(None)) -> Singles:
        if (rows == NONE).any():
            use = np.ones((*rows.shape, drawn.shape[1]), np.float32)
            use[rows != NONE] = drawn
        else:
            use = drawn.reshape(*rows.shape, drawn.shape[1])
        use *= self.workloads.factors[members, :, None].astype(np.float32)
        return use

    def _at_once(self, moments: SampledTimes) -> int:
        return max(_CELLS_AT_ONCE // (self.workloads.rows.shape[1] * len(moments)), 1)

    def _batches(self, members: Ints, moments: SampledTimes) -> Iterator[Ints]:
        size = self._at_once(moments)
        return (members[start : start + size] for start in range(0, len(members), size))
