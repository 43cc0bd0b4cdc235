"""What every model gives: a distribution of future use, for many series at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.time.clock import Times, time_column
from capcast.core.time.durations import format_duration
from capcast.forecasting.demand import Demand
from capcast.forecasting.distributions import EVERY_STEP, Distribution, Steps, rows_at_once
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS
from capcast.forecasting.sampling.paths import with_peaks
from capcast.runtime.threads import in_parallel

_FEWEST_ROWS = 64  # a thread, so that Python itself takes little of its time
_MOST_ROWS = 640  # so that a model's working arrays stay small
_DEMAND_ROWS = 224  # fewer, since demand reads every sample


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Answers are worked out on demand. Rows follow `series`; a failed series has NaN.

    Quantiles are of *use*, which stops at a capacity. Paths and demand are of what would be used
    if there were room, and may pass it.
    """

    model: str
    past: Grid
    distribution: Distribution
    details: pl.DataFrame | None = None
    """A row a series: what the model fitted and, in `failure`, why it could not."""

    def __repr__(self) -> str:
        horizon = self.past.horizon
        length, step = format_duration(horizon.length), format_duration(horizon.step)
        return f"<Forecast of {len(self.past):,} series, {length} by {step}, model {self.model}>"

    @property
    def series(self) -> pl.DataFrame:
        return self.past.series

    @property
    def steps(self) -> int:
        return self.past.horizon.steps

    @property
    def times(self) -> Times:
        """[series, step]: the instant at which each step starts."""
        return self.past.instants(np.arange(self.steps))

    @cached_property
    def failures(self) -> pl.Series:
        """Why each series has no forecast; null where it has one."""
        empty = pl.Series(self.past.lowest).is_nan()
        given = self.details is not None and "failure" in self.details.columns
        own = pl.lit(self.details["failure"] if self.details is not None and given else None)
        reason = pl.when(empty).then(pl.lit("no recent samples")).otherwise(own.cast(pl.String))
        return pl.select(failure=reason).to_series()

    def quantiles(
        self, levels: Sequence[float] = (0.1, 0.5, 0.9), steps: Steps = EVERY_STEP
    ) -> Floats:
        """[series, step, level] of each step's peak use, for all steps or for those numbered."""
        if not len(levels) or not all(0 < level < 1 for level in levels):
            raise CapcastError("quantiles are fractions between 0 and 1, such as 0.1,0.5,0.9")
        ceilings, count = self.past.ceilings[:, None, None], len(np.arange(self.steps)[steps])

        def work(rows: slice) -> Floats:
            found = self.distribution.quantiles(rows, np.asarray(levels, dtype=float), steps)
            return np.minimum(found, ceilings[rows])

        return self._gather(work, (count, len(levels)), count * len(LEVELS))

    def paths(self, count: int = 200, *, seed: int = 0) -> Floats:
        """[series, path, step] of possible futures, joint across time and series.

        Their running peaks have the distribution of `demand`.
        """
        if count < 1:
            raise CapcastError(f"ask for 1 path or more, not {count}")

        def work(rows: slice) -> Floats:
            peaks = self.distribution.demand(rows, np.full(rows.stop - rows.start, 100.0))
            return with_peaks(self.distribution.paths(rows, count, seed), peaks, seed)

        return self._gather(work, (count, self.steps), count * self.steps)

    def demand(self, percentile: ArrayLike = 100) -> Demand:
        """The distribution of the horizon's percentile; one percentile, or one a series."""
        percentiles = np.broadcast_to(np.asarray(percentile, dtype=float), len(self.past))
        if not ((percentiles > 0) & (percentiles <= 100)).all():
            raise CapcastError("a percentile is above 0 and at most 100, such as 95 or 100")

        def work(rows: slice) -> Demand:
            return self.distribution.demand(rows, percentiles[rows])

        demand = Demand.join(in_parallel(work, len(self.past), _DEMAND_ROWS))
        quantiles = self._possible(np.maximum.accumulate(demand.quantiles, axis=1))
        # Nothing runs out before the allowance itself has passed.
        allowed = (1 - percentiles[:, None] / 100) * (self.steps - 1)
        unspent = (demand.knots <= np.floor(allowed))[..., None]
        nothing = np.minimum(quantiles[:, :1, :1], 0)
        return replace(demand, quantiles=np.where(unspent, nothing, quantiles))

    def to_frame(self, levels: Sequence[float] = (0.1, 0.5, 0.9)) -> pl.DataFrame:
        """`host, metric, time, quantile, value`, without the series that failed."""
        values, times = self.quantiles(levels), self.times
        # The hour that a clock skips has no step of its own.
        earliest_from = np.minimum.accumulate(times[:, ::-1], axis=1)[:, ::-1]
        exists = np.c_[times[:, :-1] < earliest_from[:, 1:], np.ones(len(times), bool)]
        rows, steps = np.nonzero(exists & self.failures.is_null().to_numpy()[:, None])
        return self.series.select("host", "metric")[rows.repeat(len(levels))].with_columns(
            time_column(times[rows, steps].repeat(len(levels)), self.series["zone"]),
            quantile=pl.Series(np.tile(np.asarray(levels, dtype=float), len(rows))),
            value=pl.Series(values[rows, steps].ravel()),
        )

    def _gather(
        self, work: Callable[[slice], Floats], shape: tuple[int, int], cells: int
    ) -> Floats:
        answers = np.empty((len(self.past), *shape))

        def fill(rows: slice) -> None:
            answers[rows] = work(rows)

        chunk = min(max(_FEWEST_ROWS, len(answers) // 16), _MOST_ROWS, rows_at_once(max(cells, 1)))
        in_parallel(fill, len(answers), chunk)
        return self._possible(answers)

    def _possible(self, answers: Floats) -> Floats:
        """In place: no use is under its floor, and a failed series has none."""
        np.maximum(answers, self.past.floors[:, None, None], out=answers)
        answers[self.failures.is_not_null().to_numpy()] = np.nan
        return answers


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def forecast(self, past: Grid) -> Forecast:
        """Forecast `past.horizon`. A series that cannot be fitted fails alone, with a reason."""


def fit(
    history: History, horizon: Horizon, model: Model, capacities: Floats | None = None
) -> Forecast:
    """Forecast from the samples before `horizon.start`; later ones are never seen.

    `capacities` stand in for those that the source gave, where they are not NaN.
    """
    return model.forecast(Grid.of(history, horizon, capacities))
