"""One line on each series, in an operator's words."""

import polars as pl

from capcast.core.durations import DAY
from capcast.core.unit_columns import quantities
from capcast.forecasting.horizon import Horizon

_WEEKDAYS = ["Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays"]
_SPIKE = 1.3  # times the usual day's peak


def reasons(rows: pl.DataFrame, horizon: Horizon) -> pl.Series:
    """`rows` has each series' habits beside its unit, status, skip_reason and use now."""
    rows = rows.with_columns(top=quantities(pl.col("highest")), day=quantities(pl.col("usual")))
    status = pl.col("status")
    is_full = pl.col("now") >= pl.col("limit")
    untold = pl.concat_str(
        "skip_reason", pl.when(is_full).then(pl.lit("; last seen at its limit")), ignore_nulls=True
    )
    told = pl.concat_str(_behaviour(), _warning(horizon), separator="; ", ignore_nulls=True)
    return rows.select(reason=pl.when(status == "unknown").then(untold).otherwise(told)).to_series()


def _behaviour() -> pl.Expr:
    usual, highest, before, after = map(pl.col, ("usual", "highest", "before", "after"))
    growth = pl.col("daily_growth")
    way = pl.when(growth > 0).then(pl.lit("grows")).otherwise(pl.lit("shrinks"))
    is_brief = pl.when(pl.col("span") < 2)
    rate = growth.abs() / is_brief.then(24).otherwise(1)
    period = is_brief.then(pl.lit("an hour")).otherwise(pl.lit("a day"))
    shifted = pl.format(
        "stepped {} from {} to {} around {}",
        pl.when(after > before).then(pl.lit("up")).otherwise(pl.lit("down")),
        quantities(before),
        quantities(pl.when(before.is_not_null()).then(after)),
        _date("shifted_at"),
    )
    spiked = (highest > _SPIKE * usual) & (usual >= 0)
    shape = (
        pl.when(pl.col("cleared"))
        .then(pl.format("fills to {} and is cleared", "top"))
        .when(pl.col("weekday").is_not_null())
        .then(pl.format("peaks on {} at up to {}", _weekday(), "top"))
        .when(spiked)
        .then(pl.format("most days peak near {}, but {} on {}", "day", "top", _date("highest_at")))
        .when(pl.col("hour").is_not_null())
        .then(pl.format("peaks around {}:00 at up to {}", _hour(), "top"))
        .otherwise(pl.format("peaks near {}", "day"))
    )
    return (
        pl.when(growth.is_not_null())
        .then(pl.format("{} {} {}", way, quantities(rate.round_sig_figs(2)), period))
        .when(before.is_not_null())
        .then(shifted)
        .otherwise(pl.concat_str(shape, _trend(), separator=", ", ignore_nulls=True))
    )


def _trend() -> pl.Expr:
    growth = pl.col("weekly_growth")
    way = pl.when(growth > 0).then(pl.lit("growing")).otherwise(pl.lit("shrinking"))
    return pl.format("{} {} a week", way, quantities(growth.abs().round_sig_figs(2)))


def _warning(horizon: Horizon) -> pl.Expr:
    """What else makes it urgent."""
    status, now = pl.col("status"), pl.col("now")
    pinned = (
        (status == "over") & (pl.col("highest") <= 1.001 * now) & (now <= 1.001 * pl.col("limit"))
    )
    return (
        pl.when(pinned)
        .then(pl.lit("held at its limit, so the real need may be higher"))
        .when(~status.is_in(["over", "at_risk"]))
        .then(None)
        .when(pl.col("days_over") > 0)
        .then(pl.format("at its limit on {} of {} days", "days_over", "days_seen"))
        .when(pl.col("span") * DAY < horizon.length / 3)
        .then(pl.lit("a short history widens the range"))
    )


def _date(clock: str) -> pl.Expr:
    return pl.col(clock).cast(pl.Datetime("us")).dt.strftime("%-d %b")


def _weekday() -> pl.Expr:
    return pl.col("weekday").cast(pl.Int64).replace_strict(dict(enumerate(_WEEKDAYS)), default=None)


def _hour() -> pl.Expr:
    return pl.col("hour").cast(pl.Int64).cast(pl.String).str.zfill(2)
