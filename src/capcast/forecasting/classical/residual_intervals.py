"""Intervals for a model that gives only a point forecast, from its errors at past cut-offs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.classical.columns import spans_of
from capcast.forecasting.classical.spread import error_quantiles, student_t
from capcast.forecasting.distributions import FromQuantiles, rows_at_once
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.runtime.threads import in_parallel

type Predictor = Callable[[slice, Ints], Floats]
"""[series, cut, step] for some rows, each from the columns before `cuts[series, cut]`; or NaN."""

_LEAST_ERRORS = 3
_LEAN_FREEDOM = np.array([4])
_CHUNK = 64
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class ResidualIntervals:
    past: Grid
    predict: Predictor
    warm_up: Ints  # the steps that each series needs before its first forecast
    cuts: int

    def errors(self, rows: slice, phase: float = 0) -> Floats:
        """[series, cut, lead] of actual less predicted; NaN where either is missing."""
        values, steps = self.past.values[rows], self.past.horizon.steps
        usable = np.maximum(spans_of(~np.isnan(values)) - self.warm_up[rows], 1)
        reach = np.minimum(usable, max(4 * steps, 14 * self.past.steps_a_day, 2 * self.cuts))
        # Uneven spacing, so that the cut-offs do not all fall at one time of day.
        shares = (np.arange(self.cuts) + (phase + _GOLDEN * np.arange(self.cuts)) % 1) / self.cuts
        back = 1 + (shares * reach[:, None]).astype(np.int64)
        cuts = values.shape[1] - back
        columns = np.minimum(cuts[..., None] + np.arange(steps), values.shape[1] - 1)
        actual = values[np.arange(len(values))[:, None, None], columns]
        fresh = np.diff(back, axis=1, prepend=0) > 0
        counted = fresh[..., None] & (np.arange(steps) < back[..., None])
        return np.where(counted, actual - self.predict(rows, cuts), np.nan)

    def forecast(self, name: str, facts: pl.DataFrame, needs: str) -> Forecast:
        past = self.past

        def work(rows: slice) -> tuple[Floats, Floats, Floats, Ints]:
            errors = self.errors(rows)
            now = np.full((len(errors), 1), past.values.shape[1])
            sizes = _sizes_by_lead(errors)
            shapes, counts = _shapes(errors / np.maximum(sizes, 1e-300)[:, None])
            return self.predict(rows, now)[:, 0], sizes, shapes, counts

        chunk = min(_CHUNK, rows_at_once(self.cuts * past.horizon.steps))
        parts = zip(*in_parallel(work, len(past), chunk), strict=True)
        points, sizes, shapes, counts = map(np.concatenate, parts)
        failed = pl.Series((counts < _LEAST_ERRORS) | np.isnan(points).any(1))
        details = facts.with_columns(
            failure=pl.when(failed).then(pl.lit(f"{name} cannot fit: it needs {needs}"))
        )
        spread = _Spread(*map(np.nan_to_num, (points, sizes, shapes)))
        return Forecast(name, past, FromQuantiles(past, spread), details)


@dataclass(frozen=True, eq=False)
class _Spread:
    points: Floats
    sizes: Floats
    shapes: Floats

    def __call__(self, rows: slice) -> Floats:
        return self.points[rows, :, None] + self.sizes[rows, :, None] * self.shapes[rows, None]


def _shapes(standard: Floats) -> tuple[Floats, Ints]:
    """[series, LEVELS] of the standardised errors, and how many there are.

    Errors that leaned one way are few errors, really, and may next lean the other.
    """
    pooled = standard.reshape(len(standard), -1)
    counts = (~np.isnan(pooled)).sum(1)
    lean = np.abs(np.nansum(pooled, axis=1)) / np.maximum(counts, 1)
    own, leaning = error_quantiles(pooled, counts, counts), lean[:, None] * student_t(_LEAN_FREEDOM)
    return np.sign(leaning + own) * np.maximum(np.abs(own), np.abs(leaning)), counts


def _sizes_by_lead(errors: Floats) -> Floats:
    """[series, lead] of the root mean square error, which never falls as the lead grows.

    Leads are pooled by doubling. Past the longest that was tried, errors grow as in a walk.
    """
    leads = np.arange(1, errors.shape[2] + 1)
    pools = np.log2(leads).astype(np.int64)
    starts = 2 ** np.unique(pools) - 1
    seen = (~np.isnan(errors)).sum(1)
    squares = np.add.reduceat(np.nansum(errors**2, axis=1), starts, axis=1)
    pooled = squares / np.maximum(np.add.reduceat(seen, starts, axis=1), 1)
    longest = np.maximum(((seen > 0) * leads).max(axis=1, keepdims=True), 1)
    return np.sqrt(np.maximum.accumulate(pooled, axis=1)[:, pools] * np.maximum(leads / longest, 1))
