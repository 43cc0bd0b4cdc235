"""The default model: the shipped network's answers, for a Grid."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from capcast.clock import DAY
from capcast.forecasting import paths
from capcast.forecasting.default.highs import ask_highs
from capcast.forecasting.default.network import Network, shipped
from capcast.forecasting.default.steps import ask_steps
from capcast.forecasting.default.study import Study
from capcast.forecasting.default.window import Window
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Floats, Grid
from capcast.forecasting.levels import LEVELS, quantiles_at


@dataclass(frozen=True)
class DefaultModel:
    name: str = "default"
    network: Network = field(default_factory=shipped, repr=False)

    def forecast(self, past: Grid) -> Forecast:
        sample_steps = past.history.steps / past.horizon.step
        return Forecast(self.name, past, _Answers(past, sample_steps, self.network))


@dataclass(frozen=True, eq=False)
class _Answers:
    past: Grid
    sample_steps: Floats
    network: Network

    def quantiles(self, rows: slice, levels: Floats = LEVELS) -> Floats:
        study = self._study(rows)
        question = ask_steps(study, np.arange(self.past.horizon.steps))
        answer = self.network.answer("steps", study.summary(), question)
        return study.window.in_units(quantiles_at(answer, levels))

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        return paths.draw(self.past.take(rows), self.quantiles(rows), count, seed)

    def highs(self, rows: slice, knots: NDArray[np.int64], ranks: Floats) -> Floats:
        study = self._study(rows)
        question = ask_highs(study, knots, ranks)
        return study.window.in_units(self.network.answer("highs", study.summary(), question))

    def _study(self, rows: slice) -> Study:
        past = self.past
        dates = past.origins[rows] // DAY
        return Study.of(
            Window.of(past.values[rows], past.steps_a_day, self.sample_steps[rows], dates)
        )
