"""One line on each series, in an operator's words."""

import polars as pl

from capcast.core.time.durations import DAY
from capcast.core.unit_columns import quantities
from capcast.forecasting.horizon import Horizon
from capcast.planning.sizing.habits import STRAYS
from capcast.planning.sizing.sizes import HAS_SIZE
from capcast.planning.sizing.statuses import IS_ALARM

_WEEKDAYS = ["Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays"]
_SPIKE = 1.3  # times the usual day's peak
_TURBO = 1.1  # times its rated speed, at which a saturated CPU may run


def reasons(rows: pl.DataFrame, horizon: Horizon) -> pl.Series:
    """`rows` has each series' habits beside its unit, status, skip_reason and use now."""
    rows = rows.with_columns(top=quantities(pl.col("highest")), day=quantities(pl.col("usual")))
    is_full = pl.col("now") >= pl.col("limit")
    untold = pl.concat_str(
        "skip_reason", pl.when(is_full).then(pl.lit("; last seen at its limit")), ignore_nulls=True
    )
    clauses = _behaviour(), _season(), _warning(horizon), _surprise(), *_caveats(horizon)
    told = pl.concat_str(clauses, separator="; ", ignore_nulls=True)
    is_told = pl.col("skip_reason").is_null()
    return rows.select(reason=pl.when(is_told).then(told).otherwise(untold)).to_series()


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
        .then(pl.format("peaks around {}:00 at up to {}", _hour("hour"), "top"))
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
    status, full = pl.col("status"), pl.col("limit") / pl.col("target")
    overshoot = pl.when(pl.col("unit").str.ends_with("Hz")).then(_TURBO).otherwise(1.001)
    pinned = (status == "over") & (pl.col("highest") / full).is_between(0.99, overshoot)
    at_limit = pl.format("at its limit on {} of {} days", "days_over", "days_seen")
    held = pl.when(pl.col("days_over") > 1).then(at_limit).otherwise(pl.lit("held at its limit"))
    return (
        pl.when(pinned)
        .then(held + ", so the real need may be higher")
        .when(status == "watch")
        .then(pl.lit("only a change with no precedent would reach its limit"))
        .when(~IS_ALARM)
        .then(None)
        .when(pl.col("days_over") > 0)
        .then(at_limit)
        .when(pl.col("span") * DAY < horizon.length / 3)
        .then(pl.lit("a short history widens the range"))
    )


def _season() -> pl.Expr:
    matters = pl.col("season") > 0.1 * pl.col("recent_use").abs()
    return pl.when(matters).then(pl.lit("a monthly or yearly peak lies ahead"))


def _surprise() -> pl.Expr:
    is_left_out = pl.col("demand") > 1.1 * pl.col("sized_for")
    return pl.when(is_left_out, HAS_SIZE).then(pl.lit("not sized for a change unlike any so far"))


def _caveats(horizon: Horizon) -> list[pl.Expr]:
    """The samples that were left out, and the times that the history does not show."""
    dips, cut, impossible = map(pl.col, STRAYS)

    def left_out(count: pl.Expr, one: str, many: str) -> pl.Expr:
        several = pl.format(f"left out {{}} {many}", count)
        return pl.when(count == 1).then(pl.lit(f"left out {one}")).when(count > 1).then(several)

    is_known = pl.col("span") >= 2
    return [
        left_out(
            dips,
            "a sample that looks like a failed reading",
            "samples that look like failed readings",
        ),
        pl.when(cut > 0).then(pl.lit("left out the last sample, which looks cut short")),
        left_out(impossible, "an impossible value", "impossible values"),
        pl.when("no_weekends", is_known, horizon.length > DAY).then(
            pl.lit("weekends were never observed")
        ),
        pl.when(is_known).then(
            pl.format(
                "never observed from {}:00 to {}:00", _hour("unseen_from"), _hour("unseen_until")
            )
        ),
    ]


def _date(clock: str) -> pl.Expr:
    return pl.col(clock).cast(pl.Datetime("us")).dt.strftime("%-d %b")


def _weekday() -> pl.Expr:
    return pl.col("weekday").cast(pl.Int64).replace_strict(dict(enumerate(_WEEKDAYS)), default=None)


def _hour(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64).cast(pl.String).str.zfill(2)
