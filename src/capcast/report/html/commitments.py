"""A commitment plan's page."""

from capcast.report.data import CommitmentReport
from capcast.report.figures.purchases import commitment_panel
from capcast.report.html.page import Page
from capcast.report.terminal.commitments import blocks


def commitments_page(report: CommitmentReport) -> Page:
    plan = report.plan
    panels = {f"series-{n}": commitment_panel(plan, c) for n, c in enumerate(report.charts)}
    context = {
        "plan": plan,
        "answered": [each for each in plan.series if each.reason is None],
        "parts": [*blocks(plan, every=True)][1:],  # the first is the page's lead
        "figures": [(panel.title, name) for name, panel in panels.items()],
    }
    return Page("commitments.html", context, panels)
