"""The ways in which a series may go on growing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.forecasting.default.changes import DailyChanges, envelope_slope
from capcast.forecasting.default.ordered import median_of_seen, middle
from capcast.forecasting.default.steps.window import Window

_SPANS = [(1, 7), (7, 10), (7, 35), (7, 84), (28, 168), (91, 273), (364, 168)]
_MOST_COMPOUNDING = 5  # as a natural logarithm: 150 times today's level


@dataclass(frozen=True, eq=False)
class Growth:
    changes: DailyChanges
    slopes: Floats  # [series, candidate], a day
    rate: Floats  # of compound growth, a day
    level: Floats  # above zero, on which `rate` works

    @classmethod
    def of(cls, window: Window) -> Self:
        changes = DailyChanges.of(window.daily_means, _SPANS)
        slopes = [
            changes.median,
            changes.mean[:, [3, 4]],
            envelope_slope(window.daily_peaks, 21, 6),
            _latest_slope(window),
            _slope_of_medians(window),
            window.slope,
        ]
        above_zero = np.maximum(window.daily_means[:, -42:] - window.zero[:, None], 1e-3)
        rate = DailyChanges.of(np.log(above_zero), [(7, 35)]).median[:, 0]
        return cls(changes, np.column_stack(slopes), rate, np.maximum(-window.zero, 0))

    def after(self, days: Floats) -> Floats:
        """[series, candidate, any]: the rise after `days[any]`. The first is 0."""
        rises = np.zeros((len(self.slopes), self.slopes.shape[1] + 2, len(days)), np.float32)
        np.multiply(self.slopes[..., None], days, out=rises[:, 1:-1])
        exponent = np.minimum(self.rate[:, None] * days, _MOST_COMPOUNDING)
        rises[:, -1] = self.level[:, None] * np.expm1(exponent)
        return rises


def _slope_of_medians(window: Window) -> Floats:
    """How the last week's daily medians move, which spikes leave alone."""
    medians = middle(window.sorted_days[:, -8:])
    return window.slope + middle(np.sort(medians[:, 2:] - medians[:, :-2])) / 2


def _latest_slope(window: Window) -> Floats:
    """The slope over the last half day, or the last two steps: a leak that has just begun."""
    half = max(window.day // 4, 1)
    latest = window.steps[:, -2 * half :]
    return window.slope + median_of_seen(latest[:, half:] - latest[:, :half]) * window.day / half
