"""All that is worked out once for a batch of series, whatever is then asked about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.arrays import Floats
from capcast.compiled import finite_kernel
from capcast.forecasting.default.growth import Growth
from capcast.forecasting.default.ordered import at_levels, middle
from capcast.forecasting.default.periods import strongest_period
from capcast.forecasting.default.seasons import Seasons
from capcast.forecasting.default.window import DAYS, WEEKS, Window

_STRETCHES = np.array([35, 14, 7, 3, 1, 0])  # their edges, in days ago


@dataclass(frozen=True, eq=False)
class Study:
    window: Window
    seasons: Seasons
    growth: Growth
    period: NDArray[np.int64]
    correlations: Floats

    @classmethod
    def of(cls, window: Window) -> Self:
        return cls(window, Seasons.of(window), Growth.of(window), *strongest_period(window))

    @cached_property
    def summary(self) -> Floats:
        """[series, feature]: what the network knows of each series as a whole."""
        window, growth, noise = self.window, self.growth, self.seasons.noise[:, None]
        count, days = len(window), window.sorted_days
        lows, medians, highs = days[..., 0], middle(days), days[..., -1]
        seen = window.measured.reshape(count, WEEKS, -1).mean(2, dtype=np.float32)
        old_highs = np.fmax.reduce(window.daily_peaks.reshape(count, 4, -1), axis=2)
        values = [
            medians[:, -14:],
            highs[:, -14:],
            lows[:, -7:],
            np.sort(highs)[:, [0, 10, 21, 31, 37, 39, 40]],
            at_levels(window.sorted_weeks)[..., [0, 3, 7, 11, 12, 15]].reshape(count, -1),
            window.steps[:, -3:],
            np.nan_to_num(old_highs),
            window.zero[:, None],
            self.seasons.nudges / noise,
            np.diff(medians[:, -5:]) / noise,
            7 * growth.slopes / noise,
            7 * window.slope[:, None] / noise,
            growth.slopes[:, :4] / (growth.unrest[:, 4:8] + 1e-3),
            100 * growth.rate[:, None],
        ]
        sizes = [
            self._errors(),
            7 * growth.unrest,
            noise,
            (~np.isnan(window.daily_means)).sum(1, keepdims=True) / DAYS,
            seen.mean(1, keepdims=True),
            np.full((count, 1), window.day / 24),
            self.period[:, None] / window.day,
        ]
        shares = [
            seen,
            self.correlations,
            (np.diff(window.weeks[:, -1]) == 0).mean(1, keepdims=True),
            self.period[:, None] % window.day == 0,
        ]
        parts = [
            np.arcsinh(np.concatenate(values, axis=1, dtype=np.float32)),
            np.log(np.concatenate(sizes, axis=1, dtype=np.float32) + np.float32(1e-3)),
            *shares,
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _errors(self) -> Floats:
        """How far off six simple forecasts were in five stretches: on average, and ordinarily."""
        steps, day = self.window.steps, self.window.day
        span = _STRETCHES[0] * day
        errors = np.empty((len(steps), 6, span), np.float32)
        for row, lag in enumerate((1, day, 7 * day)):
            np.subtract(steps[:, -span:], steps[:, -span - lag : -lag], out=errors[:, row])
        for row, rest in enumerate((self.seasons.off_daily, self.seasons.off_weekly, steps), 3):
            errors[:, row] = rest[:, -span:]
        sizes = np.empty((len(steps), 2, 6, len(_STRETCHES) - 1), np.float32)
        _mean_sizes(errors, span - _STRETCHES * day, sizes)
        return sizes[..., ::-1].reshape(len(steps), -1)


@finite_kernel
def _mean_sizes(errors: Floats, edges: NDArray[np.int64], sizes: Floats) -> None:
    """Between edges: the mean size, and the squared mean root, which a few spikes barely move."""
    for s in range(errors.shape[0]):
        for row in range(errors.shape[1]):
            for k in range(len(edges) - 1):
                stretch = errors[s, row, edges[k] : edges[k + 1]]
                total = roots = np.float32(0)
                for t in range(len(stretch)):
                    total += abs(stretch[t])
                    roots += np.sqrt(abs(stretch[t]))
                sizes[s, 0, row, k] = total / len(stretch)
                sizes[s, 1, row, k] = (roots / len(stretch)) ** 2
