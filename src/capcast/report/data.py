"""All that a report shows, worked out beforehand. A backtest needs nothing beyond itself."""

from dataclasses import dataclass

from capcast.evaluation.backtest import Backtest
from capcast.evaluation.proof import Proof
from capcast.evaluation.responses import Comparison
from capcast.evaluation.review import Review
from capcast.monotone.exploration import Exploration
from capcast.monotone.headroom import Headroom
from capcast.monotone.response import Prediction
from capcast.placement.result import Placement
from capcast.placement.stacks import Stack
from capcast.planning.changes import Changes
from capcast.planning.charts import Chart, CommitmentChart
from capcast.planning.plan import Plan
from capcast.planning.purchasing.commitments import CommitmentPlan

type ReportData = PlanReport | WhatIfReport | PlacementReport | CommitmentReport | Backtest


@dataclass(frozen=True, eq=False)
class PlanReport:
    plan: Plan
    changes: Changes | None = None
    review: Review | None = None
    proof: Proof | None = None
    charts: tuple[Chart, ...] = ()


@dataclass(frozen=True, eq=False)
class WhatIfReport:
    exploration: Exploration
    prediction: Prediction  # at every point that was asked
    headroom: Headroom | None = None
    comparison: Comparison | None = None


@dataclass(frozen=True, eq=False)
class PlacementReport:
    placement: Placement
    before: tuple[Stack, ...]
    after: tuple[Stack, ...]


@dataclass(frozen=True, eq=False)
class CommitmentReport:
    plan: CommitmentPlan
    charts: tuple[CommitmentChart, ...]
