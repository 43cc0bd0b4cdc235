"""The range of use at a few times ahead, for a dashboard."""

import numpy as np
import polars as pl

from capcast.core.history import KEY
from capcast.core.time.durations import DAY
from capcast.planning.plan import Plan

_AHEAD = {"1d": DAY, "7d": 7 * DAY, "30d": 30 * DAY}
_BOUNDS = {"low": 0.05, "median": 0.5, "high": 0.95}


def bands_of(plan: Plan, most: int) -> pl.DataFrame:
    """`host, metric, unit, ahead, bound, value` for the most urgent series that were forecast."""
    horizon = plan.basis.horizon
    keys = plan.table.drop_nulls("demand").select(KEY).head(most).rows()
    ahead = {name: length for name, length in _AHEAD.items() if length <= horizon.length}
    if not (keys and ahead):
        return pl.DataFrame()
    forecast = plan.forecast(*keys)
    steps = np.minimum(np.array(list(ahead.values())) // horizon.step, horizon.steps - 1)
    values = forecast.quantiles(list(_BOUNDS.values()), steps=steps)
    grid = forecast.series.select(*KEY, "unit")
    for column in (pl.Series("ahead", list(ahead)), pl.Series("bound", list(_BOUNDS))):
        grid = grid.join(column.to_frame(), how="cross", maintain_order="left_right")
    return grid.with_columns(value=values.ravel()).drop_nans("value")
