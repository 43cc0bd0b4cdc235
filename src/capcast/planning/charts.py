"""What a chart of a planned series shows, for those series that are worth one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.clock import Times, to_clock
from capcast.core.history import KEY
from capcast.forecasting.demand import knots
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.sketches import POINTS, Sketch, sketches
from capcast.planning.plan import Plan
from capcast.planning.results import SeriesPlan

USUAL_CHARTS, MOST_CHARTS = 600, 1_000

_POINTS_IN_ALL = 360_000
_BATCH = 200

Key = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Chart:
    series: SeriesPlan
    sketch: Sketch
    times: Times  # on the host's clock
    needed: Floats | None  # the demand by each of `times`
    scenarios: Mapping[str, Floats]  # the same, under each scenario that bears on the series


def worth_drawing(plan: Plan) -> list[Key]:
    """The series at risk, as far as they fit; then those that call for a look; then the fullest."""
    calls = plan.having("unknown").table[:50], plan.oversized.table[:50]
    changed = (scenario.changed.table[:50] for scenario in plan.scenarios.values())
    tables = (plan.at_risk.table, *calls, *changed, plan.table)
    keys = pl.concat(table.select(KEY) for table in tables).unique(maintain_order=True)
    return keys.head(min(max(len(plan.at_risk) + 100, USUAL_CHARTS), MOST_CHARTS)).rows()


def charts_of(plan: Plan, keys: Sequence[Key]) -> Iterator[Chart]:
    """In any order. The more charts there are, the fewer points each has."""
    horizon, points = plan.basis.horizon, min(POINTS, _POINTS_IN_ALL // len(keys))
    instants = horizon.start + knots(horizon.steps) * horizon.step
    for start in range(0, len(keys), _BATCH):
        batch = keys[start : start + _BATCH]
        forecast = _uncapped(plan.forecast(*batch))
        wanted = forecast.series.select(KEY)
        rows = wanted.join(plan.outcomes, KEY, maintain_order="left").iter_rows(named=True)
        supposed = {
            name: _rising(each.changed.table, wanted) for name, each in plan.scenarios.items()
        }
        for sketch, row in zip(sketches(forecast, points), rows, strict=True):
            key, is_known = (sketch.host, sketch.metric), row["status"] != "unknown"
            yield Chart(
                SeriesPlan.of(row),
                sketch if is_known else replace(sketch, bands=None),
                to_clock(instants, sketch.zone),
                np.array(row["rising"]) if is_known else None,
                {name: found[key] for name, found in supposed.items() if key in found},
            )


def _uncapped(forecast: Forecast) -> Forecast:
    """A plan is about what would be used if there were room, so its bands pass the capacity."""
    past, history = forecast.past, forecast.past.history
    boundless = history.series.with_columns(pl.when(False).then(pl.col("capacity", "unit")))
    return replace(forecast, past=replace(past, history=replace(history, series=boundless)))


def _rising(outcomes: pl.DataFrame, wanted: pl.DataFrame) -> dict[Key, Floats]:
    known = outcomes.join(wanted, KEY, "semi").drop_nulls("demand").select(*KEY, "rising")
    return {(host, metric): np.array(rising) for host, metric, rising in known.iter_rows()}
