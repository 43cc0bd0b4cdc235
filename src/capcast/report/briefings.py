"""All that a report shows, ready made, and the same as JSON."""

from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any

import polars as pl
import polars.selectors as cs

from capcast.core.durations import format_duration
from capcast.core.provenance import Provenance
from capcast.evaluation.backtest import Backtest
from capcast.evaluation.decisions import TrackRecord
from capcast.evaluation.proof import Proof
from capcast.evaluation.responses import Comparison
from capcast.monotone.exploration import Exploration
from capcast.monotone.headroom import Headroom
from capcast.monotone.prediction import Prediction
from capcast.placement.result import Placement
from capcast.placement.stacks import Stack
from capcast.planning.changes import Changes
from capcast.planning.charts import Chart
from capcast.planning.plan import Plan
from capcast.report.export import plan_json
from capcast.report.export.files import with_iso_times
from capcast.report.terminal import placement

Document = dict[str, Any]


@dataclass(frozen=True, eq=False)
class PlanBriefing:
    plan: Plan
    changes: Changes | None = None
    proof: Proof | None = None
    charts: tuple[Chart, ...] = ()

    def document(self) -> Document:
        whole = plan_json.document(self.plan)
        if (changes := self.changes) is not None:
            since = changes.since and changes.since.isoformat(timespec="seconds")
            whole["changes"] = {
                "since": since,
                "counts": changes.counts,
                "notes": list(changes.notes),
                "series": _records(changes.table),
            }
        if proof := self.proof:
            whole["track_record"] = _track_record(proof.record) | {
                "too_short": proof.too_short,
                "series": proof.series,
            }
            whole["charts"] = len(self.charts)
        return whole


@dataclass(frozen=True, eq=False)
class WhatIfBriefing:
    exploration: Exploration
    prediction: Prediction  # at every point that was asked
    headroom: Headroom | None = None
    comparison: Comparison | None = None

    def document(self) -> Document:
        found, response = self.exploration, self.prediction.response
        seen = response.observations
        settings = {
            "relationship": str(seen.relationship),
            "method": response.method,
            "level": f"{found.level:g}",
        }
        return _origin(replace(seen.provenance, settings=settings)) | {
            "relationship": asdict(seen.relationship),
            "units": dict(seen.units),
            "method": response.method,
            "level": found.level,
            "rows": len(seen),
            "rows_drawn": len(found.rows),
            "points": _records(self.prediction.to_frame(found.level)),
            "support": _records(found.support),
            "directions": _records(response.check().to_frame()),
            "headroom": self.headroom and _records(self.headroom.to_frame())[0],
            "comparison": self.comparison and _records(self.comparison.to_frame()),
        }


@dataclass(frozen=True, eq=False)
class PlacementBriefing:
    placement: Placement
    before: tuple[Stack, ...]
    after: tuple[Stack, ...]

    def document(self) -> Document:
        return placement.document(self.placement) | _origin(self.placement.provenance)


@dataclass(frozen=True, eq=False)
class BacktestBriefing:
    backtest: Backtest

    def document(self) -> Document:
        """Without the timings, which differ from run to run."""
        result = self.backtest
        return _origin(result.provenance) | {
            "verdict": asdict(result.verdict),
            "cutoffs": len(result.schedule.horizons),
            "models": _records(result.summary().drop("seconds")),
            "metrics": _records(result.by_metric()),
            "series": _records(result.to_frame()),
            "track_record": result.decisions and _track_record(result.decisions),
        }


Briefing = PlanBriefing | WhatIfBriefing | PlacementBriefing | BacktestBriefing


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
        "sizes": _records(record.sizes()),
        "alarms": _records(record.alarms()),
    }


def _origin(provenance: Provenance) -> Document:
    span = [moment.isoformat(timespec="seconds") for moment in provenance.span or ()]
    return {
        "version": version("capcast"),
        "sources": list(provenance.sources),
        "span": dict(zip(("start", "end"), span, strict=False)) or None,
        "settings": dict(provenance.settings),
    }


def _records(table: pl.DataFrame) -> list[Document]:
    """JSON has no infinity, so a missing bound is null."""
    finite = pl.when(cs.float().is_finite()).then(cs.float())
    return with_iso_times(table).with_columns(finite, cs.date().cast(pl.String)).to_dicts()
