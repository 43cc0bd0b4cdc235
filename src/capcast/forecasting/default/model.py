"""The default model: the shipped network's answers, for a Grid."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.core.durations import DAY
from capcast.forecasting.default.calibration import SHARES, Calibration, PastOutcomes
from capcast.forecasting.default.features import Features
from capcast.forecasting.default.network import Network, shipped
from capcast.forecasting.default.peaks import peak_inputs
from capcast.forecasting.default.peers import Peers
from capcast.forecasting.default.steps import step_inputs
from capcast.forecasting.default.window import Window
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS, quantiles_at
from capcast.forecasting.sampling import paths
from capcast.runtime.threads import in_parallel

_STRETCHES = 4  # backtested, back to back
_FEWEST_STEPS = 6


@dataclass(frozen=True)
class DefaultModel:
    name: str = "default"
    network: Network = field(default_factory=shipped, repr=False)
    calibration: Calibration = field(default_factory=Calibration, repr=False)

    def forecast(self, past: Grid) -> Forecast:
        return Forecast(self.name, past, _Answers(past, self))

    def calibrated(self, sample: Grid) -> Self:
        """The model, corrected by backtests on the last stretches of a sample of the fleet."""
        spans = sample.values.shape[1] - np.isnan(sample.values).argmin(1)
        span, week = int(np.median(spans)), 7 * sample.steps_a_day
        length = min(sample.horizon.steps, max(span // 3, min(span // 2, week)))
        if length < _FEWEST_STEPS:
            return self
        ages = [age for age in length * np.arange(1, _STRETCHES + 1) if age <= span - length]
        backtests = in_parallel(
            lambda i: self._backtest(sample, ages[i.start], length), len(ages), 1
        )
        return replace(self, calibration=Calibration.of(backtests, Peers.of(sample), length))

    def _backtest(self, sample: Grid, age: int, length: int) -> PastOutcomes:
        origins = sample.origins - age * sample.horizon.step
        then = replace(sample, values=sample.values[:, :-age], origins=origins)
        after = np.sort(sample.values[:, -age:][:, :length])
        seen = (~np.isnan(after)).sum(1, keepdims=True)
        usable = (seen >= 0.8 * length) & ~np.isnan(then.values[:, -1:])
        came = np.take_along_axis(after, np.round((1 - SHARES) * (seen - 1)).astype(np.int64), 1)

        known, ranks = _features(then, slice(None)), SHARES * (length - 1)
        highs = [self._highs(known, np.array([length]), np.full(len(then), r)) for r in ranks]
        standing = Peers.of(then).standing(then)
        return PastOutcomes(standing, np.concatenate(highs, axis=1), np.where(usable, came, np.nan))

    def _highs(self, known: Features, lengths: NDArray[np.int64], ranks: Floats) -> Floats:
        inputs = peak_inputs(known, lengths, ranks)
        return known.window.in_units(self.network.answer("highs", known.summary, inputs))


@dataclass(frozen=True, eq=False)
class _Answers:
    past: Grid
    model: DefaultModel

    def quantiles(self, rows: slice, levels: Floats = LEVELS) -> Floats:
        known = _features(self.past, rows)
        inputs = step_inputs(known, np.arange(self.past.horizon.steps))
        answer = self.model.network.answer("steps", known.summary, inputs)
        return known.window.in_units(quantiles_at(answer, _widened(levels)))

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        return paths.draw(self.past.take(rows), self.quantiles(rows), count, seed)

    def peak_quantiles(self, rows: slice, knots: NDArray[np.int64], ranks: Floats) -> Floats:
        highs = self.model._highs(_features(self.past, rows), knots, ranks)
        return self.model.calibration.applied(self.past.take(rows), highs, knots, ranks)


def _widened(levels: Floats) -> Floats:
    """Training discounts upheavals, which leaves use under the low levels too often."""
    return np.where(levels < 0.5, (2 * levels) ** 1.1 / 2, levels)


def _features(past: Grid, rows: slice) -> Features:
    sample_steps, dates = past.history.steps[rows] / past.horizon.step, past.origins[rows] // DAY
    return Features.of(
        Window.of(past.values[rows], past.steps_a_day, sample_steps, dates).roughened()
    )
