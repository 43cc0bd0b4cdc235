"""A result in the format that a file's extension names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from capcast.core.wording import first_few
from capcast.planning.plan import Plan
from capcast.report.blocks import Paragraph
from capcast.report.data import PlanReport
from capcast.report.export import markdown
from capcast.report.export.documents import document
from capcast.report.export.files import TABLE_FORMATS, to_json, write_table
from capcast.report.export.workbook import write_workbook
from capcast.report.terminal.plan import PlanText
from capcast.report.words import PlanWords
from capcast.runtime.atomic import write_text
lazy from capcast.placement.result import Placement
lazy from capcast.planning.cpus.imbalance import CpuPlan
lazy from capcast.planning.purchasing.commitments import CommitmentPlan
lazy from capcast.report.export.kubernetes import write_resources
lazy from capcast.report.export.prometheus import write_metrics

PLAN_FORMATS = (*TABLE_FORMATS, ".prom", ".yaml", ".yml")

_TICKET_ROWS = 50


def write_result(result: Any, path: Path) -> None:
    """Any result with a `to_frame` can be a table. Some have more to say in some formats."""
    match result, path.suffix.lower():
        case PlanReport() | Placement() | CpuPlan() | CommitmentPlan(), ".json":
            write_text(to_json(document(result)) + "\n", path)
        case PlanReport(plan), ".prom":
            write_metrics(plan, path)
        case PlanReport(), ".md":
            write_text(_ticket(result), path)
        case PlanReport(), ".xlsx":
            write_workbook(_sheets(result), path)
        case PlanReport(plan), ".yaml" | ".yml":
            write_resources(plan.rightsizing, path)
        case (PlanReport(table), _) | (table, _):
            write_table(table.to_frame(), path)


def _ticket(report: PlanReport) -> str:
    plan, changes, say = report.plan, report.changes, PlanWords(report.plan)
    blocks = PlanText(say, _TICKET_ROWS, "the plan's JSON lists them").blocks(report)
    sources = first_few(plan.basis.sources, 5) or "a table"
    made = f"Made by capcast {version('capcast')} from {sources}."
    notes = map(Paragraph, (*plan.notes, *(() if changes is None else changes.notes), made))
    return markdown.page(f"Capacity plan: {say.headline()}", (*blocks, *notes))


def _sheets(report: PlanReport) -> dict[str, pl.DataFrame]:
    """Those that have rows."""
    plan, changes = report.plan, report.changes
    scenarios = [
        each.to_frame()
        .filter(each.table["changed"])
        .insert_column(0, pl.lit(name).alias("scenario name"))
        for name, each in plan.scenarios.items()
    ]
    every = [("baseline", plan), *plan.scenarios.items()]
    sheets = {
        "Series": plan.to_frame(),
        "Actions": plan.actions.to_frame(),
        "Budget": _for_each(every, lambda each: map(vars, each.budget)),
        "Hosts": _for_each(every, _months),
        "Orders": _for_each(every[:1], _orders).drop("scenario", strict=False),
        "Scenario orders": _for_each(every[1:], _orders),
        "Machines": _frame(plan.machines),
        "Idle": _frame(plan.idle),
        "Powered off": _frame(plan.powered_off),
        "Savings": pl.DataFrame(plan.savings),
        "Containers": plan.rightsizing.to_frame(),
        "Totals": pl.DataFrame(plan.totals),
        "Scenarios": pl.concat(scenarios, how="diagonal_relaxed") if scenarios else pl.DataFrame(),
        "Changes": pl.DataFrame() if changes is None else changes.to_frame(),
        "Review": report.review.to_frame() if report.review else pl.DataFrame(),
    }
    return {name: table for name, table in sheets.items() if table.height}


def _for_each(
    plans: Sequence[tuple[str, Plan]], rows: Callable[[Plan], Iterable[dict[str, Any]]]
) -> pl.DataFrame:
    """The rows of several plans in one sheet, with their currency."""
    return _frame(
        [
            {"scenario": name, **row, "currency": plan.basis.settings.currency or None}
            for name, plan in plans
            for row in rows(plan)
        ]
    )


def _orders(plan: Plan) -> Iterator[dict[str, Any]]:
    return map(vars, plan.orders)


def _months(plan: Plan) -> Iterator[dict[str, Any]]:
    columns = "month", "available", "likely", "needed", "binding", "host_cost"
    for cluster in plan.clusters:
        for month in cluster.months:
            yield {"cluster": cluster.name} | {name: getattr(month, name) for name in columns}


def _frame(rows: Sequence[Any]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None)
