"""The ways in which a series' peaks may go on rising."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.forecasting.default.changes import DailyChanges, envelope_slope
from capcast.forecasting.default.peaks.fills import Fills
from capcast.forecasting.samples import FEWEST_DAYS, Days

_PEAK_SPANS = [(1, 7), (7, 21), (7, 56), (28, 168), (1, 28)]
_MEAN_SPANS = [(1, 7), (7, 21), (7, 56), (28, 168), (91, 273), (364, 168)]
_FILL_LIVES = np.array([1, 4, 16])  # a fill may go on for so many times its age
_MOST_COMPOUNDING = 4  # as a natural logarithm


@dataclass(frozen=True, eq=False)
class Trends:
    of_peaks: DailyChanges
    of_means: DailyChanges
    slopes: Floats  # [series, candidate], a day
    of_logs: DailyChanges  # of the means
    fills: Fills

    @classmethod
    def of(cls, days: Days, fills: Fills) -> Self:
        peaks, means = (
            DailyChanges.of(days.peaks, _PEAK_SPANS),
            DailyChanges.of(days.means, _MEAN_SPANS),
        )
        slopes = [
            _as_far_as_agreed(peaks)[:, :2],
            _as_far_as_agreed(means)[:, :2],
            peaks.median[:, 2:4],
            means.median[:, 2:],
            means.mean[:, 2:4],
            envelope_slope(days.peaks, 21, 6),
            envelope_slope(days.peaks, 35, 5),
        ]
        logs = DailyChanges.of(
            np.log(np.abs(days.means[:, -FEWEST_DAYS:]) + 1e-3), [(7, 42), (7, 105)]
        )
        return cls(peaks, means, np.column_stack(slopes), logs, fills)

    @property
    def by_name(self) -> dict[str, DailyChanges]:
        return {"peaks": self.of_peaks, "means": self.of_means, "logarithms": self.of_logs}

    def after(self, days: Floats) -> Floats:
        """[series, candidate, lead]: the rise after `days[series, lead]`. The first is 0."""
        fills, days = self.fills, days[:, None]
        exponent = np.minimum(
            _as_far_as_agreed(self.of_logs)[:, :1, None] * days, _MOST_COMPOUNDING
        )
        filling = np.minimum(days, (fills.age[:, None] * _FILL_LIVES)[..., None])
        rises = [
            np.zeros_like(days),
            self.slopes[..., None] * days,
            np.expm1(exponent),
            (fills.certainty * fills.rate)[:, None, None] * filling,
        ]
        return np.concatenate(rises, axis=1, dtype=np.float32).clip(0)


def _as_far_as_agreed(changes: DailyChanges) -> Floats:
    """A short span's slope, carried for months, would otherwise swing with every day's noise."""
    return changes.median**3 / (changes.median**2 + changes.quartile_gap**2 + 1e-20)
