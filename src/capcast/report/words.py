"""A plan's names, sizes and dates as a person would say them, alike in every output."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, cached_property

from capcast.core.time.durations import format_duration
from capcast.core.units import CORES, PERCENT, base_of, format_quantity
from capcast.core.wording import and_more, counted
from capcast.planning.changes import Changes, StatusChange
from capcast.planning.clusters.results import ClusterPlan
from capcast.planning.plan import Plan
from capcast.planning.results import SeriesPlan
from capcast.planning.sizing.sizes import CONTAINER, vcpu_speed
from capcast.planning.sizing.terms import CPU_PERCENTILE
from capcast.report.text import full_date, money, probability, quantity

STATUS = {
    "over": "at the limit now",
    "at_risk": "at risk",
    "unknown": "unknown",
    "watch": "to watch",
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

_QUALIFIERS = (
    r"(?:[\W_]*+(?:used?|usage|util[a-z]*+|busy|pct|percent|cores?|[mg]hz|bytes|[kmgt]i?b))*+\W*"
)
_NAMES = {"CPU": "v?cpu", "memory": "mem|memory|ram", "disk": "disk"}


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
        spare = f" with {settings.spare} spare" if settings.spare else ""
        if settings.pool_by:  # each cluster's heading tells of its own spares
            parts.append(f"pooled by {settings.pool_by}{spare}")
        return ", ".join(parts)

    def headline(self) -> str:
        plan, counts = self.plan, self.plan.machine_counts
        if short := [each for each in plan.clusters if each.to_add]:
            hosts = counted(sum(each.to_add for each in short), "more host")
            who = f"{len(short):,} clusters need" if short[1:] else f"Cluster {short[0].name} needs"
            due, *later = sorted({a.by for each in short for a in each.additions if a.needed})
            when = "now" if self.is_due(due.replace(tzinfo=None)) else f"by {self.day(due)}"
            return f"{who} {hosts}{', the first' if later else ''} {when}"
        if counts["over"] > 1:
            more = f", and {counts['at_risk']:,} more may run out by {self.day(plan.end)}"
            now = f"{self.machines(counts['over'])} are at a limit now"
            return now + (more if counts["at_risk"] else "")
        if plan.at_risk:
            first = _most_urgent(plan)
            if first.status == "over":
                return f"{series_name(first)} is at its limit now"
            if first.run_out.likely:
                return f"{series_name(first)} is likely to run out around {self.likely(first)}"
            return f"{series_name(first)} may run out, as early as {self.early(first)}"
        if plan.counts["ok"] or plan.counts.get("watch"):
            which = "Nothing that can be judged" if plan.counts["unknown"] else "Nothing"
            return f"{which} is at risk of running out by {self.day(plan.end)}"
        return "Nothing can be judged yet" if counts["unknown"] else "No series has a limit yet"

    def machines(self, count: int) -> str:
        """`238 VMs`"""
        return counted(count, self._machine)

    def statuses(self) -> str:
        counts = self.plan.machine_counts.items()
        return ", ".join(f"{n:,} {STATUS[status]}" for status, n in counts if n)

    def watching(self) -> str:
        worst = self.plan.table.unique("host", keep="first", maintain_order=True)
        if not (hosts := worst.filter(status="watch")["host"].to_list()):
            return ""
        return (
            f"{self.machines(len(hosts))} to watch ({and_more(hosts, 3)}): only a change unlike "
            "any in the history would reach a limit. Add nothing, but keep that capacity."
        )

    def retiring(self) -> str:
        plan = self.plan
        freed = [_amount_of(t.capacity, t.unit, t.resource) for t in plan.unused_totals]
        machines = self.machines(len(plan.basis.unused))
        return f"Retiring the {machines} not in use would free {', '.join(freed)}." if freed else ""

    def in_vcpus(self, series: SeriesPlan) -> str:
        """` (9 vCPUs of 2.6 GHz)`, since nobody can configure a size in hertz."""
        speed = self._vcpu_speeds.get((series.host, series.metric))
        if not (speed and series.size):
            return ""
        count = series.size * base_of(series.size_unit)[1] / speed
        if abs(count - round(count)) > 1e-6:  # --size-step chose other steps
            return ""
        return f" ({counted(round(count), 'vCPU')} of {format_quantity(speed, 'Hz')})"

    def is_due(self, moment: datetime) -> bool:
        """On the first day of the plan, or at its first moment if it is a short one."""
        start = self.plan.start.replace(tzinfo=None)
        return (
            moment <= start if self._length <= timedelta(days=3) else moment.date() <= start.date()
        )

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

    def money(self, amount: float, *, monthly: bool = False) -> str:
        said = money(amount) + f" {self.plan.basis.settings.currency}".rstrip()
        return f"{said}/mo" if monthly else said

    def estimate(self, amount: float) -> str:
        """Without cents, unless it is small."""
        return self.money(round(amount) if amount >= 100 else amount)

    def sum_of(self, once: float | None, monthly: float | None) -> str:
        parts = [] if once is None else [self.money(once)]
        return " + ".join(parts if monthly is None else [*parts, self.money(monthly, monthly=True)])

    def cost(self, plan: Plan) -> str:
        """Of the plan's orders, or a scenario's."""
        return f"{self.estimate(plan.cost)} up to {full_date(plan.purchases.days[1])}"

    def saved(self) -> str:
        amounts = (self.plan.saved_monthly, "a month"), (self.plan.saved, "once")
        return " and ".join(
            f"{self.money(amount)} {period}" for amount, period in amounts if amount
        )

    def amounts(self, which: str) -> list[str]:
        """Each resource's `shortfall` or `surplus` over the fleet, the largest share first."""
        totals = [(getattr(total, which), total) for total in self.plan.totals]
        totals.sort(key=lambda pair: -pair[0] / pair[1].capacity)
        return [_amount_of(amount, t.unit, t.resource) for amount, t in totals if amount]

    def change(self, change: StatusChange) -> str:
        before, after = self.day(change.before), self.day(change.after)
        date = "likely" if change.date == "likely" else "as early as"
        was = (
            f"was {status_then(change.status_before)}"
            if change.status_before
            else "new in this plan"
        )
        if change.kind == "lost" or change.status == "watch":
            return f"{was}, now {STATUS[change.status] if change.status else 'not in the plan'}"
        if change.kind in ("sooner", "later") and change.status_before != "over":
            if change.days is None:
                return f"now likely, on {after}" if change.after else f"no longer likely {before}"
            days = abs(change.days)
            moved = counted(round(days), "day") if days >= 1 else counted(round(24 * days), "hour")
            return f"{date} {after}, not {before}: {moved} {change.kind}"
        return f"{date} {after}; {was}" if change.status == "at_risk" and change.after else was

    @cached_property
    def _machine(self) -> str:
        """Only a hypervisor measures CPU in hertz."""
        table = self.plan.table
        if table["members"].is_not_null().all():
            return "pool"
        if CONTAINER in table.columns and not table[CONTAINER].has_nulls():
            return "container"
        return "VM" if any(base_of(u)[0] == "Hz" for u in table["unit"].unique()) else "machine"

    @cached_property
    def _vcpu_speeds(self) -> dict[tuple[str, str], float]:
        table = self.plan.table
        hertz = [unit for unit in table["size_unit"].unique() if base_of(unit)[0] == "Hz"]
        rows = table.filter(table["size_unit"].is_in(hertz))
        speeds = rows.select("host", "metric", vcpu_speed(rows).alias("speed")).iter_rows()
        return {(host, metric): speed for host, metric, speed in speeds}

    @cached_property
    def _length(self) -> timedelta:
        return self.plan.end - self.plan.start


