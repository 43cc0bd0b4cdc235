"""Which series are over their limit, which are at risk of it, and which are only to be watched."""

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints, Mask
from capcast.core.resources import Resource
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY, MINUTE
from capcast.forecasting.eligibility import has_stopped, skip_reasons
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.samples import Samples
from capcast.runtime.compiled import kernel

IS_ALARM = pl.col("status").is_in(["over", "at_risk"])
MARGIN = 0.1 * ((1 - pl.col("risk")) / pl.col("risk")).log().clip(1)
"""On what a series has shown: three tenths at a risk of 5%, and wider at a lower one."""

_MOMENT = 15 * MINUTE
_BUSY_CPU = 0.99  # of its limit: a saturated processor rarely reads as quite 100%
_SCATTER = 0.05  # the most by which ordinary scatter is taken to pass what was shown
_MOST_OF_A_WEEK = 4  # days
_SHOWN = pl.sum_horizontal("record", "growth", "season")


def fullness(samples: Samples, terms: pl.DataFrame) -> pl.DataFrame:
    """Use now; and whether it is full now, on most of the last 7 days, or on those and today."""
    limits, percentiles = terms["limit"].to_numpy(), terms["percentile"].to_numpy()
    places = np.maximum(samples.stops[:, None] + np.arange(-16, 0), samples.starts[:, None])
    is_recent = samples.times[places] > samples.times[places[:, -1:]] - _MOMENT
    held = np.where(is_recent, samples.values[places], np.inf).min(1)
    reached = np.where(terms["resource"] == Resource.CPU.value, _BUSY_CPU, 1) * limits
    days = np.zeros((len(samples), 7), np.bool_)
    _days_at_limit(*samples.arrays, reached, 1 - percentiles / 100, days)
    most_days = days.sum(1) >= _MOST_OF_A_WEEK
    return pl.DataFrame(
        {
            "now": samples.latest,
            "is_full": np.where(percentiles == 100, samples.latest, held) >= limits,
            "is_often_full": most_days,
            "is_saturated": most_days & days[:, 0],
        }
    )


def warranted() -> pl.Expr:
    """The most demand that is worth buying for: what the series has shown, and a margin on it."""
    shown = pl.max_horizontal(_SHOWN, "likely_demand")
    return shown + shown.abs() * MARGIN


def with_status(rows: pl.DataFrame, forecast: Forecast) -> pl.DataFrame:
    """`rows` has each series' terms, fullness, demand and the parts of it.

    A surprise may keep capacity, but never buys it. So `at_risk` needs a way to the limit that the
    series has shown: a peak that it has had, with its growth and season, or its ordinary scatter.
    """
    past, failed = forecast.past, f"the {forecast.model} model gave no forecast"
    demand, limit = pl.col("demand"), pl.col("limit")
    skip_reason = pl.coalesce(
        skip_reasons(past.history, past.horizon),
        "skip_reason",
        failed + ": " + pl.lit(forecast.failures),
        pl.when(~demand.is_finite().fill_null(False)).then(pl.lit(failed)),
    )
    is_current = pl.lit(pl.Series(~has_stopped(past.history, past.horizon)))
    is_over = (pl.col("is_full") | pl.col("is_often_full")) & is_current
    scattered = pl.min_horizontal("ordinary_demand", _SHOWN + _SCATTER * _SHOWN.abs())
    within_reach = pl.max_horizontal(_SHOWN, "likely_demand", scattered)
    status = (
        pl.when(is_over, pl.col("skip_reason").is_null())
        .then(pl.lit("over"))
        .when(skip_reason.is_not_null())
        .then(pl.lit("unknown"))
        .when(limit.is_null())
        .then(pl.lit("no_limit"))
        .when(demand <= limit)
        .then(pl.lit("ok"))
        .when(within_reach >= limit, warranted() > limit)
        .then(pl.lit("at_risk"))
        .otherwise(pl.lit("watch"))
    )
    return rows.with_columns(skip_reason=skip_reason, status=status)


@kernel
def _days_at_limit(
    times: Times,
    values: Floats,
    starts: Ints,
    stops: Ints,
    ends: Times,
    limits: Floats,
    allowances: Floats,
    days: Mask,
) -> None:
    """[series, days ago]: whether more than the allowed share of the day's samples were at it."""
    for row in range(len(starts)):
        i = stops[row] - 1
        for back in range(days.shape[1]):
            seen = full = 0
            while i >= starts[row] and times[i] >= ends[row] - (back + 1) * DAY:
                seen, full, i = seen + 1, full + (values[i] >= limits[row]), i - 1
            days[row, back] = full > allowances[row] * seen
