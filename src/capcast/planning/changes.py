"""What changed since an earlier plan."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from capcast.core.history import KEY
from capcast.core.statuses import DATES_KEPT, FIGURES_KEPT, Snapshot
from capcast.core.time.clock import from_datetime
from capcast.core.time.durations import DAY, HOUR, format_duration
from capcast.planning.plan import Plan
from capcast.planning.sizing.dates import iso

KINDS = ("now_over", "newly_at_risk", "sooner", "lost", "later", "resolved")
"""The worst first. `lost` was at risk, and is now unknown, without a limit or not planned."""

_URGENT = ["over", "at_risk"]
_REAL_GROWTH = 0.03  # of the recent peak, over the horizon
_NEAR = 3 * DAY  # up to this horizon an hour's move counts; beyond it, a day's


@dataclass(frozen=True)
class StatusChange:
    host: str
    metric: str
    kind: str
    status_before: str | None  # None where the series is in only one of the plans
    status: str | None
    date: str  # which of the run-out dates is compared: `likely` if either plan has it, or `early`
    before: datetime | None  # on the host's clock
    after: datetime | None
    days: float | None  # how far the date moved; sooner is below zero


@dataclass(frozen=True, eq=False, repr=False)
class Changes:
    table: pl.DataFrame  # a row a `StatusChange`, the worst first
    since: datetime | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        counts = ", ".join(f"{n:,} {kind}" for kind, n in self.counts.items() if n)
        return f"<Changes: {counts or 'none'}>"

    def __len__(self) -> int:
        return self.table.height

    @property
    def counts(self) -> dict[str, int]:
        return {kind: int((self.table["kind"] == kind).sum()) for kind in KINDS}

    def having(self, *kinds: str) -> list[StatusChange]:
        """Those of some kinds; all if none is named."""
        rows = self.table.filter(pl.col("kind").is_in(kinds or KINDS))
        return [StatusChange(*row) for row in rows.iter_rows()]

    def to_frame(self) -> pl.DataFrame:
        return self.table


def snapshot_of(plan: Plan) -> Snapshot:
    dates = {name: iso(pl.col(name), plan.table) for name in DATES_KEPT}
    series = plan.table.select(*KEY, "status", "unit", *FIGURES_KEPT, **dates)
    settings, length = plan.basis.settings, format_duration(plan.basis.horizon.length)
    return Snapshot(series, plan.start, plan.end, length, settings.risk, settings.target)


def changes_since(earlier: Snapshot, plan: Plan) -> Changes:
    now = snapshot_of(plan)
    pairs = now.series.join(earlier.series, KEY, "full", suffix="_before", coalesce=True)
    pairs = pairs.with_columns(
        pl.col("^(early|likely)(_before)?$").str.head(19).str.to_datetime("%FT%T", time_unit="us")
    )
    is_likely = _likely_dates_compare(earlier, now)
    pairs = pairs.with_columns(
        date=pl.when(is_likely).then(pl.lit("likely")).otherwise(pl.lit("early")),
        before=pl.when(is_likely).then("likely_before").otherwise("early_before"),
        after=pl.when(is_likely).then("likely").otherwise("early"),
    )
    grain = HOUR if plan.basis.horizon.length <= _NEAR else DAY
    before, after = (pl.col(name).dt.epoch("us") // grain for name in ("before", "after"))
    start = plan.basis.horizon.start
    elapsed = start - from_datetime(earlier.start, plan.zone) if earlier.start else 0
    pairs = pairs.join(_growing(plan), KEY, "left")
    table = (
        pairs.with_columns(days=(after - before) * grain / DAY)
        .select(
            *KEY,
            _kind(plan.start, max(elapsed, 0) / DAY).alias("kind"),
            "status_before",
            "status",
            "date",
            "before",
            "after",
            "days",
        )
        .drop_nulls("kind")
        .sort(
            pl.col("kind").cast(pl.Enum(KINDS)),
            "date",
            "after",
            *KEY,
            descending=[False, True, False, False, False],
            nulls_last=True,
        )
    )
    return Changes(table, earlier.start, _caveats(earlier, now))


def _likely_dates_compare(earlier: Snapshot, now: Snapshot) -> pl.Expr:
    """A plan without a likely date says only that it lies past that plan's end."""

    def is_within(date: str, plan: Snapshot) -> pl.Expr:
        end = plan.end.replace(tzinfo=None) if plan.end else datetime.max
        return (pl.col(date) < end).fill_null(False)

    has_both = pl.col("likely").is_not_null() & pl.col("likely_before").is_not_null()
    return has_both | is_within("likely", earlier) | is_within("likely_before", now)


def _growing(plan: Plan) -> pl.DataFrame:
    parts = pl.col("parts").struct
    is_growing = parts["growth"] + parts["season"] > _REAL_GROWTH * parts["recent_peak"]
    return plan.table.select(*KEY, grows=is_growing)


def _kind(start: datetime, elapsed_days: float) -> pl.Expr:
    """Growth fixes a date in the calendar. One that comes from recurring peaks moves on with the
    plan's start, so it is later only if it has moved by twice as much. A date that has passed
    can only have moved on, and is left to the review.
    """
    drift = pl.when("grows").then(0).otherwise(2 * elapsed_days)
    is_ahead = pl.col("before") >= start.replace(tzinfo=None)
    status, before, days = pl.col("status"), pl.col("status_before"), pl.col("days")
    is_urgent, was_urgent = (each.is_in(_URGENT).fill_null(False) for each in (status, before))
    conditions = {
        "now_over": status.eq_missing("over") & before.ne_missing("over"),
        "newly_at_risk": is_urgent & ~was_urgent,
        "resolved": was_urgent & status.is_in(["ok", "watch"]),
        "lost": was_urgent & ~is_urgent,
        "later": status.eq_missing("at_risk")
        & was_urgent
        & ((before == "over") | (is_ahead & ((days > drift) | pl.col("after").is_null()))),
        "sooner": status.eq_missing("at_risk")
        & was_urgent
        & ((days < 0) | pl.col("before").is_null()),
    }
    return pl.coalesce(pl.when(holds).then(pl.lit(kind)) for kind, holds in conditions.items())


def _caveats(earlier: Snapshot, now: Snapshot) -> tuple[str, ...]:
    notes = [
        f"The previous plan had a {name} of {then}, not {today}, which alone changes statuses."
        for name, then, today in (
            ("horizon", earlier.horizon, now.horizon),
            ("risk", earlier.risk, now.risk),
            ("target", earlier.target, now.target),
        )
        if then is not None and then != today
    ]
    if earlier.series.join(now.series, KEY, "semi").is_empty():
        notes.append("The previous plan has none of these series.")
    if earlier.start and now.start and earlier.start.date() > now.start.date():
        notes.append("The previous plan is from a later date than this one.")
    return (*notes,)
