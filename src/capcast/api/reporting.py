"""`capcast.save`, `changes` and `review`, and all that a report needs beyond its result."""

from pathlib import Path
from typing import Any

import numpy as np

lazy from capcast.core.errors import CapcastError
lazy from capcast.core.statuses import Snapshot
lazy from capcast.evaluation.backtest import Backtest
lazy from capcast.evaluation.proof import proof_of
lazy from capcast.evaluation.responses import Comparison
lazy from capcast.evaluation.review import Review, review_of
lazy from capcast.forecasting.forecast import Forecast
lazy from capcast.monotone.exploration import explore, usual_point
lazy from capcast.monotone.headroom import Headroom
lazy from capcast.monotone.methods import fit
lazy from capcast.monotone.response import Prediction, Response
lazy from capcast.placement.result import Placement
lazy from capcast.placement.stacks import worth_stacking
lazy from capcast.planning.changes import Changes, changes_since, snapshot_of
lazy from capcast.planning.charts import charts_of, commitment_charts, worth_drawing
lazy from capcast.planning.plan import Plan
lazy from capcast.planning.purchasing.commitments import CommitmentPlan
lazy from capcast.report.data import (
    CommitmentReport,
    PlacementReport,
    PlanReport,
    ReportData,
    WhatIfReport,
)
lazy from capcast.report.export.files import PAGE_FORMATS, TABLE_FORMATS, check_format, write_table
lazy from capcast.report.export.outputs import PLAN_FORMATS, write_result
lazy from capcast.report.html import write_page
lazy from capcast.runtime.atomic import refuse_overwriting
lazy from capcast.sources.inputs.snapshots import read_snapshot

type Previous = str | Path | Plan | Snapshot


def save(
    result: Any, path: str | Path, *, previous: Previous | None = None, level: float = 0.9
) -> Path:
    """Write a result as its command's `--out` would, or as its `--report` if `path` ends in .html.

    `previous` is an earlier plan or its JSON, to compare with. `level` is a what-if's.
    """
    path, is_plan = Path(path).expanduser(), isinstance(result, Plan)
    check_format(path, (*PAGE_FORMATS, *(PLAN_FORMATS if is_plan else TABLE_FORMATS)))
    if previous is not None and not is_plan:
        raise CapcastError("only a plan can be compared with a previous one")
    refuse_overwriting(
        path, [*_inputs(result), previous if isinstance(previous, str | Path) else None]
    )
    earlier = None if previous is None else _snapshot(previous)
    if path.suffix.lower() in PAGE_FORMATS:
        write_page(report_data(result, earlier=earlier, level=level), path)
    elif is_plan:
        write_result(plan_report(result, earlier, page=False), path)
    elif isinstance(result, Prediction):
        write_table(result.to_frame(level), path)
    elif hasattr(result, "to_frame"):
        write_result(result, path)
    else:
        raise CapcastError(
            f"a {type(result).__name__} cannot be saved; give one of capcast's results"
        )
    return path


def changes(plan: Plan, previous: Previous) -> Changes:
    """What is newly at risk, what is resolved and which dates moved, since a plan or its JSON."""
    return changes_since(_snapshot(previous), plan)


def review(plan: Plan, previous: Previous) -> Review:
    """Set an earlier plan, or its JSON, against the history that a later one was made from."""
    if not (found := review_of(_snapshot(previous), plan)):
        raise CapcastError("the previous plan does not say when it starts and ends")
    return found


def report_data(result: Any, *, earlier: Snapshot | None = None, level: float = 0.9) -> ReportData:
    match result:
        case Plan():
            return plan_report(result, earlier, page=True)
        case Placement():
            return PlacementReport(result, *worth_stacking(result))
        case CommitmentPlan():
            return CommitmentReport(result, (*commitment_charts(result),))
        case Backtest():
            return result
        case Response():
            return whatif_report(result, None, level)
        case Prediction():
            return whatif_report(result.response, result, level)
        case Comparison():
            return whatif_report(fit(result.observations), result, result.level)
    raise CapcastError(f"a {type(result).__name__} has no report; try saving it as .csv")


def plan_report(plan: Plan, earlier: Snapshot | None, *, page: bool) -> PlanReport:
    """Only a page has a track record and charts, which take longer than the plan."""
    since = changes_since(earlier, plan) if earlier else None
    checked = review_of(earlier, plan) if earlier else None
    if not page:
        return PlanReport(plan, since, checked)
    keys = worth_drawing(plan, checked.worth_drawing if checked else None)
    return PlanReport(plan, since, checked, proof_of(plan), (*charts_of(plan, keys, earlier),))


def whatif_report(response: Response, answer: object, level: float) -> WhatIfReport:
    """The sliders start at the first asked point, at the edge of the headroom, or at the peak."""
    headroom = answer if isinstance(answer, Headroom) else None
    point = usual_point(response)
    if isinstance(answer, Prediction):
        point = answer.points.values[0]
    elif headroom:
        edge = np.array([headroom.point[name] for name in response.drivers], float)
        point = np.where(np.isnan(edge), point, edge)
    found = explore(response, point, level)
    asked = answer if isinstance(answer, Prediction) else found.prediction
    return WhatIfReport(found, asked, headroom, answer if isinstance(answer, Comparison) else None)


def _snapshot(previous: Previous) -> Snapshot:
    if isinstance(previous, Plan):
        return snapshot_of(previous)
    return previous if isinstance(previous, Snapshot) else read_snapshot(previous)


def _inputs(result: Any) -> tuple[str, ...]:
    """The files that a result was read from."""
    match result:
        case Plan():
            return (*result.basis.sources, *result.basis.files.values())
        case Placement() | Backtest():
            return (*result.provenance.sources, *result.provenance.settings.values())
        case Response() | Comparison():
            return result.observations.provenance.sources
        case Prediction():
            return _inputs(result.response)
        case Forecast():
            return result.past.history.sources
    return getattr(result, "sources", ())
