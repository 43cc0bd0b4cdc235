"""What to buy over time: a cluster's hosts, the budget, and a commitment beside its use."""

from collections.abc import Mapping, Sequence

from capcast.core.time.clock import from_datetime
from capcast.planning.charts import CommitmentChart
from capcast.planning.clusters.results import ClusterPlan
from capcast.planning.plan import Plan
from capcast.planning.purchasing.commitments import CommitmentPlan
from capcast.report.figures.panel import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    RED,
    TIME_AXIS,
    VIOLET,
    AxisScale,
    Panel,
    Spec,
    clock,
    plain,
    tint,
)

_BY_NAME: Spec = {"type": "category", "showgrid": False, "tickangle": 0, "nticks": 7}
_AS_IS = AxisScale(None, 1)
_FEW_HOSTS = 8  # up to this many, ticks would fall between whole hosts


def cluster_panel(
    cluster: ClusterPlan, scenarios: Mapping[str, Plan], colours: Mapping[str, str]
) -> Panel:
    """With the hosts needed under each scenario that changes them."""

    def course(of: ClusterPlan, count: str) -> tuple[Sequence[str], Sequence[int]]:
        return [f"{m.start:%b<br>%Y}" for m in of.months], [getattr(m, count) for m in of.months]

    others = {
        name: each
        for name, plan in scenarios.items()
        for each in plan.clusters
        if each.name == cluster.name and course(each, "needed") != course(cluster, "needed")
    }
    most = max(max(m.needed, m.available) for c in (cluster, *others.values()) for m in c.months)
    y = _AS_IS.axis(0, most) | ({"dtick": 1} if most <= _FEW_HOSTS else {})
    panel = Panel(f"Hosts of {cluster.name}", _BY_NAME, y, list, list)
    panel.bars("Likely needed", *course(cluster, "likely"), BLUE)
    panel.bars("Needed at the risk", *course(cluster, "needed"), AMBER)
    steps: Spec = {"shape": "hvh", "mode": "lines+markers"}
    panel.line("In service", *course(cluster, "available"), RED, 1.5, dash="dash", **steps)
    for name, each in others.items():
        panel.line(name, *course(each, "needed"), colours[name], dash="dot", **steps)
    return panel


def budget_panel(plan: Plan, colours: Mapping[str, str]) -> Panel:
    quarters = [q.quarter.replace(" ", "<br>") for q in plan.budget]
    currency = plan.basis.settings.currency
    y = {"rangemode": "tozero", "tickformat": ",", "ticksuffix": plain(f" {currency}".rstrip())}
    panel = Panel("Spending in each quarter", _BY_NAME, y, list, _AS_IS)
    panel.bars("Likely", quarters, [q.likely for q in plan.budget], BLUE)
    panel.bars("At the risk", quarters, [q.at_risk for q in plan.budget], AMBER)
    for name, each in plan.scenarios.items():
        panel.bars(
            f"{name}, at the risk", quarters, [q.at_risk for q in each.budget], colours[name]
        )
    return panel


def commitment_panel(plan: CommitmentPlan, chart: CommitmentChart) -> Panel:
    series, (low, mean, high) = chart.series, chart.use
    level, term = (series.commit or 0) + series.held, (plan.start, plan.end)
    highest = max(float(high.max()), level, series.expected_use or 0)
    scale, x = AxisScale.fitting(highest, series.unit), [from_datetime(t, None) for t in term]
    panel = Panel(f"{series.host} {series.metric}", TIME_AXIS, scale.axis(0, highest), clock, scale)
    panel.band("Lowest to highest use", chart.times, low, high, tint(GREY, 0.25))
    panel.line("Mean use", chart.times, mean, GREY, 1.5)
    panel.level("Expected mean over the term", x, series.expected_use or 0, BLUE)
    panel.level("Committed in all", x, level, GREEN, "solid")
    if series.held:
        panel.level("Held today", [chart.times[0], x[0]], series.held, VIOLET, "dot")
    return panel
