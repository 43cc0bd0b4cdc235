"""An earlier plan, set against what has happened since."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

import polars as pl

from capcast.core.history import KEY, History
from capcast.core.statuses import Snapshot
from capcast.core.time.clock import from_datetime, to_datetime
from capcast.core.unit_columns import bases
from capcast.evaluation.stretches import quantiles_between
from capcast.evaluation.trials import ROUNDING
from capcast.planning.plan import Plan
from capcast.planning.sizing.statuses import IS_ALARM

OUTCOMES = ("unforeseen", "came_true", "did_not", "open")
"""A run-out without an alarm; an alarm that came true, whose time has passed, or that still may."""

_FACTS = ("status_before", "give_back", "unit", "demand", "limit", "used", "too_small", "outcome")


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    """`table` has a row for each series that had a forecast then, and has samples since.

    `used` is its use since, at the percentile that it was sized for, in today's `unit`.
    """

    table: pl.DataFrame
    since: datetime
    until: datetime  # the end of today's history, or of the earlier horizon if that came first
    complete: bool  # whether the whole of the earlier horizon has passed
    risk: float | None  # that was promised, over the whole horizon

    def __repr__(self) -> str:
        return f"<Review of {self.checked:,} sizes: {self.too_small.height:,} were too small>"

    @property
    def checked(self) -> int:
        return self.table.height

    @property
    def too_small(self) -> pl.DataFrame:
        """Those whose use passed the earlier `demand`, the furthest first."""
        excess = pl.col("used") / pl.col("demand")
        return self.table.filter("too_small").sort(-excess, *KEY)

    @property
    def counts(self) -> dict[str, int]:
        return {outcome: self.having(outcome).height for outcome in OUTCOMES}

    @property
    def worth_drawing(self) -> pl.DataFrame:
        """Run-outs without an alarm, sizes that were too small, and then the alarms."""
        rows = self.having("unforeseen"), self.too_small, *map(self.having, OUTCOMES[1:3])
        return pl.concat(rows).unique(KEY, maintain_order=True).select(KEY)

    def having(self, outcome: str) -> pl.DataFrame:
        return self.table.filter(outcome=outcome)

    def to_frame(self) -> pl.DataFrame:
        return self.table


def review_of(earlier: Snapshot, plan: Plan) -> Review | None:
    """None if the earlier plan does not say when it starts."""
    if not (earlier.start and earlier.end):
        return None
    start, end = (from_datetime(moment, plan.zone) for moment in (earlier.start, earlier.end))
    now = plan.basis.horizon.start
    until, fleet = max(min(end, now), start), plan.basis.case.fleet
    then = fleet.series.select(KEY).join(earlier.series, KEY, "left", maintain_order="left")
    rows = pl.concat(fleet.map(partial(_used, start, until), then))
    today = plan.start.isoformat(timespec="seconds")
    crossed = pl.col("used") >= pl.col("limit")
    is_past = pl.lit(end <= now) | (pl.col("likely") < today).fill_null(False)
    signs = crossed & ~IS_ALARM, crossed, IS_ALARM & is_past, IS_ALARM
    table = (
        _in_todays_units(rows)
        .drop_nulls(["used", "demand"])
        .with_columns(
            status_before="status",
            give_back=pl.col("surplus").is_not_null(),
            too_small=pl.col("used") > pl.col("demand") + ROUNDING * pl.col("demand").abs(),
            outcome=pl.coalesce(
                pl.when(sign).then(pl.lit(outcome))
                for outcome, sign in zip(OUTCOMES, signs, strict=True)
            ),
        )
    )
    since, till = (to_datetime(instant, plan.zone) for instant in (start, until))
    return Review(table.select(*KEY, *_FACTS).sort(KEY), since, till, end <= now, earlier.risk)


def _used(start: int, until: int, history: History, then: pl.DataFrame) -> pl.DataFrame:
    levels = then["percentile"].fill_null(100).to_numpy() / 100
    used = pl.Series(quantiles_between(history, start, until, levels), nan_to_null=True)
    return then.with_columns(unit_before="unit", unit=history.series["unit"], used=used)


def _in_todays_units(rows: pl.DataFrame) -> pl.DataFrame:
    """A series whose unit has become one of another kind cannot be compared."""
    (base, size), (old_base, old_size) = (
        bases(pl.col(name), rows[name]) for name in ("unit", "unit_before")
    )
    factor = pl.when(base.eq_missing(old_base)).then(old_size / size)
    return rows.with_columns(pl.col("demand", "limit") * factor)
