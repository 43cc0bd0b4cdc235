"""The heart of a plan: a row for each series, all from one distribution of its demand."""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.history import History
from capcast.core.time.durations import DAY
from capcast.forecasting.demand import Demand
from capcast.forecasting.forecast import Forecast, Model, fit
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.samples import Samples
from capcast.planning.sizing.habits import LATELY, habits, outlines
from capcast.planning.sizing.reasons import reasons
from capcast.planning.sizing.sizes import with_sizes
from capcast.planning.sizing.statuses import IS_ALARM, MARGIN, fullness, warranted, with_status

DATES = ("early", "likely", "late")

_CAN_BE_FREED = (pl.col("resource") != "latency") & ~pl.col("metric").str.contains(
    "(?i)^[^:]*inode"
)
_JUST_OVER = 1 + 1e-6
_MEMORIES = np.array([3.5, LATELY / 1.5])  # in days: they fade out over a week, and about a month
_WORKINGS = ["skip_reason", "planned", "is_full", "is_often_full", "is_saturated"]
_WORKINGS += ["recent_use", "record", "growth", "season", "sized_for"]
_WORKINGS += ["likely_demand", "ordinary_demand"]


def fit_on_terms(history: History, horizon: Horizon, model: Model, terms: pl.DataFrame) -> Forecast:
    """The forecast of series whose capacities are those that they are planned with."""
    return fit(history, horizon, model, (terms["limit"] / terms["target"]).to_numpy())


def outcomes(forecast: Forecast, terms: pl.DataFrame) -> pl.DataFrame:
    """`terms` with each series' status, demand, chance, dates (as instants), size and reason.

    `outline` sketches its history. `rising` is the demand to provide for by each knot of the
    horizon, and `likely_rising` the median.
    """
    past = forecast.past
    limits, risks, percentiles = (terms[n].to_numpy() for n in ("limit", "risk", "percentile"))
    samples, outline = Samples.of(past.history, past.horizon.start), outlines(past.history)
    rows = terms.hstack(fullness(samples, terms.with_columns(past.series["resource"])))
    demand = forecast.demand(percentiles)
    least = _least_demand(past, rows)
    demand = replace(demand, quantiles=np.maximum(demand.quantiles, least[:, None, None]))
    figures = _figures(demand, limits, risks) | recent_use(past, samples, percentiles)
    rows = rows.with_columns(
        pl.DataFrame(figures, nan_to_null=True).get_columns(),
        **_dates(demand, past, limits, risks),
        outline=pl.Series(outline),
        changed=False,  # by a scenario
        changed_from=pl.lit(None, pl.Int64),  # where the baseline has no alarm
        extrapolated=False,
    )
    answers = pl.col("demand", "breach_probability", *DATES)
    rows = with_status(rows, forecast)
    rows = rows.with_columns(pl.when(pl.col("skip_reason").is_null()).then(answers))
    rows = _bought_for(rows)
    told = reasons(rows.hstack(habits(past, outline, limits)), past.horizon)
    sized = with_sizes(rows).with_columns(told, surplus=pl.when(_CAN_BE_FREED).then("surplus"))
    return sized.drop(_WORKINGS)


def _bought_for(rows: pl.DataFrame) -> pl.DataFrame:
    """`sized_for` is the demand; but where capacity is added, it leaves surprises out.

    So does each order on the way to it, though the first is made when the series may run out.
    """
    bound = pl.when(IS_ALARM).then(pl.max_horizontal(warranted(), "limit")).otherwise(np.inf)
    least = pl.when(IS_ALARM).then(pl.col("limit") * _JUST_OVER).otherwise(np.inf)
    facts = rows.select(most=bound, least=least, seen=pl.col("record") + pl.col("season"), m=MARGIN)
    most, least_bought, seen, margin = facts.to_numpy().T[..., None]
    likely = rows["likely_rising"].to_numpy()
    shown = np.fmax(seen, likely)
    by_then = np.minimum(np.fmax(shown + np.abs(shown) * margin, least_bought), most)
    by_then[:, -1:] = most
    return rows.with_columns(
        sized_for=pl.col("demand").clip(upper_bound=pl.Series(most[:, 0])),
        rising=np.minimum(rows["rising"].to_numpy(), by_then),
        likely_rising=np.minimum(likely, by_then),
    )


def recent_use(past: Grid, samples: Samples, percentiles: Floats) -> dict[str, Floats]:
    """The last week's peak; and at each series' percentile, the last week's and month's use."""
    day = past.steps_a_day
    spans = 7 * day, max(LATELY * day, past.horizon.length * day // DAY)
    levels = np.column_stack([np.fmax.reduce(past.values[:, -n:], axis=1) for n in spans])
    levels = np.fmax(levels, samples.latest[:, None])
    peak = levels[:, 0].copy()
    for percentile in np.unique(percentiles[percentiles < 100]):
        rows = np.flatnonzero(percentiles == percentile)
        levels[rows] = samples.passed(rows, _MEMORIES, np.array([1 - percentile / 100]))[..., 0]
    return {"recent_peak": peak, "recent_use": levels[:, 0], "record": levels[:, 1]}


def _least_demand(past: Grid, rows: pl.DataFrame) -> Floats:
    """What is saturated, or has been at its limit for its whole allowance, has run out already.

    Use that is held at a limit hides the demand beyond it, so no model could tell.
    """
    now, limits, percentiles = (rows[n].to_numpy() for n in ("now", "limit", "percentile"))
    allowed = (1 - percentiles / 100) * past.horizon.steps
    is_full = rows["is_full"].to_numpy().copy()
    had_room = past.values[is_full, ::-1] < limits[is_full, None]
    steps_full = (~np.logical_or.accumulate(had_room, axis=1)).sum(1)
    is_full[is_full] = steps_full >= allowed[is_full]
    least = np.where(rows["is_saturated"].to_numpy() | is_full, limits * _JUST_OVER, -np.inf)
    return np.where(is_full, np.maximum(now, least), least)


def _figures(demand: Demand, limits: Floats, risks: Floats) -> dict[str, Floats]:
    rising = demand.rising(risks)
    chance = demand.breach_probability(limits)
    # Rounding must not leave the chance and the size on different sides of the limit.
    above, below = np.maximum(chance, np.nextafter(risks, 1)), np.minimum(chance, risks)
    return {
        "demand": rising[:, -1],
        "breach_probability": np.where(rising[:, -1] > limits, above, below),
        "rising": rising,
        "likely_rising": demand.rising(0.5),
        "likely_demand": demand.size(0.5),
        # Surprises stretch only the upper half, so the lower half shows the ordinary scatter.
        "ordinary_demand": 2 * demand.size(0.5) - demand.size(0.8),
        "growth": demand.growth,
        "season": demand.season,
    }


def _dates(demand: Demand, past: Grid, limits: Floats, risks: Floats) -> dict[str, pl.Series]:
    """The start of the step in which the chance of having run out passes each mark."""
    steps = np.column_stack([demand.steps_until(limits, p) for p in (risks, 0.5, 1 - risks)])
    instants = past.instants(np.floor(np.nan_to_num(steps)))
    return {
        name: pl.Series(instants[:, i]).set(pl.Series(np.isnan(steps[:, i])), None)
        for i, name in enumerate(DATES)
    }