def _most_urgent(plan: Plan) -> SeriesPlan:
    return next(a.series[0] for a in plan.actions.first(len(plan.clusters) + 1) if a.series)


def run_out(cluster: ClusterPlan, day: Callable[[date | None], str]) -> str:
    """What follows `Its hosts`, for a cluster that needs more."""
    early, likely = day(cluster.run_out.early), day(cluster.run_out.likely)
    if not cluster.run_out.likely:
        return f"may run out on {early}"
    if early == likely:
        return f"are likely to run out on {likely}"
    return f"may run out on {early}, and likely on {likely}"


def status_then(status: str) -> str:
    return STATUS[status].removesuffix(" now")


def plan_summary(plan: Plan) -> str:
    say = PlanWords(plan)
    line = f"{say.machines(plan.series.machines)}: {say.statuses()}."
    if short := [f"{each.to_add:,} to {each.name}" for each in plan.clusters if each.to_add]:
        line += f" Hosts to add: {and_more(short, 3)}."
    if not plan.at_risk:
        return line
    first = _most_urgent(plan)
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


@cache
def resource_name(metric: str) -> str:
    """`mem_mb` as memory, and `disk:/data` as disk /data. An unusual name stays as it is."""
    if (allocated := metric.removesuffix(" allocated")) != metric:
        return f"{resource_name(allocated)} allocated"
    head, _, part = metric.partition(":")
    for name, spellings in _NAMES.items():
        if re.fullmatch(f"(?:{spellings}){_QUALIFIERS}", head, re.I):
            return f"{name} {part}".rstrip()
    return metric


def series_name(series: SeriesPlan | StatusChange) -> str:
    return f"{series.host} {resource_name(series.metric)}"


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
    return said if unit == CORES else f"{said} of {resource_name(resource)}"
