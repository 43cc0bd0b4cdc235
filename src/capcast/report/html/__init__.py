"""A report as one self-contained page."""

from pathlib import Path

from capcast.report.data import (
    CommitmentReport,
    PlacementReport,
    PlanReport,
    ReportData,
    WhatIfReport,
)
from capcast.report.export.documents import document
from capcast.report.html.backtest import backtest_page
from capcast.report.html.placement import placement_page
from capcast.report.html.plan import commitments_page, plan_page
from capcast.report.html.whatif import whatif_page
from capcast.runtime.atomic import write_text


def write_page(report: ReportData, path: Path, *, command: str | None = None) -> None:
    """`command` is what was typed to make it, for the footer."""
    match report:
        case PlanReport():
            page = plan_page(report)
        case WhatIfReport():
            page = whatif_page(report)
        case PlacementReport():
            page = placement_page(report)
        case CommitmentReport():
            page = commitments_page(report)
        case _:
            page = backtest_page(report)
    write_text(page.render(document(report), command), path)
