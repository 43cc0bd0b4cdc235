"""Trials: one model's forecast of one series from one cut-off, set against what happened."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.history import KEY, History
from capcast.core.time.durations import DAY, format_duration
from capcast.evaluation.schedule import Schedule, known_at
from capcast.evaluation.stretches import peaks_between
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.forecast import Model, fit
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress

LOSS_LEVELS = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
ROUNDING = 1e-6  # relative; a value this near a bound is on it

_MEDIAN = 5
_LEAD_BANDS = 4
_UNFINISHED = 0.1  # the share of a step that may lie past the history's end


def all_trials(
    fleet: Fleet, schedule: Schedule, models: Sequence[Model], level: float, progress: Progress
) -> pl.DataFrame:
    _warm_up(fleet, schedule.horizons[0], models)
    parts = []
    for done, horizon in enumerate(schedule.horizons):
        progress(done, len(schedule.horizons))
        parts += fleet.map(
            partial(trials_at, schedule=schedule, horizon=horizon, models=models, level=level)
        )
    return in_order(parts)


def in_order(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Rows from any batches and cut-offs, in one order. A part without rows may lack columns."""
    rows = pl.concat([pl.DataFrame(), *parts], how="diagonal")
    return rows if rows.is_empty() else rows.sort("cutoff", *KEY, maintain_order=True)


def trials_at(
    history: History, schedule: Schedule, horizon: Horizon, models: Sequence[Model], level: float
) -> pl.DataFrame:
    """A row for each model and each series that has both the past and the future to be scored.

    Errors are sums over the `steps` that have samples, so rows of any batches can be put together.
    """
    known = known_at(history, horizon.start)
    known = known.take(skip_reasons(known, horizon).is_null().to_numpy())
    if not len(known):
        return pl.DataFrame()
    past = Grid.of(known, horizon)
    edges = np.maximum(past.instants(np.arange(horizon.steps + 1)), horizon.start)
    actual = peaks_between(same_series(history, known), edges)
    actual[edges[:, 1:] > schedule.end + _UNFINISHED * horizon.step] = np.nan
    shared = known.series.select(*KEY, "unit", "zone", cutoff=pl.lit(horizon.start, pl.Int64))
    shared = shared.with_columns(naive_error=pl.Series(_naive_errors(past), nan_to_null=True))

    def rows_of(model: Model) -> pl.DataFrame:
        started = time.perf_counter()
        forecast = fit(known, horizon, model)
        quantiles = forecast.quantiles([*LOSS_LEVELS, (1 - level) / 2, (1 + level) / 2])
        seconds = (time.perf_counter() - started) / len(known)
        scores = pl.DataFrame(_scores(actual, quantiles, horizon))
        return shared.hstack(scores).with_columns(
            forecast.failures, model=pl.lit(model.name), seconds=seconds
        )

    return pl.concat(map(rows_of, models)).filter(pl.col("steps") > 0)


def _warm_up(fleet: Fleet, horizon: Horizon, models: Sequence[Model]) -> None:
    """Have each model compile and load what it needs, so that its time is for forecasting alone."""
    oldest = known_at(fleet.take(np.array([fleet.firsts.argmin()])).whole(), horizon.start)
    for model in models:
        fit(oldest, horizon, model).quantiles()


def same_series(history: History, some: History) -> History:
    """All the samples of the series that `some` holds a part of."""
    rows = history.series.select(KEY).with_row_index().join(some.series, on=KEY, how="semi")
    return history.take(np.sort(rows["index"].to_numpy().astype(np.int64)))


def lead_bands(horizon: Horizon) -> dict[str, slice]:
    """The horizon in about four parts, each named by the lead at which it ends."""
    unit = max(DAY // horizon.step, 1) if horizon.length >= _LEAD_BANDS * DAY else 1
    inner = horizon.steps * np.arange(1, _LEAD_BANDS) // _LEAD_BANDS // unit * unit
    edges = sorted({0, *inner.tolist(), horizon.steps})
    return {
        format_duration(end * horizon.step): slice(start, end) for start, end in pairwise(edges)
    }


def _scores(actual: Floats, quantiles: Floats, horizon: Horizon) -> dict[str, np.ndarray]:
    seen, misses = ~np.isnan(actual), actual[..., None] - quantiles
    above, slack = misses[..., :-2], ROUNDING * np.abs(actual)
    covered = (misses[..., -2] >= -slack) & (misses[..., -1] <= slack)
    pinball = np.maximum(LOSS_LEVELS * above, (LOSS_LEVELS - 1) * above).mean(axis=2)
    scores = {
        "steps": seen.sum(1),
        "absolute": np.nansum(np.abs(above[..., _MEDIAN]), axis=1),
        "squared": np.nansum(above[..., _MEDIAN] ** 2, axis=1),
        "loss": np.nansum(pinball, axis=1),
        "size": np.nansum(np.abs(actual), axis=1),
        "covered": covered.sum(1),
    }
    for name, band in lead_bands(horizon).items():
        scores[f"steps_to_{name}"] = seen[:, band].sum(1)
        scores[f"covered_to_{name}"] = covered[:, band].sum(1)
    return scores


def _naive_errors(past: Grid) -> Floats:
    """MASE's scale: the mean change from the same time a day before, or else a step before."""

    def mean_change(lag: int) -> Floats:
        changes = np.abs(past.values[:, lag:] - past.values[:, :-lag])
        with np.errstate(invalid="ignore"):
            return np.nansum(changes, axis=1) / (~np.isnan(changes)).sum(1)

    daily = mean_change(past.steps_a_day)
    errors = np.where(np.isnan(daily), mean_change(1), daily)
    return np.where(errors > 0, errors, np.nan)
