"""The heart of a plan: a row for each series, all from one distribution of its demand."""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Mask
from capcast.core.durations import MINUTE
from capcast.core.history import History
from capcast.forecasting.demand import Demand
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.planning.sizing.habits import habits, outlines
from capcast.planning.sizing.reasons import reasons
from capcast.planning.sizing.sizes import with_sizes

"""The most urgent first."""
DATES = ("early", "likely", "late")

_JUST_OVER = 1 + 1e-6
_MOMENT = 15 * MINUTE


def outcomes(forecast: Forecast, terms: pl.DataFrame) -> pl.DataFrame:
    """`terms` with each series' status, demand, chance, dates (as instants), size and reason.

    `outline` sketches its history, and `rising` is the demand by each knot of the horizon.
    """
    past, history = forecast.past, forecast.past.history
    limits, risks, percentiles = (terms[n].to_numpy() for n in ("limit", "risk", "percentile"))
    now, held = _use_now(history)
    is_over = np.where(percentiles == 100, now, held) >= limits
    demand = forecast.demand(percentiles)
    least = _least_demand(past, np.where(is_over, now, np.nan), limits, percentiles)
    demand = replace(demand, quantiles=np.maximum(demand.quantiles, least[:, None, None]))
    outline, last_week = outlines(history), past.values[:, -7 * past.steps_a_day :]
    rows = terms.with_columns(
        pl.DataFrame(_figures(demand, limits, risks), nan_to_null=True).get_columns(),
        **_dates(demand, past, limits, risks),
        now=pl.Series(now),
        recent_peak=pl.Series(np.fmax(np.fmax.reduce(last_week, axis=1), now)),
        outline=pl.Series(outline),
        changed=False,  # by a scenario
        extrapolated=False,
    )
    rows = _with_status(rows, forecast, is_over)
    told = reasons(rows.hstack(habits(past, outline, limits)), past.horizon)
    return with_sizes(rows).with_columns(told).drop("skip_reason", "planned")


def _use_now(history: History) -> tuple[Floats, Floats]:
    """The latest sample, and the least of the last few minutes."""
    latest = np.maximum(history.offsets[1:, None] + np.arange(-16, 0), history.offsets[:-1, None])
    values = history.values[latest]
    is_recent = history.times[latest] > history.lasts[:, None] - _MOMENT
    return values[:, -1], np.where(is_recent, values, np.inf).min(1)


def _least_demand(past: Grid, now: Floats, limits: Floats, percentiles: Floats) -> Floats:
    """What has been at its limit for its whole allowance (none, for a peak) has run out already.

    Use that is held at a limit hides the demand beyond it, so no model could tell.
    """
    allowed = (1 - percentiles / 100) * past.horizon.steps
    is_full = now >= limits
    had_room = past.values[is_full, ::-1] < limits[is_full, None]
    steps_full = (~np.logical_or.accumulate(had_room, axis=1)).sum(1)
    is_full[is_full] = steps_full >= allowed[is_full]
    return np.where(is_full, np.maximum(now, limits * _JUST_OVER), -np.inf)


def _figures(demand: Demand, limits: Floats, risks: Floats) -> dict[str, Floats]:
    rising = demand.rising(risks)
    chance = demand.breach_probability(limits)
    # Rounding must not leave the chance and the size on different sides of the limit.
    above, below = np.maximum(chance, np.nextafter(risks, 1)), np.minimum(chance, risks)
    chance = np.where(rising[:, -1] > limits, above, below)
    return {"demand": rising[:, -1], "breach_probability": chance, "rising": rising}


def _dates(demand: Demand, past: Grid, limits: Floats, risks: Floats) -> dict[str, pl.Series]:
    """The start of the step in which the chance of having run out passes each mark."""
    steps = np.column_stack([demand.steps_until(limits, p) for p in (risks, 0.5, 1 - risks)])
    instants = past.instants(np.floor(np.nan_to_num(steps)))
    return {
        name: pl.Series(instants[:, i]).set(pl.Series(np.isnan(steps[:, i])), None)
        for i, name in enumerate(DATES)
    }


def _with_status(rows: pl.DataFrame, forecast: Forecast, is_over: Mask) -> pl.DataFrame:
    past, failed = forecast.past, f"the {forecast.model} model gave no forecast"
    skip_reason = pl.coalesce(
        skip_reasons(past.history, past.horizon),
        "skip_reason",
        failed + ": " + pl.lit(forecast.failures),
        pl.when(~pl.col("demand").is_finite().fill_null(False)).then(pl.lit(failed)),
    )
    is_known = pl.col("skip_reason").is_null()
    status = (
        pl.when(~is_known)
        .then(pl.lit("unknown"))
        .when(pl.col("limit").is_null())
        .then(pl.lit("no_limit"))
        .when(pl.Series(is_over))
        .then(pl.lit("over"))
        .when(pl.col("demand") > pl.col("limit"))
        .then(pl.lit("at_risk"))
        .otherwise(pl.lit("ok"))
    )
    answers = pl.when(is_known).then(pl.col("demand", "breach_probability", *DATES))
    return rows.with_columns(skip_reason=skip_reason).with_columns(answers, status=status)
