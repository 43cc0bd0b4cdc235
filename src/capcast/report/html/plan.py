"""The pages of a plan, and of a plan of commitments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from capcast.core.history import KEY
from capcast.evaluation.advice import ENOUGH_CASES
from capcast.planning.plan import Plan
from capcast.planning.results import SeriesPlan, SeriesPlans
from capcast.report import words
from capcast.report.actions import FIRST_ACTIONS, ActionText, is_priced
from capcast.report.blocks import Blocks, Listing, Part, Row, is_empty
from capcast.report.data import CommitmentReport, PlanReport
from capcast.report.figures.panel import SCENARIO_COLOURS, Panel, coloured
from capcast.report.figures.purchases import budget_panel, cluster_panel, commitment_panel
from capcast.report.figures.series import chart_panel
from capcast.report.html.fleet import action_listing, fleet_listing
from capcast.report.html.page import Page
from capcast.report.html.timeline import RunOutTimeline
from capcast.report.review import review_blocks
from capcast.report.size_parts import size_parts
from capcast.report.terminal import clusters, commitments
from capcast.report.terminal.plan import PlanText
from capcast.report.terminal.rightsizing import rightsizing_blocks
from capcast.report.text import quantity
from capcast.report.track_record import advice_blocks

_MOST_COMPARED, _MOST_ROWS, _MOST_CLUSTERS = 100, 200, 20
_CHARTS_OF_REVIEW = _CHARTS_OF_CALM = 2
_HINT = "the JSON lists them"


@dataclass(frozen=True)
class PageSection:
    name: str  # its anchor
    title: str
    blocks: Sequence[Part | list[Part]]
    figures: Sequence[tuple[str, str]] = ()  # each with its title


def plan_page(report: PlanReport) -> Page:
    plan, say, review = report.plan, words.PlanWords(report.plan), report.review
    rows = {key: row for row, key in enumerate(plan.table.select(KEY).iter_rows())}
    panels = {str(rows[c.series.host, c.series.metric]): chart_panel(c) for c in report.charts}
    actions, text = plan.actions.first(FIRST_ACTIONS), PlanText(say, _MOST_ROWS, _HINT)

    def drawn(keys: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        found = ((key, str(rows.get(key))) for key in keys)
        return [(f"{h} {words.resource_name(m)}", name) for (h, m), name in found if name in panels]

    evidence = [(action.host, action.series[0].metric) for action in actions if action.series]
    colours = coloured(plan.scenarios, SCENARIO_COLOURS)
    record = report.proof and report.proof.record
    context = {
        "plan": plan,
        "say": say,
        "words": words,
        "rows": rows,
        "actions": [(action, ActionText.of(action, say)) for action in actions],
        "size_parts": size_parts,
        "is_priced": is_priced(plan),
        "timeline": RunOutTimeline(say),
        "evidence": drawn(evidence or [*rows][:_CHARTS_OF_CALM]),
        "changes": report.changes,
        "review": review and [*review_blocks(review, _MOST_ROWS, _HINT)],
        "reviewed": review and drawn(review.worth_drawing.rows()[:_CHARTS_OF_REVIEW]),
        "sections": _sections(plan, text, colours, panels),
        "compared": _compared(plan),
        "colours": colours,
        "scenario_blocks": {name: _under(each, text) for name, each in plan.scenarios.items()},
        "advice": [*advice_blocks(record)] if record and not record.too_short else [],
        "enough_cases": ENOUGH_CASES,
        "undrawn_at_risk": sum(str(row) not in panels for row in range(len(plan.at_risk))),
    }
    listings = {"listing": fleet_listing(say, panels), "actions-listed": action_listing(say, rows)}
    return Page("plan.html", context, panels, listings)


def commitments_page(report: CommitmentReport) -> Page:
    plan = report.plan
    panels = {f"series-{n}": commitment_panel(plan, c) for n, c in enumerate(report.charts)}
    context = {
        "plan": plan,
        "answered": [each for each in plan.series if each.reason is None],
        "parts": [*commitments.blocks(plan, every=True)][1:],  # the first is the page's lead
        "figures": [(panel.title, name) for name, panel in panels.items()],
    }
    return Page("commitments.html", context, panels)


def _sections(
    plan: Plan, text: PlanText, colours: Mapping[str, str], panels: dict[str, Panel]
) -> dict[str, list[PageSection]]:
    """Those that have something to say. Their charts are added to `panels`."""

    def drawn(kind: str, charts: Iterable[Panel]) -> list[tuple[str, str]]:
        named = {f"{kind}-{number}": panel for number, panel in enumerate(charts)}
        panels.update(named)
        return [(panel.title, name) for name, panel in named.items()]

    by_month = [cluster for cluster in plan.clusters if cluster.months][:_MOST_CLUSTERS]
    hosts = drawn("cluster", (cluster_panel(c, plan.scenarios, colours) for c in by_month))
    budget = text.money.budget(plan)
    spending = drawn("budget", [budget_panel(plan, colours)] if budget.rows[1:] else [])
    containers = rightsizing_blocks(plan.rightsizing, _MOST_ROWS, _HINT)
    leading = [
        PageSection("clusters", "Clusters", [*clusters.blocks(plan.clusters, False, _HINT)], hosts),
        PageSection("budget", "Budget", [budget], spending),
        PageSection("orders", "Orders", [text.orders(plan)]),
        PageSection("containers", "Containers", [*containers]),
    ]
    closing = [
        PageSection("machines", "Machines", [*text.money.machines()]),
        PageSection("totals", "Totals", [_totals(plan)]),
        PageSection("unknown", "Unknown", [text.unknown()]),
    ]
    return {
        place: [each for each in sections if not is_empty(each.blocks)]
        for place, sections in (("leading", leading), ("closing", closing))
    }


def _under(scenario: Plan, text: PlanText) -> Blocks:
    """A scenario's hosts and budget, and those of its orders that the baseline lacks."""
    hosts = clusters.scenario_blocks(text.say.plan.clusters, scenario.clusters, False, _HINT)
    parts: Blocks = [*hosts, text.money.budget(scenario), text.other_orders(scenario)]
    return [] if is_empty(parts) else parts


def _totals(plan: Plan) -> Listing:
    rows = [
        Row(
            words.resource_name(total.resource),
            [
                quantity(n or None, total.unit)
                for n in (total.capacity, total.shortfall, total.surplus)
            ],
        )
        for total in plan.totals
    ]
    return Listing(Row("Resource", ("has", "to add", "to give back")), rows)


def _compared(plan: Plan) -> list[Sequence[SeriesPlan]]:
    """Each series with a limit that a scenario bears on: in the baseline, then in each scenario."""
    if not plan.scenarios:
        return []
    changed = pl.concat(
        (each.differences(plan) for each in plan.scenarios.values()), how="diagonal_relaxed"
    )
    chance = pl.col("breach_probability")
    keys = (
        changed.drop_nulls("limit")
        .sort("same_alarm", "same_shortfall", -chance, nulls_last=True, maintain_order=True)
        .select(KEY)
        .unique(maintain_order=True)
        .head(_MOST_COMPARED)
    )
    sides = (
        keys.join(each.outcomes, KEY, maintain_order="left")
        for each in (plan, *plan.scenarios.values())
    )
    return list(zip(*map(SeriesPlans, sides), strict=True))
