"""The workloads to place, and their joint use at sampled times of the horizon."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints, Singles
from capcast.core.errors import CapcastError
from capcast.core.estate import Declared
from capcast.core.history import History
from capcast.core.time.clock import Times
from capcast.forecasting.forecast import Forecast, Model, fit
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS
from capcast.forecasting.sampling.times import SampledTimes, Sampler
from capcast.placement.solver.problem import NONE
from capcast.placement.uses import assumptions, uses_of
from capcast.runtime.threads import in_parallel

MAX_WORKLOADS = 30_000
_CELLS_AT_ONCE = 1_000_000
_MOST_STRETCHES, _TYPICAL_CELLS = 744, 16_000_000


@dataclass(frozen=True, eq=False)
class Workloads:
    """A workload's use of a metric is `factors` times the forecast's row, or `factors` alone."""

    names: tuple[str, ...]
    horizon: Horizon
    model: Model
    forecast: Forecast | None
    rows: Ints  # [workload, metric], or NONE
    factors: Floats
    unknown: frozendict[str, str]  # the workloads that are left out, with the reason
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        history: History,
        horizon: Horizon,
        model: Model,
        metrics: Mapping[str, str | None],
        declared: Mapping[str, Declared],
        running: Collection[str] = (),
    ) -> Self:
        """`running` workloads take room whatever is known of them, so none is left out."""
        if (count := len({*history.series["host"], *declared, *running})) > MAX_WORKLOADS:
            raise CapcastError(
                f"{count:,} workloads are more than the {MAX_WORKLOADS:,} that can be placed "
                "at once; take a cluster at a time with --host"
            )
        forecast, uses = uses_of(history, horizon, model, metrics, declared, running)
        problems = uses.drop_nulls("problem").select("workload", "problem")
        unknown = frozendict(problems.reverse().iter_rows())  # each one's first problem
        if name := min(unknown.keys() & running, default=None):
            raise CapcastError(f"{name!r} is in the current placement, but {unknown[name]}")
        uses = uses.join(problems, "workload", how="anti", maintain_order="left")
        rows = uses["row"].fill_null(NONE).to_numpy().reshape(-1, len(metrics))
        factors = uses["factor"].to_numpy().reshape(rows.shape)
        names, notes = tuple(uses["workload"][:: len(metrics)]), assumptions(uses, metrics)
        return cls(names, horizon, model, forecast, rows, factors, unknown, notes)

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler.of(self.forecast) if self.forecast else Sampler.empty(self.horizon)

    def over(self, horizon: Horizon) -> Self:
        forecast = self.forecast and fit(self.forecast.past.history, horizon, self.model)
        return replace(self, horizon=horizon, forecast=forecast)

    def demand(self, percentile: float) -> Floats:
        """[workload, metric, LEVELS]: the distribution of that percentile over the horizon."""
        if self.forecast is None:
            return self.factors[..., None].repeat(len(LEVELS), 2)
        demands = self.forecast.demand(percentile).quantiles[:, -1]
        return self._scaled(slice(None), demands[self.rows[self.rows != NONE]])

    def typical(self) -> tuple[Times, Floats]:
        """When each stretch of the horizon starts, and [workload, metric, stretch] of mean use."""
        steps = self.sampler.times
        stretches = min(len(steps), _MOST_STRETCHES)
        each = int(np.clip(_TYPICAL_CELLS / stretches / max(self.rows.size, 1), 16, 256))
        times = self.sampler.sample_times(stretches * each, seed=2)

        def means(members: slice) -> Floats:
            drawn = self._drawn(members, times)
            return drawn.reshape(*drawn.shape[:2], stretches, each).mean(3)

        parts = in_parallel(means, len(self.names), self._at_once(times)) or [means(slice(0))]
        return steps[times.draws.steps[::each]], np.concatenate(parts)

    def use(self, times: SampledTimes) -> Singles:
        """[workload, metric, time]"""
        use = np.empty((*self.rows.shape, len(times)), np.float32)

        def fill(members: slice) -> None:
            use[members] = self._drawn(members, times)

        in_parallel(fill, len(use), self._at_once(times))
        return use

    def load(self, members: Ints, times: SampledTimes) -> Floats:
        """[metric, time] of the members' sum."""
        size = self._at_once(times)
        batches = np.split(members, range(size, len(members), size))
        return np.sum([self._drawn(batch, times).sum(0) for batch in batches], axis=0)

    def _drawn(self, members: Ints | slice, times: SampledTimes) -> Floats:
        rows = self.rows[members]
        return self._scaled(members, self.sampler.read(rows[rows != NONE], times))

    def _scaled(self, members: Ints | slice, values: Floats) -> Floats:
        """`values` has a row for each of the members' metrics that is forecast."""
        rows = self.rows[members]
        use = np.ones((*rows.shape, values.shape[1]), values.dtype)
        use[rows != NONE] = values
        return np.multiply(use, self.factors[members, :, None].astype(use.dtype), out=use)

    def _at_once(self, times: SampledTimes) -> int:
        return max(_CELLS_AT_ONCE // (self.rows.shape[1] * len(times)), 1)
