"""The ways in which a series may go on growing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.forecasting.default.ordered import mean_of_seen, median_of_seen, middle
from capcast.forecasting.default.window import Window

_MOST_COMPOUNDING = 5  # as a natural logarithm: 150 times today's level


@dataclass(frozen=True, eq=False)
class Growth:
    slopes: Floats  # [series, candidate], a day
    rate: Floats  # of compound growth, a day
    level: Floats  # above zero, on which `rate` works
    unrest: Floats  # [series, any]: how far the level has strayed from those slopes

    @classmethod
    def of(cls, window: Window) -> Self:
        means, peaks = window.daily_means, window.daily_peaks
        daily, weekly = np.diff(means[:, -8:]), (means[:, 7:] - means[:, :-7]) / 7
        spans = [daily, weekly[:, -10:], weekly[:, -35:], weekly[:, -84:]]
        steady = [median_of_seen(changes) for changes in spans]
        with_steps = [mean_of_seen(weekly[:, -84:]), mean_of_seen(weekly)]
        lately = [_latest_slope(window), _slope_of_medians(window)]
        slopes = [*steady, *with_steps, _envelope_slope(peaks), *lately, window.slope]

        above_zero = np.maximum(means[:, -42:] - window.zero[:, None], 1e-3)
        rate = median_of_seen(np.log(above_zero[:, 7:] / above_zero[:, :-7])) / 7
        strays = [np.abs(changes - s[:, None]) for changes, s in zip(spans, steady, strict=True)]
        unrest = [
            *(mean_of_seen(stray) for stray in strays),
            *(median_of_seen(stray) for stray in strays),
            mean_of_seen(np.abs(weekly)),
            *(mean_of_seen(np.abs(means[:, lag::7] - means[:, :-lag:7])) / lag for lag in (28, 91)),
        ]
        level = np.maximum(-window.zero, 0)
        return cls(np.stack(slopes, 1), rate, level, np.stack(unrest, 1))

    def after(self, days: Floats) -> Floats:
        """[series, candidate, any]: the rise after `days[series or one, any]`. The first is 0."""
        rises = np.zeros((len(self.slopes), self.slopes.shape[1] + 2, days.shape[1]), np.float32)
        np.multiply(self.slopes[..., None], days[:, None], out=rises[:, 1:-1])
        exponent = np.minimum(self.rate[:, None] * days, _MOST_COMPOUNDING)
        rises[:, -1] = self.level[:, None] * np.expm1(exponent)
        return rises


def _envelope_slope(peaks: Floats) -> Floats:
    """How the highs of successive three weeks move, which is all that a sawtooth's growth shows."""
    highs = np.fmax.reduce(peaks[:, -126:].reshape(len(peaks), 6, 21), axis=2)
    return median_of_seen(np.diff(highs)) / 21


def _slope_of_medians(window: Window) -> Floats:
    """How the last week's daily medians move, which spikes leave alone."""
    medians = middle(window.sorted_days[:, -8:])
    return window.slope + middle(np.sort(medians[:, 2:] - medians[:, :-2])) / 2


def _latest_slope(window: Window) -> Floats:
    """The slope over the last half day, or the last two steps: a leak that has just begun."""
    half = max(window.day // 4, 1)
    latest = window.steps[:, -2 * half :]
    return window.slope + median_of_seen(latest[:, half:] - latest[:, :half]) * window.day / half
