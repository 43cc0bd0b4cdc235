"""The default model: one network says how high use will go, and another how it runs step by step.

The first has the last word: no step's quantile passes the peak's.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.time.durations import DAY
from capcast.forecasting.default.network import Network, marked, shipped
from capcast.forecasting.default.peaks.demand import demand_of
from capcast.forecasting.default.steps.inputs import step_inputs
from capcast.forecasting.default.steps.mixing import step_quantiles
from capcast.forecasting.default.steps.window import Window
from capcast.forecasting.demand import Demand
from capcast.forecasting.distributions import EVERY_STEP, Steps
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS, quantiles_at
from capcast.forecasting.sampling import paths


@dataclass(frozen=True)
class DefaultModel:
    name: str = "default"
    steps: Network = field(default_factory=partial(shipped, "steps"), repr=False)
    peaks: Network = field(default_factory=partial(shipped, "peaks"), repr=False)

    def forecast(self, past: Grid) -> Forecast:
        return Forecast(self.name, past, _FromNetworks(past, self))


@dataclass(frozen=True, eq=False)
class _FromNetworks:
    past: Grid
    model: DefaultModel

    def quantiles(self, rows: slice, levels: Floats = LEVELS, steps: Steps = EVERY_STEP) -> Floats:
        past = self.past.take(rows)
        horizon, chosen = past.horizon, np.arange(past.horizon.steps)[steps]
        sample_steps, dates = past.history.steps / horizon.step, past.origins // DAY
        window = Window.of(past.values, past.steps_a_day, sample_steps, dates).roughened()
        inputs = step_inputs(window, marked(past.series["resource"]), chosen)
        found = window.in_units(quantiles_at(step_quantiles(self.model.steps, inputs), levels))
        peaks = demand_of(self.model.peaks, past, np.full(len(past), 100.0))
        highest = quantiles_at(peaks.quantiles, levels)
        return np.minimum(found, highest[:, peaks.knots.searchsorted(chosen + 1)], out=found)

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        return paths.draw(self.past.take(rows), self.quantiles(rows), count, seed)

    def demand(self, rows: slice, percentiles: Floats) -> Demand:
        return demand_of(self.model.peaks, self.past.take(rows), percentiles)
