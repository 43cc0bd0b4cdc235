"""The baseline: the same time yesterday, or the same time last week."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.time.durations import DAY, WEEK
from capcast.forecasting.classical.columns import spans_of
from capcast.forecasting.classical.residual_intervals import ResidualIntervals
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.runtime.compiled import kernel
from capcast.settings.models import ModelOptions

_CUT_OFFS = 48
_SPARE_STEPS = 3  # beyond one season, to measure errors on


@dataclass(frozen=True)
class SeasonalNaive:
    name: str = "seasonal-naive"

    def forecast(self, past: Grid) -> Forecast:
        seasons, values = seasons_of(past), np.ascontiguousarray(past.values)

        def predict(rows: slice, cuts: Ints) -> Floats:
            predicted = np.full((*cuts.shape, past.horizon.steps), np.nan)
            _repeat(values[rows], seasons[rows], cuts, predicted)
            return predicted

        lengths = seasons * past.horizon.step
        repeats = np.select([seasons == 1, lengths == DAY], ["value", "day"], "week")
        facts = pl.select(repeats=pl.format("the last {}", pl.Series(repeats)))
        intervals = ResidualIntervals(past, predict, seasons, _CUT_OFFS)
        return intervals.forecast(self.name, facts, "4 steps with samples")


def build(name: str, options: ModelOptions) -> SeasonalNaive:
    return SeasonalNaive()


def seasons_of(past: Grid) -> Ints:
    """In steps: a week for horizons over a day, given two of history; else a day; else one step."""
    spans, day = spans_of(~np.isnan(past.values)), past.steps_a_day
    weekly = past.horizon.step <= DAY < past.horizon.length
    choices = [weekly & (spans >= 2 * WEEK // past.horizon.step), spans >= day + _SPARE_STEPS]
    return np.select(choices, [7 * day, day], 1)


@kernel
def _repeat(values: Floats, seasons: Ints, cuts: Ints, predicted: Floats) -> None:
    """A gap takes its value from an earlier season or, failing that, the last value."""
    for row, season in enumerate(seasons):
        for i, cut in enumerate(cuts[row]):
            last = _latest(values[row], cut - 1, 1)
            for step in range(predicted.shape[2]):
                if step >= season:
                    predicted[row, i, step] = predicted[row, i, step - season]
                else:
                    value = _latest(values[row], cut - season + step, season)
                    predicted[row, i, step] = last if np.isnan(value) else value


@kernel
def _latest(values: Floats, column: int, stride: int) -> float:
    while column >= 0 and np.isnan(values[column]):
        column -= stride
    return values[column] if column >= 0 else np.nan
