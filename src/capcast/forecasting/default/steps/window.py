"""A batch of series as the network takes them: six whole weeks, free of unit, gaps and trend."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default.ordered import mean_of_seen, median_of_seen, middle
from capcast.forecasting.default.steps.gaps import bridge_and_summarise, fill_by_season

WEEKS = 6
DAYS = 7 * WEEKS
_FEWEST_DAYS, _MOST_DAYS = 98, 742  # of daily means and peaks
_ROUGHNESS = 0.1
_CYCLES = np.arange(7, 22)  # in days; any shorter cycle has a multiple among them


@dataclass(frozen=True, eq=False)
class Window:
    """A value v here stands for `centre + unit * v`. Days are counted back from the origin."""

    days: Floats  # [series, DAYS, step of the day], with `slope` taken out up to the origin
    measured: NDArray[np.bool_]  # [series, step]; the other steps only stand in
    slope: Floats  # the growth a day that is beyond doubt, often 0
    daily_means: Floats  # [series, day], with their trend and their gaps
    daily_peaks: Floats
    centre: Floats
    unit: Floats
    dates: NDArray[np.int64]  # of each origin, in days since 1970

    @classmethod
    def of(cls, values: Floats, day: int, sample_steps: Floats, dates: NDArray[np.int64]) -> Self:
        """`values` has `day` columns a day, and a row has a sample every `sample_steps` of them."""
        count = len(values)
        kept = min(max(-(-values.shape[1] // day), DAYS), _MOST_DAYS)
        whole = np.full((count, kept * day), np.nan)
        whole[:, -values.shape[1] :] = values[:, -kept * day :]
        means, peaks = np.full((2, count, max(kept, _FEWEST_DAYS)), np.nan)
        bridges = np.maximum(1.5 * sample_steps, 2).astype(np.int64)
        bridge_and_summarise(whole, bridges, day, means[:, -kept:], peaks[:, -kept:])

        # Single precision is safe once the level is out: a petabyte can move by a kilobyte.
        latest = values[np.arange(count), -1 - np.isnan(values[:, ::-1]).argmin(1)]
        centre = np.nan_to_num(latest)[:, None]
        recent = whole[:, -DAYS * day :] - centre
        reach = np.fmax(np.fmax.reduce(np.abs(recent), axis=1, keepdims=True), np.abs(centre))
        rough = np.where(reach > 0, reach, 1)
        recent, means, peaks = (
            (part / rough).astype(np.float32) for part in (recent, means - centre, peaks - centre)
        )
        measured = ~np.isnan(recent)
        slope = _sure_slope(means[:, -DAYS:])
        recent -= slope[:, None] * (np.arange(0.5 - DAYS * day, 0, dtype=np.float32) / day)
        fill_by_season(recent, day)

        # The unit follows ordinary use, which a few huge spikes would otherwise flatten.
        level = middle(np.sort(recent[:, -7 * day :]))[:, None]
        recent -= level
        away = np.abs(recent)
        ordinary = np.square(np.sqrt(away[:, -7 * day :]).mean(1))
        spread = (ordinary + 0.02 * away.mean(1) + 0.5 * np.abs(slope))[:, None]
        spread += 1e-4 * np.abs(centre / rough + level).astype(np.float32) + 1e-6
        return cls(
            days=(recent / spread).reshape(count, DAYS, day),
            measured=measured,
            slope=slope / spread[:, 0],
            daily_means=(means - level) / spread,
            daily_peaks=(peaks - level) / spread,
            centre=(centre + rough * level)[:, 0],
            unit=(reach * spread)[:, 0],
            dates=dates,
        )

    def __len__(self) -> int:
        return len(self.days)

    @property
    def day(self) -> int:
        return self.days.shape[2]

    @property
    def steps(self) -> Floats:
        return self.days.reshape(len(self), -1)

    @property
    def weeks(self) -> Floats:
        return self.days.reshape(len(self), WEEKS, -1)

    @cached_property
    def zero(self) -> Floats:
        """Where no use at all lies."""
        return (-self.centre / np.where(self.unit > 0, self.unit, 1)).astype(np.float32)

    @cached_property
    def sorted_days(self) -> Floats:
        return np.sort(self.days)

    @cached_property
    def sorted_weeks(self) -> Floats:
        return np.sort(self.weeks)

    @cached_property
    def sorted_whole(self) -> Floats:
        return np.sort(self.steps)[:, None]

    def roughened(self) -> Self:
        """With fixed noise of a tenth of a day's growth, too little to move an answer.

        Measured growth is never exact, and the network has seen none that is. It would find an
        exact line, or one drawn between monthly samples, strange enough to give it wild tails.
        """
        size = _ROUGHNESS * np.abs(self.slope)[:, None]
        noise = _fixed_noise(self.day)[-self.daily_means.shape[1] :]
        return replace(
            self,
            days=self.days + size[..., None] * noise[-DAYS:],
            daily_means=self.daily_means + size * noise.mean(1),
            daily_peaks=self.daily_peaks + size * noise.mean(1),
        )

    def sorted_latest(self, days: int) -> Floats:
        return np.sort(self.steps[:, None, -days * self.day :])

    def in_units(self, values: Floats) -> Floats:
        """[series, any, any] back in each series' own unit."""
        return self.centre[:, None, None] + self.unit[:, None, None] * values


@cache
def _fixed_noise(day: int) -> Floats:
    return np.random.default_rng(0).standard_normal((_MOST_DAYS, day), np.float32)


def _sure_slope(means: Floats) -> Floats:
    """The median change a day, as far as most changes agree with it. A step moves too few."""
    cyclic, daily = _changes_over_a_cycle(means), np.diff(means)[:, 6:]
    changes = np.where((~np.isnan(cyclic)).sum(1, keepdims=True) >= 5, cyclic, daily)
    slope = median_of_seen(changes)
    doubt = median_of_seen(np.abs(changes - slope[:, None])) / (np.abs(slope) + 1e-12)
    enough = (~np.isnan(changes)).sum(1) >= 2
    return slope * (1 - 2 * doubt**2).clip(0) * enough


def _changes_over_a_cycle(means: Floats) -> Floats:
    """The change a day across each week, or across a longer cycle whose changes agree far better.

    Across a week, a disk that is cleaned every ten days mostly seems to shrink.
    """
    padded = np.pad(means, ((0, 0), (_CYCLES[-1], 0)), constant_values=np.nan)
    later = np.arange(7, DAYS)
    changes = means[:, None, 7:] - padded.take(_CYCLES[-1] + later - _CYCLES[:, None], axis=1)
    scatter = mean_of_seen(np.abs(changes - mean_of_seen(changes)[..., None]))
    scatter[(~np.isnan(changes)).sum(2) < _CYCLES] = np.inf
    scatter[:, 0] /= 2
    best = scatter.argmin(1)
    return changes[np.arange(len(means)), best] / _CYCLES[best, None].astype(np.float32)
