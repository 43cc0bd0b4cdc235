"""Each cluster's demand in each stage, from the forecast of its workloads' summed history.

A stage's history is the one that the cluster would have had with that stage's workloads. Each month
is forecast to its own end, so its answer is the same whatever the plan's horizon.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.history import KEY, History
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY, HOUR, MICROSECOND
from capcast.forecasting.demand import Demand
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.forecast import Forecast, fit
from capcast.forecasting.horizon import Horizon, step_to_plan
from capcast.forecasting.samples import Samples
from capcast.planning.clusters.estate import Estate
from capcast.planning.clusters.stages import Stage
from capcast.planning.clusters.sums import summed
from capcast.planning.sizing.outcomes import recent_use
from capcast.planning.sizing.statuses import warranted

_MONTH = 30 * DAY


@dataclass(frozen=True, eq=False)
class StageDemand:
    """Rows follow the estate's loads."""

    stage: Stage
    instants: Times  # [knot]
    levels: Floats  # [load, mark, knot]: enough until then, but for the risk, a half and 1 - risk
    reasons: pl.Series  # why a load has no forecast; null where it has one


def demands(estate: Estate, stages: Sequence[Stage]) -> Iterator[StageDemand]:
    """More load never needs less than today's workloads do, and less load never more."""
    weights = np.column_stack(
        [np.ones(len(estate.members)), *(s.copies * s.factors for s in stages)]
    )
    history, sums, scales = _histories(estate, weights)
    rows, unit = [r.to_numpy() for r in estate.loads["members"]], estate.column("weight")
    for month, group in groupby(enumerate(stages, start=1), lambda each: each[1].month):
        within = dict(group)
        chosen = np.unique(sums[:, [0, *within]])
        instants, levels, reasons = _forecast(estate, history.take(chosen), month)
        today = levels[chosen.searchsorted(sums[:, 0])]
        for i, stage in within.items():
            own = chosen.searchsorted(sums[:, i])
            least = np.array([weights[r, i].min() for r in rows])[:, None, None]
            most = scales[:, i, None, None]
            extra = np.array([(stage.copies * stage.extras * unit)[r].sum() for r in rows])
            scaled = (levels[own] * most).clip(today * least, today * most)
            yield StageDemand(
                stage, instants, (scaled + extra[:, None, None]).clip(0), reasons[own]
            )


def _histories(estate: Estate, weights: Floats) -> tuple[History, Ints, Floats]:
    """The distinct sums, and for each [load, column of weights] which it is and its scale."""
    loads, members = estate.loads, estate.members.select("row", "weight", "stopped")
    sums, scales = np.zeros((len(loads), weights.shape[1]), np.int64), []
    numbers: dict[tuple[int, bytes], int] = {}
    parts = []
    for load, rows in enumerate(loads["members"]):
        own = weights[rows.to_numpy()]
        scales.append(own.max(0))
        shapes = np.divide(own, scales[-1], out=np.ones_like(own), where=scales[-1] > 0).round(9)
        for column, shape in enumerate(shapes.T):
            if (key := (load, shape.tobytes())) not in numbers:
                numbers[key] = len(numbers)
                weight = pl.col("weight") * shape
                parts.append(members[rows].with_columns(weight, sum=pl.lit(numbers[key])))
            sums[load, column] = numbers[key]
    series = loads[[load for load, _ in numbers]].select(
        "cluster", "metric", "unit", "zone", "resource"
    )
    history = summed(estate.case.fleet, pl.concat(parts), series.rename({"cluster": "host"}))
    return history, sums, np.array(scales)


def _forecast(
    estate: Estate, history: History, month: tuple[int, int]
) -> tuple[Times, Floats, pl.Series]:
    start = estate.case.horizon.start
    length = month[1] - start
    step = max(step_to_plan(history.steps, length * MICROSECOND), HOUR)
    horizon = Horizon(start, step, -(-length // step))
    terms = history.series.select(KEY).join(
        estate.loads.rename({"cluster": "host"}), KEY, "left", maintain_order="left"
    )
    risks, percentiles = terms["risk"].to_numpy(), terms["percentile"].to_numpy()
    # A percentile may be passed for a share of one month, however far ahead that month is.
    percentiles = 100 - (100 - percentiles) * min(_MONTH / length, 1)
    forecast = fit(history, horizon, estate.case.model)
    demand = forecast.demand(percentiles)
    levels = np.stack([demand.rising(chance) for chance in (risks, 0.5, 1 - risks)], axis=1)
    levels = np.minimum(levels, _worth_buying(forecast, demand, terms)[:, None, None])
    reasons = skip_reasons(history, replace(horizon, steps=(month[0] - start) // step))
    return start + demand.knots * step, levels, reasons.fill_null(forecast.failures)


def _worth_buying(forecast: Forecast, demand: Demand, terms: pl.DataFrame) -> Floats:
    """As for any series, no host is bought for a change that has no precedent."""
    past = forecast.past
    samples = Samples.of(past.history, past.horizon.start)
    parts = terms.with_columns(
        record=recent_use(past, samples, terms["percentile"].to_numpy())["record"],
        growth=demand.growth,
        season=demand.season,
        likely_demand=demand.size(0.5),
    )
    return parts.select(warranted()).to_series().to_numpy()
