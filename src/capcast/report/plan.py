"""A plan for the terminal: the most urgent first, and a summary last."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TypeVar

from rich.console import ConsoleOptions
from rich.text import Text

from capcast.durations import format_duration
from capcast.planning.orders import Order, Saving
from capcast.planning.plan import Plan
from capcast.planning.results import SeriesPlan, SeriesPlans
from capcast.planning.terms import CPU_PERCENTILE
from capcast.report.columns import Row, paragraph, section
from capcast.units import PERCENT, format_quantity

Item = TypeVar("Item")

_MOST_URGENT, _MOST_OTHERS = 15, 5
_STYLES = {"over": "bold red", "at_risk": "yellow"}
_COUNTED = {
    "over": "at the limit now",
    "at_risk": "at risk",
    "unknown": "unknown",
    "ok": "fine",
    "no_limit": "without a limit",
}


def render(plan: Plan, screen: ConsoleOptions, *, every: bool = False) -> Text:
    bars = "_.-=+*#@" if screen.ascii_only else "▁▂▃▄▅▆▇█"
    blocks = (list(block) for block in _Page(plan, screen.max_width, bars, every).blocks())
    return Text("\n\n").join(Text("\n").join(lines) for lines in blocks if lines)


def summary(plan: Plan) -> str:
    counts = ", ".join(f"{n:,} {_COUNTED[status]}" for status, n in plan.counts.items() if n)
    line = f"{len(plan.series):,} series: {counts}."
    if not plan.at_risk:
        return line
    first = plan.at_risk[0]
    when = "at its limit now"
    if first.status == "at_risk" and (day := first.run_out.likely or first.run_out.early):
        when = f"{'likely' if first.run_out.likely else 'possibly'} out on {_full_date(day)}"
    return f"{line} Most urgent: {_name(first)}, {when}."


@dataclass(frozen=True)
class _Page:
    plan: Plan
    width: int
    bars: str
    every: bool

    def blocks(self) -> Iterator[Iterator[Text]]:
        plan = self.plan
        yield paragraph(self._title(), self.width, style="bold")
        urgent = Row("Running out", ("history", "peak/limit", "chance", "likely", "needs"))
        yield self._listing(urgent, plan.at_risk, self._urgent, _MOST_URGENT)
        orders = Row("To order", ("count", "cost", "order by", "needed by"))
        yield self._listing(orders, plan.orders, self._order, _MOST_URGENT)
        for name, scenario in plan.scenarios.items():
            yield self._scenario(name, scenario)
        yield self._listing(Row("Cannot tell"), plan.having("unknown"), _untold)
        roomy = Row("Room to give back", ("history", "demand", "has", "needs", "spare"))
        yield self._listing(roomy, plan.oversized, self._roomy)
        yield self._listing(Row("To save", ("count", "saves")), plan.savings, self._saving)
        yield from self._calm()
        yield self._closing()

    def _calm(self) -> Iterator[Iterator[Text]]:
        """What needs no action, where there is little else to show."""
        plan = self.plan
        is_small = len(plan.series) <= _MOST_URGENT
        if self.every or is_small:
            fine = [each for each in plan.having("ok") if each.surplus is None]
            heading = Row("Fine", ("history", "peak/limit", "chance", "demand"))
            yield self._listing(heading, fine, self._fine, _MOST_URGENT)
        if self.every or is_small or plan.counts["no_limit"] > len(plan.series) / 2:
            heading = Row("No limit (see --limit)", ("history", "peak", "demand"))
            yield self._listing(heading, plan.having("no_limit"), self._unlimited, _MOST_URGENT)

    def _listing(
        self,
        heading: Row,
        items: Sequence[Item],
        row: Callable[[Item], Row],
        most: int = _MOST_OTHERS,
    ) -> Iterator[Text]:
        shown = items if self.every or len(items) <= most + 1 else items[:most]
        if shown:
            yield from section(heading, [row(item) for item in shown], self.width)
        if more := len(items) - len(shown):
            yield Text(f"and {more:,} more; --all lists them", "dim")

    def _title(self) -> str:
        plan, settings = self.plan, self.plan.basis.settings
        length = format_duration(plan.basis.horizon.length)
        title = f"{_full_date(plan.start)} to {_full_date(plan.end)} ({length})"
        title += f", at a risk of {100 * settings.risk:g}%"
        title += f", within {100 * settings.target:g}% of each limit" * (settings.target < 1)
        if settings.percentile not in (None, 100):
            title += f", for percentile {settings.percentile:g}"
        elif not settings.percentile and CPU_PERCENTILE in plan.table["percentile"]:
            title += f", for peaks (CPU: P{CPU_PERCENTILE:g})"
        title += f", pooled by {plan.basis.pool_by}" * bool(plan.basis.pool_by)
        return title + f" with {plan.basis.spare} spare" * bool(plan.basis.spare)

    def _closing(self) -> Iterator[Text]:
        plan, totals = self.plan, self.plan.totals
        for verb, amounts, money in (
            ("Add", [(t.shortfall, t) for t in totals], f"Orders cost {self._money(plan.cost)}."),
            (
                "Give back",
                [(t.surplus, t) for t in totals],
                f"That saves {self._money(plan.saved)}.",
            ),
        ):
            parts = [_amount_of(amount, t.unit, t.resource) for amount, t in amounts if amount]
            priced = plan.orders if verb == "Add" else plan.savings
            if parts:
                line = f"{verb} in all: {', '.join(parts)}. {money if priced else ''}"
                yield from paragraph(line, self.width)
        yield from paragraph(summary(plan), self.width, style="bold")

    def _scenario(self, name: str, scenario: Plan) -> Iterator[Text]:
        def beside_baseline(series: SeriesPlan) -> Row:
            usual = self.plan[series.host, series.metric]
            cells = (
                _chance(usual),
                _chance(series),
                self._likely(series),
                _size(series, series.capacity),
                _size(series, series.size),
            )
            remark = _hosts(series) + series.reason
            return Row(_name(series), cells, remark, _STYLES.get(series.status, ""))

        changed = scenario.changed.table
        limited = SeriesPlans(changed.filter(changed["status"] != "no_limit")) or scenario.changed
        named = f" {name}" * ("=" not in name)
        yield from paragraph(
            f"Scenario{named}: {'; '.join(scenario.changes)}", self.width, style="bold"
        )
        heading = Row("", ("baseline", "chance", "likely", "has", "needs"))
        yield from self._listing(heading, limited, beside_baseline, 2 * _MOST_OTHERS)
        if scenario.orders != self.plan.orders:
            costs = self._money(scenario.cost), self._money(self.plan.cost)
            yield Text("Orders then cost {}, not {}.".format(*costs))

    def _urgent(self, series: SeriesPlan) -> Row:
        cells = (
            self._sparkline(series),
            _fullness(series),
            _chance(series),
            self._likely(series),
            _size(series, series.size),
        )
        remark = f"{self._range(series)}{_hosts(series)}{series.reason}"
        return Row(_name(series), cells, remark, _STYLES[series.status])

    def _roomy(self, series: SeriesPlan) -> Row:
        sizes = (_size(series, n) for n in (series.capacity, series.size, series.surplus))
        cells = (self._sparkline(series), _use(series, series.demand), *sizes)
        return Row(_name(series), cells, _hosts(series).rstrip("; "))

    def _fine(self, series: SeriesPlan) -> Row:
        figures = (_fullness(series), _chance(series), _use(series, series.demand))
        return Row(
            _name(series), (self._sparkline(series), *figures), _hosts(series) + series.reason
        )

    def _unlimited(self, series: SeriesPlan) -> Row:
        figures = (_use(series, series.recent_peak), _use(series, series.demand))
        return Row(
            _name(series), (self._sparkline(series), *figures), _hosts(series) + series.reason
        )

    def _order(self, order: Order) -> Row:
        by = self._day(order.order_by)
        dates = (f"LATE: {by}" if order.late else by, self._day(order.needed_by))
        cells = (f"{order.count:,}", self._money(order.cost), *dates)
        return Row(f"{order.item} for {order.host}", cells, style=_STYLES["over"] * order.late)

    def _saving(self, saving: Saving) -> Row:
        cells = (f"{saving.count:,}", self._money(saving.amount))
        return Row(f"{saving.item} from {saving.host}", cells)

    def _sparkline(self, series: SeriesPlan) -> str:
        """Scaled to at least half its height, so that noise stays flat."""
        top = max(series.outline)
        span = max(top - min(series.outline), abs(top) / 2) or 1
        last = len(self.bars) - 1
        heights = (1 - (top - peak) / span if any(series.outline) else 0 for peak in series.outline)
        return "".join(self.bars[round(last * height)] for height in heights)

    def _likely(self, series: SeriesPlan) -> str:
        if series.status == "over":
            return "now"
        return self._day(series.run_out.likely) if series.run_out.likely else "-"

    def _range(self, series: SeriesPlan) -> str:
        early, late = series.run_out.early, series.run_out.late
        if series.status == "over" or early is None:
            return ""
        if late is None:
            return f"as early as {self._day(early)}; "
        first, last = self._day(early), self._day(late)
        return f"between {first} and {last}; " * (first != last)

    def _day(self, day: date) -> str:
        """With the time where the horizon is short, and the year where it is long."""
        length = self.plan.end - self.plan.start
        if length <= timedelta(days=3) and isinstance(day, datetime):
            return f"{day:%a %H:%M}"
        return _full_date(day) if length > timedelta(days=300) else f"{day.day} {day:%b}"

    def _money(self, amount: float) -> str:
        return f"{amount:,.2f}".removesuffix(".00") + f" {self.plan.basis.currency}".rstrip()


def _untold(series: SeriesPlan) -> Row:
    return Row(_name(series), remark=series.reason)


def _name(series: SeriesPlan) -> str:
    return f"{series.host} {series.metric}"


def _hosts(series: SeriesPlan) -> str:
    if not series.members:
        return ""
    needs = f", needs {series.hosts_needed}" if series.hosts_needed else ""
    return f"pool of {len(series.members)}{needs}; "


def _full_date(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _use(series: SeriesPlan, value: float | None) -> str:
    return "-" if value is None else format_quantity(value, series.unit)


def _fullness(series: SeriesPlan) -> str:
    """`855/1,000 GiB`: the unit is said once where both have the same."""
    peak, limit = _use(series, series.recent_peak), _use(series, series.limit)
    return f"{peak.removesuffix(limit.lstrip('0123456789.,'))}/{limit}"


def _size(series: SeriesPlan, value: float | None) -> str:
    if value is None:
        return "-"
    if series.size_unit == PERCENT and series.capacity:  # a multiple of a size that is not known
        return f"{value / series.capacity:.2f}x"
    return format_quantity(value, series.size_unit).replace("1 cores", "1 core", value == 1)


def _amount_of(amount: float, unit: str | None, resource: str) -> str:
    quantity = format_quantity(amount, unit)
    return quantity if resource == "cpu_cores" and unit else f"{quantity} of {resource}"


def _chance(series: SeriesPlan) -> str:
    chance = series.breach_probability
    if chance is None:
        return "-"
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
