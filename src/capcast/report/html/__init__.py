"""A report as one self-contained page."""

from pathlib import Path

from capcast.report.briefings import Briefing, PlacementBriefing, PlanBriefing, WhatIfBriefing
from capcast.report.html.backtest import backtest_page
from capcast.report.html.placement import placement_page
from capcast.report.html.plan import plan_page
from capcast.report.html.whatif import whatif_page
from capcast.runtime.atomic import write_text


def write_page(briefing: Briefing, path: Path, *, command: str | None = None) -> None:
    """`command` is what was typed to make it, for the footer."""
    match briefing:
        case PlanBriefing():
            page = plan_page(briefing)
        case WhatIfBriefing():
            page = whatif_page(briefing)
        case PlacementBriefing():
            page = placement_page(briefing)
        case _:
            page = backtest_page(briefing)
    write_text(page.render(briefing.document(), command), path)
