"""A plan's page."""

from collections.abc import Sequence

import polars as pl

from capcast.core.history import KEY
from capcast.planning.plan import Plan
from capcast.planning.results import SeriesPlan, SeriesPlans
from capcast.report import words
from capcast.report.data import PlanReport
from capcast.report.figures.series import chart_panel
from capcast.report.html.fleet import fleet_listing
from capcast.report.html.page import Page
from capcast.report.html.timeline import RunOutTimeline

_MOST_COMPARED = 100


def plan_page(report: PlanReport) -> Page:
    plan, say = report.plan, words.PlanWords(report.plan)
    rows = {key: str(row) for row, key in enumerate(plan.table.select(KEY).iter_rows())}
    panels = {rows[c.series.host, c.series.metric]: chart_panel(c) for c in report.charts}
    context = {
        "plan": plan,
        "changes": report.changes,
        "say": say,
        "words": words,
        "rows": rows,
        "timeline": RunOutTimeline(say),
        "compared": _compared(plan),
        "undrawn_at_risk": sum(str(row) not in panels for row in range(len(plan.at_risk))),
    }
    return Page("plan.html", context, panels, {"listing": fleet_listing(say, panels)})


def _compared(plan: Plan) -> list[Sequence[SeriesPlan]]:
    """Each series with a limit that a scenario bears on: in the baseline, then in each scenario."""
    if not plan.scenarios:
        return []
    changed = pl.concat(
        (each.changed.table for each in plan.scenarios.values()), how="diagonal_relaxed"
    )
    keys = (
        changed.drop_nulls("limit")
        .sort("breach_probability", descending=True, nulls_last=True, maintain_order=True)
        .select(KEY)
        .unique(maintain_order=True)
        .head(_MOST_COMPARED)
    )
    sides = (
        keys.join(each.outcomes, KEY, maintain_order="left")
        for each in (plan, *plan.scenarios.values())
    )
    return list(zip(*map(SeriesPlans, sides), strict=True))
