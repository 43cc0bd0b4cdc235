"""A plan's names, sizes and dates as a person would say them, alike in every output."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

from capcast.core.durations import format_duration
from capcast.core.units import PERCENT, format_quantity
from capcast.core.wording import counted
from capcast.planning.changes import Changes, StatusChange
from capcast.planning.plan import Plan
from capcast.planning.results import SeriesPlan
from capcast.planning.sizing.terms import CPU_PERCENTILE
from capcast.report.text import full_date, money, probability, quantity

STATUS = {
    "over": "at the limit now",
    "at_risk": "at risk",
    "unknown": "unknown",
    "ok": "fine",
    "no_limit": "without a limit",
}
CHANGE = {
    "now_over": "now at the limit",
    "newly_at_risk": "newly at risk",
    "sooner": "sooner",
    "lost": "lost from sight",
    "later": "later",
    "resolved": "resolved",
}


@dataclass(frozen=True, eq=False)
class PlanWords:
    """The words that depend on a plan's horizon and currency."""

    plan: Plan

    def title(self) -> str:
        plan, settings = self.plan, self.plan.basis.settings
        length = format_duration(plan.basis.horizon.length)
        parts = [
            f"{full_date(plan.start)} to {full_date(plan.end)} ({length})",
            f"at a risk of {100 * settings.risk:g}%",
        ]
        if settings.target < 1:
            parts.append(f"within {100 * settings.target:g}% of each limit")
        if settings.percentile not in (None, 100):
            parts.append(f"for percentile {settings.percentile:g}")
        elif not settings.percentile and CPU_PERCENTILE in plan.table["percentile"]:
            parts.append(f"for peaks (CPU: P{CPU_PERCENTILE:g})")
        if settings.pool_by:
            parts.append(f"pooled by {settings.pool_by}")
        return ", ".join(parts) + (f" with {settings.spare} spare" if settings.spare else "")

    def headline(self) -> str:
        plan, counts = self.plan, self.plan.counts
        if counts["over"] > 1:
            return f"{counts['over']:,} series are at their limit now"
        for first in plan.at_risk[:1]:
            if first.status == "over":
                return f"{series_name(first)} is at its limit now"
            if first.run_out.likely:
                return (
                    f"{series_name(first)} runs out first, around {self.day(first.run_out.likely)}"
                )
            return f"{series_name(first)} may run out, as early as {self.day(first.run_out.early)}"
        if counts["ok"]:
            which = "Nothing that can be judged" if counts["unknown"] else "Nothing"
            return f"{which} is at risk of running out by {self.day(plan.end)}"
        return "Nothing can be judged yet" if counts["unknown"] else "No series has a limit yet"

    def likely(self, series: SeriesPlan) -> str:
        return "now" if series.status == "over" else self.day(series.run_out.likely)

    def early(self, series: SeriesPlan) -> str:
        return "now" if series.status == "over" else self.day(series.run_out.early)

    def range(self, series: SeriesPlan) -> str:
        early, late = series.run_out.early, series.run_out.late
        if series.status == "over" or early is None:
            return ""
        if late is None:
            return f"as early as {self.day(early)}"
        first, last = self.day(early), self.day(late)
        return f"between {first} and {last}" if first != last else ""

    def day(self, day: date | None) -> str:
        """With the time where the horizon is short, and the year where it is long."""
        if day is None:
            return "-"
        if self._length <= timedelta(days=3) and isinstance(day, datetime):
            return f"{day:%a %H:%M}"
        return full_date(day) if self._length > timedelta(days=300) else f"{day.day} {day:%b}"

    def money(self, amount: float) -> str:
        return money(amount) + f" {self.plan.basis.settings.currency}".rstrip()

    def amounts(self, which: str, *, ranked: bool = False) -> list[str]:
        """Each resource's `shortfall` or `surplus` over the whole fleet; if `ranked`, by share."""
        totals = [(getattr(total, which), total) for total in self.plan.totals]
        if ranked:
            totals.sort(key=lambda pair: -pair[0] / pair[1].capacity)
        return [_amount_of(amount, t.unit, t.resource) for amount, t in totals if amount]

    def change(self, change: StatusChange) -> str:
        before, after = self.day(change.before), self.day(change.after)
        date = "likely" if change.date == "likely" else "as early as"
        was = f"was {STATUS[change.status_before]}" if change.status_before else "new in this plan"
        if change.kind == "lost":
            return f"{was}, now {STATUS[change.status] if change.status else 'not in the plan'}"
        if change.kind in ("sooner", "later") and change.status_before != "over":
            if change.days is None:
                return f"now likely, on {after}" if change.after else f"no longer likely {before}"
            days = abs(change.days)
            moved = counted(round(days), "day") if days >= 1 else counted(round(24 * days), "hour")
            return f"{date} {after}, not {before}: {moved} {change.kind}"
        return f"{date} {after}; {was}" if change.status == "at_risk" and change.after else was

    @cached_property
    def _length(self) -> timedelta:
        return self.plan.end - self.plan.start


def plan_summary(plan: Plan) -> str:
    counts = ", ".join(f"{n:,} {STATUS[status]}" for status, n in plan.counts.items() if n)
    line = f"{len(plan.series):,} series: {counts}."
    if not plan.at_risk:
        return line
    first = plan.at_risk[0]
    when = "at its limit now"
    if first.status == "at_risk" and (day := first.run_out.likely or first.run_out.early):
        when = f"{'likely' if first.run_out.likely else 'possibly'} out on {full_date(day)}"
    return f"{line} Most urgent: {series_name(first)}, {when}."


def changes_title(changes: Changes) -> str:
    return (
        f"Since the plan of {full_date(changes.since)}" if changes.since else "Since the last plan"
    )


def changes_summary(changes: Changes) -> str:
    counts = ", ".join(f"{n:,} {CHANGE[kind]}" for kind, n in changes.counts.items() if n)
    return f"{changes_title(changes)}: {counts or 'no change in what is at risk, or when'}."


def series_name(series: SeriesPlan | StatusChange) -> str:
    return f"{series.host} {series.metric}"


def pool(series: SeriesPlan) -> str:
    if not series.members:
        return ""
    needs = f", needs {series.hosts_needed}" if series.hosts_needed else ""
    return f"pool of {len(series.members)}{needs}"


def use(series: SeriesPlan, value: float | None) -> str:
    return quantity(value, series.unit)


def size(series: SeriesPlan, value: float | None) -> str:
    if value is None:
        return "-"
    if series.size_unit == PERCENT and series.capacity:  # a multiple of a size that is not known
        return f"{value / series.capacity:.2f}x"
    return format_quantity(value, series.size_unit)


def chance(series: SeriesPlan) -> str:
    return probability(series.breach_probability)


def _amount_of(amount: float, unit: str | None, resource: str) -> str:
    said = quantity(amount, unit)
    return said if resource == "cpu_cores" and unit else f"{said} of {resource}"
