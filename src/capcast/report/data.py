"""All that a report shows, worked out beforehand. A backtest needs nothing beyond itself."""

# Annotations that were evaluated, as a dataclass's are, would load every verb's modules.
from __future__ import annotations

from typing import NamedTuple

lazy from capcast.evaluation.backtest import Backtest
lazy from capcast.evaluation.proof import Proof
lazy from capcast.evaluation.responses import Comparison
lazy from capcast.evaluation.review import Review
lazy from capcast.monotone.exploration import Exploration
lazy from capcast.monotone.headroom import Headroom
lazy from capcast.monotone.response import Prediction
lazy from capcast.placement.result import Placement
lazy from capcast.placement.stacks import Stack
lazy from capcast.planning.changes import Changes
lazy from capcast.planning.charts import Chart, CommitmentChart
lazy from capcast.planning.plan import Plan
lazy from capcast.planning.purchasing.commitments import CommitmentPlan

type ReportData = PlanReport | WhatIfReport | PlacementReport | CommitmentReport | Backtest


class PlanReport(NamedTuple):
    plan: Plan
    changes: Changes | None = None
    review: Review | None = None
    proof: Proof | None = None
    charts: tuple[Chart, ...] = ()


class WhatIfReport(NamedTuple):
    exploration: Exploration
    prediction: Prediction  # at every point that was asked
    headroom: Headroom | None = None
    comparison: Comparison | None = None


class PlacementReport(NamedTuple):
    placement: Placement
    before: tuple[Stack, ...]
    after: tuple[Stack, ...]


class CommitmentReport(NamedTuple):
    plan: CommitmentPlan
    charts: tuple[CommitmentChart, ...]
