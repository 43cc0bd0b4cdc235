"""What changed since an earlier plan."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from capcast.core.durations import DAY, HOUR, format_duration
from capcast.core.history import KEY
from capcast.core.statuses import Snapshot
from capcast.planning.plan import Plan
from capcast.planning.sizing.dates import iso

KINDS = ("now_over", "newly_at_risk", "sooner", "lost", "later", "resolved")
"""The worst first. `lost` was at risk, and is now unknown, without a limit or not planned."""

_URGENT = ["over", "at_risk"]
_DATES = ("early", "likely")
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
    dates = {name: iso(pl.col(name), plan.table) for name in _DATES}
    series, settings = plan.table.select(*KEY, "status", **dates), plan.basis.settings
    length = format_duration(plan.basis.horizon.length)
    return Snapshot(series, plan.start, length, settings.risk, settings.target)


def changes_since(earlier: Snapshot, plan: Plan) -> Changes:
    now = snapshot_of(plan)
    pairs = now.series.join(earlier.series, KEY, "full", suffix="_before", coalesce=True)
    is_likely = pl.col("likely").is_not_null() | pl.col("likely_before").is_not_null()

    def compared(suffix: str) -> pl.Expr:
        text = pl.when(is_likely).then(f"likely{suffix}").otherwise(f"early{suffix}")
        return text.str.head(19).str.to_datetime("%FT%T", time_unit="us")

    pairs = pairs.with_columns(
        date=pl.when(is_likely).then(pl.lit("likely")).otherwise(pl.lit("early")),
        before=compared("_before"),
        after=compared(""),
    )
    grain = HOUR if plan.basis.horizon.length <= _NEAR else DAY
    before, after = (pl.col(name).dt.epoch("us") // grain for name in ("before", "after"))
    table = (
        pairs.with_columns(days=(after - before) * grain / DAY)
        .select(
            *KEY,
            _kind().alias("kind"),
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


def _kind() -> pl.Expr:
    status, before, days = pl.col("status"), pl.col("status_before"), pl.col("days")
    is_urgent, was_urgent = (each.is_in(_URGENT).fill_null(False) for each in (status, before))
    conditions = {
        "now_over": status.eq_missing("over") & before.ne_missing("over"),
        "newly_at_risk": is_urgent & ~was_urgent,
        "resolved": was_urgent & status.eq_missing("ok"),
        "lost": was_urgent & ~is_urgent,
        "later": status.eq_missing("at_risk")
        & was_urgent
        & ((before == "over") | (days > 0) | pl.col("after").is_null()),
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
