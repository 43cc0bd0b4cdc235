"""What a chart of a planned series shows, for those series that are worth one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.history import KEY
from capcast.core.statuses import Snapshot
from capcast.core.time.clock import Times, from_datetime, to_clock
from capcast.core.time.durations import DAY
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.horizon import MAX_STEPS
from capcast.forecasting.sketches import POINTS, Bands, Sketch, sketches, width_for
from capcast.planning.plan import Plan
from capcast.planning.purchasing.commitments import Commitment, CommitmentPlan
from capcast.planning.results import SeriesPlan
from capcast.planning.sizing.sizes import room_at
from capcast.runtime.fleet import Fleet

USUAL_CHARTS, MOST_CHARTS = 600, 1_000

_POINTS_IN_ALL = 360_000
_BATCH, _MOST_CALLS, _MOST_COMMITMENTS = 200, 50, 10

type Key = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Chart:
    series: SeriesPlan
    sketch: Sketch
    times: Times  # on the host's clock
    needed: Floats | None  # the demand by each of `times`
    advised: float | None  # the use that there is room for at the advised size, if it is a new one
    scenarios: Mapping[str, Floats | None]  # the demand under each scenario, if it bears on this
    earlier: Bands | None = None  # the forecast from the start of an earlier plan, up to today
    earlier_demand: float | None = None


def worth_drawing(plan: Plan, reviewed: pl.DataFrame | None = None) -> list[Key]:
    """Those of the first actions; those at risk, as far as they fit; those that call for a look."""
    changed = (scenario.changed.table for scenario in plan.scenarios.values())
    calls = plan.having("unknown").table, plan.oversized.table, *changed
    tables = (
        plan.actions.series.join(
            plan.actions.table[:_MOST_CALLS], "host", "semi", maintain_order="left"
        ),
        *([] if reviewed is None else [reviewed.join(plan.table, KEY, "semi")[:_MOST_CALLS]]),
        plan.at_risk.table,
        *(table[:_MOST_CALLS] for table in calls),
        plan.table,
    )
    keys = pl.concat(table.select(KEY) for table in tables).unique(maintain_order=True)
    return keys.head(min(max(len(plan.at_risk) + 100, USUAL_CHARTS), MOST_CHARTS)).rows()


def charts_of(plan: Plan, keys: Sequence[Key], earlier: Snapshot | None = None) -> Iterator[Chart]:
    """In any order. The more charts there are, the fewer points each has."""
    horizon, points = plan.basis.horizon, min(POINTS, _POINTS_IN_ALL // len(keys))
    instants = horizon.start + horizon.knots * horizon.step
    advised = pl.when(pl.coalesce("shortfall", "surplus").is_not_null()).then(
        room_at(pl.col("size"))
    )
    for batch in batched(keys, _BATCH, strict=False):
        forecast = _uncapped(plan.forecast(*batch))
        wanted = forecast.series.select(KEY)
        rows = wanted.join(plan.outcomes, KEY, maintain_order="left").with_columns(advised=advised)
        supposed = {
            name: _rising(each.changed.table, wanted) for name, each in plan.scenarios.items()
        }
        before = _as_forecast_then(plan, wanted, earlier, points) if earlier else {}
        for sketch, row in zip(sketches(forecast, points), rows.rows(named=True), strict=True):
            key, is_known = (sketch.host, sketch.metric), row["status"] != "unknown"
            yield Chart(
                SeriesPlan.of(row),
                sketch if is_known else replace(sketch, bands=None),
                to_clock(instants, sketch.zone),
                np.array(row["rising"]) if is_known else None,
                row["advised"],
                {name: found.get(key) for name, found in supposed.items()},
                *before.get(key, ()),
            )


def _as_forecast_then(
    plan: Plan, wanted: pl.DataFrame, earlier: Snapshot, points: int
) -> dict[Key, tuple[Bands | None, float | None]]:
    """A plan's JSON keeps no bands, so they are made again from the samples that it had."""
    if not (earlier.start and earlier.end):
        return {}
    start, end = (from_datetime(moment, plan.zone) for moment in (earlier.start, earlier.end))
    horizon, sized = plan.basis.horizon, earlier.series.drop_nulls("demand")
    case = plan.basis.case.of_keys(wanted.join(sized, KEY, "semi"))
    history, steps = case.fleet.whole(), (min(end, horizon.start) - start) // horizon.step
    known = history.keep(history.times < start)
    if not (len(known) and 0 < steps <= MAX_STEPS):
        return {}
    terms = case.terms.join(known.series, KEY, "semi", maintain_order="left")
    then = replace(horizon, start=start, steps=steps)
    forecast = replace(case, fleet=Fleet.of(known), terms=terms, horizon=then).forecast()
    same_unit = sized.join(terms, [*KEY, "unit"], "semi", nulls_equal=True)
    demands = {(h, m): demand for h, m, demand in same_unit.select(*KEY, "demand").iter_rows()}
    return {
        (key := (sketch.host, sketch.metric)): (sketch.bands, demands.get(key))
        for sketch in sketches(_uncapped(forecast), points)
    }


def _uncapped(forecast: Forecast) -> Forecast:
    """A plan is about what would be used if there were room, so its bands pass the capacity."""
    past, history = forecast.past, forecast.past.history
    boundless = history.series.with_columns(pl.when(False).then(pl.col("capacity", "unit")))
    return replace(forecast, past=replace(past, history=replace(history, series=boundless)))


def _rising(outcomes: pl.DataFrame, wanted: pl.DataFrame) -> dict[Key, Floats]:
    known = outcomes.join(wanted, KEY, "semi").drop_nulls("demand").select(*KEY, "rising")
    return {(host, metric): np.array(rising) for host, metric, rising in known.iter_rows()}


@dataclass(frozen=True, eq=False)
class CommitmentChart:
    """A commitment rests on the quiet hours, so each stretch keeps more than its peak."""

    series: Commitment
    times: Times  # on the host's clock
    use: Floats  # [lowest, mean and highest, time]


def commitment_charts(plan: CommitmentPlan) -> Iterator[CommitmentChart]:
    """Of the series that save most."""
    for series in [each for each in plan.series if each.reason is None][:_MOST_COMMITMENTS]:
        is_it = (pl.col("host") == series.host) & (pl.col("metric") == series.metric)
        past = plan.fleet.take(plan.fleet.series.select(is_it).to_series().to_numpy()).whole()
        width = max(width_for(int(np.ptp(past.times)), POINTS // 3), DAY)
        _, starts, counts = np.unique(past.times // width, return_index=True, return_counts=True)
        low, total, high = (f.reduceat(past.values, starts) for f in (np.fmin, np.add, np.fmax))
        times = to_clock(past.times[starts], past.series["zone"][0])
        yield CommitmentChart(series, times, np.array([low, total / counts, high]))
