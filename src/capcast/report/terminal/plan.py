"""A plan for the terminal: the most urgent first, and a summary last."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rich.console import ConsoleOptions
from rich.text import Text

from capcast.planning.changes import Change, Changes
from capcast.planning.plan import Plan
from capcast.planning.purchasing.orders import Order, Saving
from capcast.planning.results import SeriesPlan, SeriesPlans
from capcast.report.terminal.columns import Row, joined, paragraph, section
from capcast.report.text import clauses
from capcast.report.words import (
    CHANGE,
    PlanWords,
    chance,
    changes_summary,
    changes_title,
    plan_summary,
    pool,
    series_name,
    size,
    use,
)

Item = TypeVar("Item")

_MOST_URGENT, _MOST_OTHERS = 15, 5
_STYLES = {"over": "bold red", "at_risk": "yellow"}


def render(
    plan: Plan, screen: ConsoleOptions, *, every: bool = False, changes: Changes | None = None
) -> Text:
    bars = "_.-=+*#@" if screen.ascii_only else "▁▂▃▄▅▆▇█"
    page = _Page(plan, PlanWords(plan), screen.max_width, bars, every)
    return joined(page.blocks(changes))


@dataclass(frozen=True)
class _Page:
    plan: Plan
    say: PlanWords
    width: int
    bars: str
    every: bool

    def blocks(self, changes: Changes | None) -> Iterator[Iterator[Text]]:
        plan = self.plan
        yield paragraph(self.say.title(), self.width, style="bold")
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
        if changes is not None:
            yield self._changes(changes)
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

    def _changes(self, changes: Changes) -> Iterator[Text]:
        def row(change: Change) -> Row:
            return Row(series_name(change), (CHANGE[change.kind],), self.say.change(change))

        heading = Row(changes_title(changes), ("",))
        yield from self._listing(heading, changes.having(), row, _MOST_URGENT)
        yield from paragraph(changes_summary(changes), self.width)

    def _closing(self) -> Iterator[Text]:
        plan, money = self.plan, self.say.money
        for verb, which, priced, cost in (
            ("Add", "shortfall", plan.orders, f"Orders cost {money(plan.cost)}."),
            ("Give back", "surplus", plan.savings, f"That saves {money(plan.saved)}."),
        ):
            if parts := self.say.amounts(which):
                line = f"{verb} in all: {', '.join(parts)}. {cost if priced else ''}"
                yield from paragraph(line, self.width)
        yield from paragraph(plan_summary(plan), self.width, style="bold")

    def _scenario(self, name: str, scenario: Plan) -> Iterator[Text]:
        def beside_baseline(series: SeriesPlan) -> Row:
            usual = self.plan[series.host, series.metric]
            cells = (
                chance(usual),
                chance(series),
                self.say.likely(series),
                size(series, series.capacity),
                size(series, series.size),
            )
            remark = clauses(pool(series), series.reason)
            return Row(series_name(series), cells, remark, _STYLES.get(series.status, ""))

        changed = scenario.changed.table
        limited = SeriesPlans(changed.filter(changed["status"] != "no_limit")) or scenario.changed
        named = f" {name}" * ("=" not in name)
        yield from paragraph(
            f"Scenario{named}: {'; '.join(scenario.changes)}", self.width, style="bold"
        )
        heading = Row("", ("baseline", "chance", "likely", "has", "needs"))
        yield from self._listing(heading, limited, beside_baseline, 2 * _MOST_OTHERS)
        if scenario.orders != self.plan.orders:
            costs = self.say.money(scenario.cost), self.say.money(self.plan.cost)
            yield Text("Orders then cost {}, not {}.".format(*costs))

    def _urgent(self, series: SeriesPlan) -> Row:
        cells = (
            self._sparkline(series),
            _fullness(series),
            chance(series),
            self.say.likely(series),
            size(series, series.size),
        )
        remark = clauses(self.say.range(series), pool(series), series.reason)
        return Row(series_name(series), cells, remark, _STYLES[series.status])

    def _roomy(self, series: SeriesPlan) -> Row:
        sizes = (size(series, n) for n in (series.capacity, series.size, series.surplus))
        cells = (self._sparkline(series), use(series, series.demand), *sizes)
        return Row(series_name(series), cells, pool(series))

    def _fine(self, series: SeriesPlan) -> Row:
        figures = (_fullness(series), chance(series), use(series, series.demand))
        return Row(
            series_name(series),
            (self._sparkline(series), *figures),
            clauses(pool(series), series.reason),
        )

    def _unlimited(self, series: SeriesPlan) -> Row:
        figures = (use(series, series.recent_peak), use(series, series.demand))
        return Row(
            series_name(series),
            (self._sparkline(series), *figures),
            clauses(pool(series), series.reason),
        )

    def _order(self, order: Order) -> Row:
        by = self.say.day(order.order_by)
        dates = (f"LATE: {by}" if order.late else by, self.say.day(order.needed_by))
        cells = (f"{order.count:,}", self.say.money(order.cost), *dates)
        return Row(f"{order.item} for {order.host}", cells, style=_STYLES["over"] * order.late)

    def _saving(self, saving: Saving) -> Row:
        cells = (f"{saving.count:,}", self.say.money(saving.amount))
        return Row(f"{saving.item} from {saving.host}", cells)

    def _sparkline(self, series: SeriesPlan) -> str:
        """Scaled to at least half its height, so that noise stays flat."""
        top = max(series.outline)
        span = max(top - min(series.outline), abs(top) / 2) or 1
        last = len(self.bars) - 1
        heights = (1 - (top - peak) / span if any(series.outline) else 0 for peak in series.outline)
        return "".join(self.bars[round(last * height)] for height in heights)


def _untold(series: SeriesPlan) -> Row:
    return Row(series_name(series), remark=series.reason)


def _fullness(series: SeriesPlan) -> str:
    """`855/1,000 GiB`: the unit is said once where both have the same."""
    peak, limit = use(series, series.recent_peak), use(series, series.limit)
    return f"{peak.removesuffix(limit.lstrip('0123456789.,'))}/{limit}"
