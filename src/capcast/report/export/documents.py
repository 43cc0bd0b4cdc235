"""Results as the documents that `--out FILE.json` writes and that a page carries."""

from dataclasses import replace
from importlib.metadata import version

from capcast.core.provenance import Provenance
from capcast.core.time.durations import format_duration
from capcast.report.data import (
    CommitmentReport,
    PlacementReport,
    PlanReport,
    ReportData,
    WhatIfReport,
)
from capcast.report.export import plan_json
from capcast.report.export.files import Document, fields_of, records
lazy from capcast.evaluation.backtest import Backtest
lazy from capcast.evaluation.decisions import TrackRecord
lazy from capcast.placement.result import Placement
lazy from capcast.planning.cpus.imbalance import CpuPlan
lazy from capcast.planning.purchasing.commitments import CommitmentPlan
lazy from capcast.report.terminal.placement import summary


def document(result: ReportData | Placement | CpuPlan | CommitmentPlan) -> Document:
    match result:
        case PlanReport():
            return _plan(result)
        case WhatIfReport():
            return _whatif(result)
        case PlacementReport(placement):
            return _placement(placement) | _origin(placement.provenance)
        case Placement():
            return _placement(result)
        case CpuPlan():
            return _cpus(result)
        case CommitmentReport(plan):
            return _commitments(plan)
        case CommitmentPlan():
            return _commitments(result)
        case Backtest():
            return _backtest(result)


def _plan(report: PlanReport) -> Document:
    whole = plan_json.document(report.plan)
    if (changes := report.changes) is not None:
        whole["changes"] = {
            "since": changes.since,
            "counts": changes.counts,
            "notes": changes.notes,
            "series": changes.table,
        }
    if review := report.review:
        facts = ("since", "until", "complete", "checked", "too_small", "counts")
        whole["review"] = {name: getattr(review, name) for name in facts}
        whole["review"]["outcomes"] = review.table.drop_nulls("outcome")
    if proof := report.proof:
        checked = {"too_short": proof.too_short, "series": proof.series, "eligible": proof.eligible}
        whole["track_record"] = _track_record(proof.record) | checked
        whole["charts"] = len(report.charts)
    return whole


def _whatif(report: WhatIfReport) -> Document:
    found, response = report.exploration, report.prediction.response
    seen, level = response.observations, found.level
    asked = {"relationship": str(seen.relationship), "method": response.method}
    return _origin(replace(seen.provenance, settings=asked | {"level": f"{level:g}"})) | {
        "relationship": seen.relationship,
        "units": seen.units,
        "method": response.method,
        "level": level,
        "rows": len(seen),
        "rows_drawn": len(found.rows),
        "points": report.prediction.to_frame(level),
        "support": found.support,
        "directions": response.check().to_frame(),
        "headroom": report.headroom and records(report.headroom.to_frame())[0],
        "comparison": report.comparison and report.comparison.to_frame(),
    }


def _placement(placement: Placement) -> Document:
    migration = placement.migration
    reprieve = migration and migration.reprieve
    return {
        "assignment": placement.assignment,
        "summary": summary(placement),
        "start": placement.start,
        "horizon": format_duration(placement.horizon.length),
        "risk": placement.risk,
        "cost": placement.cost,
        "lower_bound": placement.lower_bound,
        "units": placement.units,
        "hosts": placement.hosts,
        "unplaced": placement.unplaced,
        "moves": placement.moves,
        "fewest_moves": migration and migration.fewest,
        "before": migration and migration.before,
        "reprieve": reprieve and fields_of(reprieve, "days"),
        "survival": placement.survival,
        "notes": placement.notes,
    }


def _cpus(plan: CpuPlan) -> Document:
    return fields_of(plan) | {
        "horizon": format_duration(plan.horizon.length),
        "hosts": [fields_of(host, "imbalance") for host in plan.hosts],
        "splits": [
            fields_of(split) | {"partitions": [fields_of(p, "cpuset") for p in split.partitions]}
            for split in plan.splits
        ],
    }


def _commitments(plan: CommitmentPlan) -> Document:
    return {
        "version": version("capcast"),
        "sources": plan.sources,
        "term": {"start": plan.start, "end": plan.end},
        "settings": plan.settings.picked("discount", "rate", "currency"),
        "notes": plan.notes,
        "series": plan.series,
    }


def _backtest(result: Backtest) -> Document:
    """Without the timings, which differ from run to run."""
    return _origin(result.provenance) | {
        "verdict": result.verdict,
        "cutoffs": len(result.schedule.horizons),
        "models": result.summary().drop("seconds"),
        "metrics": result.by_metric(),
        "series": result.to_frame(),
        "track_record": result.decisions and _track_record(result.decisions),
    }


def _track_record(record: TrackRecord) -> Document:
    if record.too_short:
        return {"too_short": record.too_short}
    return {
        "too_short": None,
        "model": record.model,
        "horizon": format_duration(record.schedule.horizons[0].length),
        "cutoffs": len(record.schedule.horizons),
        "promised_risk": record.promised_risk,
        "observed_risk": record.observed_risk,
        "sizes": record.sizes(),
        "advice": record.advice(),
        "alarms": record.alarms(),
    }


def _origin(provenance: Provenance) -> Document:
    span = provenance.span
    return {
        "version": version("capcast"),
        "sources": provenance.sources,
        "span": span and {"start": span[0], "end": span[1]},
        "settings": provenance.settings,
    }
