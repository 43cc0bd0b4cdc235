"""What every model gives: a distribution of future use, for many series at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats
from capcast.core.clock import Times, time_column
from capcast.core.durations import format_duration
from capcast.core.errors import CapcastError
from capcast.forecasting import dwell
from capcast.forecasting.demand import Demand, knots
from capcast.forecasting.distributions import Distribution, rows_at_once
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS
from capcast.runtime.threads import in_parallel

_FEWEST_ROWS = 64  # a thread, so that Python itself takes little of its time
_MOST_ROWS = 224  # so that a model's working arrays stay small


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

    def quantiles(self, levels: Sequence[float] = (0.1, 0.5, 0.9)) -> Floats:
        """[series, step, level] of each step's peak use."""
        if not len(levels) or not all(0 < level < 1 for level in levels):
            raise CapcastError("quantiles are fractions between 0 and 1, such as 0.1,0.5,0.9")
        ceilings = self.past.ceilings[:, None, None]

        def work(rows: slice) -> Floats:
            found = self.distribution.quantiles(rows, np.asarray(levels, dtype=float))
            return np.minimum(found, ceilings[rows])

        return self._gather(work, (self.steps, len(levels)), self.steps * len(LEVELS))

    def paths(self, count: int = 200, *, seed: int = 0) -> Floats:
        """[series, path, step] of possible futures, joint across time and series."""
        if count < 1:
            raise CapcastError(f"ask for 1 path or more, not {count}")

        def work(rows: slice) -> Floats:
            return self.distribution.paths(rows, count, seed)

        return self._gather(work, (count, self.steps), count * self.steps)

    def demand(self, percentile: ArrayLike = 100) -> Demand:
        """The distribution of the horizon's percentile; one percentile, or one a series."""
        percentiles = np.broadcast_to(np.asarray(percentile, dtype=float), len(self.past))
        if not ((percentiles > 0) & (percentiles <= 100)).all():
            raise CapcastError("a percentile is above 0 and at most 100, such as 95 or 100")
        shares, factors = dwell.allowance(self.past, percentiles)
        ranks, ends = shares * (self.steps - 1), knots(self.steps)

        def work(rows: slice) -> Floats:
            peaks = (
                self.distribution.peak_quantiles(rows, ends, ranks[rows])
                * factors[rows, None, None]
            )
            return np.maximum.accumulate(peaks, axis=1)

        peaks = self._gather(work, (len(ends), len(LEVELS)), len(ends) * len(LEVELS))
        # Nothing runs out before the allowance itself has passed.
        unspent = (ends <= np.floor(ranks)[:, None])[..., None]
        return Demand(ends, np.where(unspent, np.minimum(peaks[..., :1], 0), peaks))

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
        floors = self.past.floors[:, None, None]

        def fill(rows: slice) -> None:
            np.maximum(work(rows), floors[rows], out=answers[rows])

        chunk = min(max(_FEWEST_ROWS, len(answers) // 16), _MOST_ROWS, rows_at_once(cells))
        in_parallel(fill, len(answers), chunk)
        answers[self.failures.is_not_null().to_numpy()] = np.nan
        return answers


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def forecast(self, past: Grid) -> Forecast:
        """Forecast `past.horizon`. A series that cannot be fitted fails alone, with a reason."""
