"""A plan for the terminal or a ticket: the most urgent first, and a summary last."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.console import ConsoleOptions
from rich.text import Text

from capcast.planning.actions import Action
from capcast.planning.changes import StatusChange
from capcast.planning.plan import Plan
from capcast.planning.purchasing.orders import Order, Saving
from capcast.planning.results import SeriesPlan, SeriesPlans
from capcast.report import words
from capcast.report.actions import FIRST_ACTIONS, ActionText, is_priced
from capcast.report.blocks import Blocks, Listing, Paragraph, Part, Row, left_out, listing
from capcast.report.data import PlanReport
from capcast.report.money import MoneyText
from capcast.report.terminal import clusters
from capcast.report.terminal.layout import laid_out
from capcast.report.terminal.rightsizing import rightsizing_blocks
from capcast.report.text import clauses, opening, without_unit_of
from capcast.report.words import PlanWords, chance, pool, series_name, size, use
lazy from capcast.report.review import review_blocks

_MOST_URGENT, _MOST_OTHERS = 15, 5
_STYLES = {"over": "bold red", "at_risk": "yellow"}
_BARS, _ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-=+*#@"


def render(report: PlanReport, screen: ConsoleOptions, *, every: bool = False) -> Text:
    bars = _ASCII_BARS if screen.ascii_only else _BARS
    text = PlanText(PlanWords(report.plan), sys.maxsize if every else 0, bars=bars)
    return laid_out(text.blocks(report, every=every), screen.max_width)


@dataclass(frozen=True)
class PlanText:
    say: PlanWords
    rows: int  # the fewest that each table has room for
    hint: str = "--all lists them"
    bars: str = _BARS

    def blocks(self, report: PlanReport, *, every: bool = False) -> Blocks:
        plan, changes = self.say.plan, report.changes
        yield Paragraph(self.say.title(), "bold")
        yield self._actions()
        yield from clusters.blocks(plan.clusters, every, self.hint)
        yield Paragraph(
            clusters.BESIDE_PLACE if plan.basis.settings.hosts is not None else "", "dim"
        )
        yield self.orders(plan)
        yield self.money.budget(plan)
        for name, scenario in plan.scenarios.items():
            hosts = clusters.scenario_blocks(plan.clusters, scenario.clusters, every, self.hint)
            yield self._scenario(name, scenario)
            yield from hosts
            if (scenario.orders, scenario.budget) != (plan.orders, plan.budget):
                yield self.other_orders(scenario)
                yield self.money.budget(scenario)
        yield from rightsizing_blocks(plan.rightsizing, max(_MOST_URGENT, self.rows), self.hint)
        yield Paragraph(self.say.watching())
        yield from self.money.machines()
        yield self.unknown()
        if every:
            yield from self._every_series()
        is_small = every or len(plan.series) <= _MOST_URGENT
        if is_small or plan.counts["no_limit"] > len(plan.series) / 2:
            yield from self._calm(with_fine=is_small)
        if report.review:
            yield from review_blocks(report.review, max(self.rows, _MOST_OTHERS), self.hint)
        if changes is not None:
            heading = Row(words.changes_title(changes), ("",))
            changed = self._listing(heading, changes.having(), self._change)
            yield [changed, Paragraph(words.changes_summary(changes))]
        yield self._closing()

    @property
    def money(self) -> MoneyText:
        return MoneyText(self.say, max(self.rows, _MOST_OTHERS), self.hint)

    def orders(self, plan: Plan) -> Listing:
        heading = Row("To order", ("count", "cost", "order by", "needed by"))
        return self._listing(heading, plan.orders, self._order)

    def other_orders(self, scenario: Plan) -> Listing:
        usual = set(self.say.plan.orders)
        own = [order for order in scenario.orders if order not in usual]
        heading = Row("Orders that then differ", ("count", "cost", "order by", "needed by"))
        return self._listing(heading, own, self._order)

    def unknown(self) -> Listing:
        return self._listing(
            Row("Cannot tell"), self.say.plan.having("unknown"), _untold, _MOST_OTHERS
        )

    def _actions(self) -> Listing:
        plan = self.say.plan
        heading = Row(
            "What to do", ("history", "by", "cost") if is_priced(plan) else ("history", "by")
        )

        def row(action: Action) -> Row:
            text = ActionText.of(action, self.say)
            history = self._sparkline(action.series[0]) if action.series else ""
            cells = (history, text.by, text.cost)[: len(heading.cells)]
            name, style = f"{action.rank}. {action.host}", _STYLES.get(text.status, "")
            return Row(
                name,
                cells,
                clauses(text.evidence, text.why, by=" "),
                style,
                advice=f"{opening(text.what)}.",
            )

        rows = [*map(row, plan.actions.first(max(self.rows, FIRST_ACTIONS)))]
        return Listing(heading, rows, left_out(len(plan.actions) - len(rows), self.hint))

    def _every_series(self) -> Blocks:
        plan = self.say.plan
        urgent = Row("Running out", ("history", "peak/limit", "chance", "likely", "needs"))
        yield self._listing(urgent, plan.at_risk, self._urgent)
        roomy = Row("Room to give back", ("history", "demand", "has", "needs", "spare"))
        yield self._listing(roomy, plan.oversized, self._roomy)
        yield self._listing(Row("To save", ("count", "saves")), plan.savings, self._saving)

    def _calm(self, with_fine: bool) -> Blocks:
        plan = self.say.plan
        if with_fine:
            calm = plan.advice.filter(plan.advice["surplus"].is_null())
            for title, status in ("To watch", "watch"), ("Fine", "ok"):
                heading = Row(title, ("history", "peak/limit", "chance", "demand"))
                yield self._listing(heading, SeriesPlans(calm.filter(status=status)), self._fine)
        heading = Row("No limit (see --limit)", ("history", "peak", "demand"))
        yield self._listing(heading, plan.having("no_limit"), self._unlimited)

    def _listing[Item](
        self,
        heading: Row,
        items: Sequence[Item],
        row: Callable[[Item], Row],
        most: int = _MOST_URGENT,
    ) -> Listing:
        """A last row takes no more room than saying that it was left out."""
        most = max(most, self.rows)
        return listing(heading, items, row, most if len(items) > most + 1 else None, self.hint)

    def _closing(self) -> list[Part]:
        say, plan = self.say, self.say.plan
        added, freed = (", ".join(say.amounts(which)) for which in ("shortfall", "surplus"))
        lines = [
            added and f"Add in all: {added}.",
            f"Orders cost {say.cost(plan)}." if plan.orders else "",
            freed and f"Give back in all: {freed}.",
            f"That saves {say.saved()}." if plan.savings else "",
        ]
        return [*map(Paragraph, lines), Paragraph(words.plan_summary(plan), "bold")]

    def _scenario(self, name: str, scenario: Plan) -> list[Part]:
        plan = self.say.plan

        def beside_baseline(series: SeriesPlan) -> Row:
            chances = chance(plan[series.host, series.metric]), chance(series)
            sizes = size(series, series.capacity), size(series, series.size)
            lead = "to watch" if series.status == "watch" else ""
            return _row(series, *chances, self.say.likely(series), *sizes, lead=lead)

        changed = scenario.differences(plan)
        limited = (
            SeriesPlans(changed.filter(~changed["status"].is_in(["no_limit", "unknown"])))
            or scenario.changed
        )
        title = (
            "Scenario"
            if "=" in name or name.startswith(("add ", "retire "))
            else f"Scenario {name}"
        )
        heading = Row("", ("baseline", "chance", "likely", "has", "needs"))
        return [
            Paragraph(f"{title}: {'; '.join(scenario.changes)}", "bold"),
            self._listing(heading, limited, beside_baseline, 2 * _MOST_OTHERS),
        ]

    def _urgent(self, series: SeriesPlan) -> Row:
        cells = _fullness(series), chance(series), self.say.likely(series)
        needs, dates = size(series, series.size), self.say.range(series)
        return _row(series, self._sparkline(series), *cells, needs, lead=dates)

    def _roomy(self, series: SeriesPlan) -> Row:
        sizes = (size(series, n) for n in (series.capacity, series.size, series.surplus))
        cells = (self._sparkline(series), use(series, series.demand), *sizes)
        return Row(series_name(series), cells, pool(series))

    def _fine(self, series: SeriesPlan) -> Row:
        figures = _fullness(series), chance(series), use(series, series.demand)
        return _row(series, self._sparkline(series), *figures)

    def _unlimited(self, series: SeriesPlan) -> Row:
        figures = use(series, series.recent_peak), use(series, series.demand)
        return _row(series, self._sparkline(series), *figures)

    def _change(self, change: StatusChange) -> Row:
        return Row(series_name(change), (words.CHANGE[change.kind],), self.say.change(change))

    def _order(self, order: Order) -> Row:
        by, style = self.say.day(order.order_by), _STYLES["over"] if order.late else ""
        dates = (f"LATE: {by}" if order.late else by, self.say.day(order.needed_by))
        cells = (f"{order.count:,}", self.say.money(order.cost, monthly=order.monthly), *dates)
        return Row(
            f"{order.item} for {order.host}",
            cells,
            style=style,
            series=(order.host, order.metric),
            due=None if order.late else order.order_by,
        )

    def _saving(self, saving: Saving) -> Row:
        cells = (f"{saving.count:,}", self.say.money(saving.amount, monthly=saving.monthly))
        return Row(f"{saving.item} from {saving.host}", cells)

    def _sparkline(self, series: SeriesPlan) -> str:
        """Scaled to at least half its height, so that noise stays flat."""
        top = max(series.outline)
        span = max(top - min(series.outline), abs(top) / 2) or 1
        last = len(self.bars) - 1
        heights = (1 - (top - peak) / span if any(series.outline) else 0 for peak in series.outline)
        return "".join(self.bars[round(last * height)] for height in heights)


def _row(series: SeriesPlan, *cells: str, lead: str = "") -> Row:
    remark = clauses(lead, pool(series), series.reason)
    return Row(series_name(series), cells, remark, _STYLES.get(series.status, ""))


def _untold(series: SeriesPlan) -> Row:
    return Row(series_name(series), remark=series.reason, series=(series.host, series.metric))


def _fullness(series: SeriesPlan) -> str:
    peak, limit = use(series, series.recent_peak), use(series, series.limit)
    return f"{without_unit_of(peak, limit)}/{limit}"
