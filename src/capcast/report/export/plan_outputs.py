"""A plan in the format that a file's extension names."""

from pathlib import Path

import polars as pl

from capcast.report.briefings import PlanBriefing
from capcast.report.export.files import TABLE_FORMATS, write_json, write_table
from capcast.report.export.kubernetes import write_resources
from capcast.report.export.plan_markdown import markdown
from capcast.report.export.prometheus import write_metrics
from capcast.report.export.workbook import write_workbook
from capcast.runtime.atomic import write_text

PLAN_FORMATS = (*TABLE_FORMATS, ".prom", ".yaml", ".yml")


def write_plan(briefing: PlanBriefing, path: Path) -> None:
    plan = briefing.plan
    match path.suffix.lower():
        case ".json":
            write_json(briefing.document(), path)
        case ".prom":
            write_metrics(plan, path)
        case ".md":
            write_text(markdown(plan, briefing.changes), path)
        case ".xlsx":
            write_workbook(_sheets(briefing), path)
        case ".yaml" | ".yml":
            write_resources(plan, path)
        case _:
            write_table(plan.to_frame(), path)


def _sheets(briefing: PlanBriefing) -> dict[str, pl.DataFrame]:
    """Those that have rows."""
    plan, changes = briefing.plan, briefing.changes
    scenarios = [
        each.to_frame()
        .filter(each.table["changed"])
        .insert_column(0, pl.lit(name).alias("scenario name"))
        for name, each in plan.scenarios.items()
    ]
    sheets = {
        "Series": plan.to_frame(),
        "Orders": pl.DataFrame(plan.orders),
        "Savings": pl.DataFrame(plan.savings),
        "Totals": pl.DataFrame(plan.totals),
        "Scenarios": pl.concat(scenarios, how="diagonal_relaxed") if scenarios else pl.DataFrame(),
        "Changes": pl.DataFrame() if changes is None else changes.to_frame(),
    }
    return {name: table for name, table in sheets.items() if table.height}
