"""What the same days of earlier years say about the days ahead."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.default.ordered import mean_of_seen, median_of_seen
from capcast.forecasting.default.steps.window import Window
from capcast.forecasting.grid import last_columns

YEAR = 364  # days, so that weekdays line up
_WIDTH = 2 * YEAR + 14
_FEWEST_DAYS = 336
_SPANS = (14, 42, 91, YEAR)  # over which this year is set against the last


@dataclass(frozen=True, eq=False)
class Years:
    """All is 0 for a series with under eleven months of history."""

    levels: Floats  # [series, 4, day]: last year's day, brought to this year's level in four ways
    details: Floats  # [series, 3, day]: holidays, the year before, and last year's own level
    summary: Floats  # [series, any]: how this year compares with the last, and how alike they ran

    @classmethod
    def of(cls, window: Window, ahead: Ints, usual: Floats) -> Self:
        """For the days `ahead`, as differences from the `usual[series, day]` mean."""
        count, means = len(window), window.daily_means
        shapes = (count, 4, len(ahead)), (count, 3, len(ahead)), (count, 12)
        made = cls(*(np.zeros(shape, np.float32) for shape in shapes))
        rows = np.flatnonzero((~np.isnan(means[:, : 1 - _FEWEST_DAYS])).any(1))
        if len(rows):
            zero = window.zero[rows, None]
            use = last_columns(means[rows] - zero, _WIDTH)
            found = _compare(use, ahead, usual[rows] - zero)
            made.levels[rows], made.details[rows], made.summary[rows] = map(np.nan_to_num, found)
        return made


def _compare(use: Floats, ahead: Ints, usual: Floats) -> tuple[Floats, Floats, Floats]:
    now = np.column_stack([median_of_seen(use[:, -span:]) for span in _SPANS])
    then = np.column_stack([median_of_seen(use[:, -YEAR - span : -YEAR]) for span in _SPANS])
    # With just a year, its first weeks stand in for those before it.
    first = median_of_seen(use[:, -YEAR : 35 - YEAR])[:, None]
    overlap = ~np.isnan(use[:, -YEAR - 14 : -YEAR]).all(1, keepdims=True)
    then = np.where(overlap, then, first)
    ratios = ((np.abs(now) + 1) / (np.abs(then) + 1)).clip(0.3, 3)
    likeness, lasting = _likeness(use)
    brief, lasting = ratios[:, :1], np.where(overlap, lasting[:, None], ratios[:, :1])

    day = ahead % YEAR + _WIDTH - YEAR
    near, wide = (_same_weekday(use, day, weeks) for weeks in (1, 3))
    shift = (now - then)[:, 1:2]
    levels = np.stack([near * brief, near * lasting, wide * lasting, near + shift], axis=1)
    earlier = _same_weekday(use, day - YEAR, 1) * ratios[:, 3:]
    details = [(use[:, day] - near) * lasting, (earlier - near) * lasting, near * (1 - lasting)]

    months = np.sort(median_of_seen(use[:, -YEAR:].reshape(len(use), 13, 28)))
    swings = np.log((np.abs(months[:, [0, 3, 9, 12]]) + 1) / (np.abs(now[:, :1]) + 1))
    summary = [np.ones(len(use)), overlap, 4 * np.log(ratios), likeness, 4 * swings]
    return levels - usual[:, None], np.stack(details, axis=1), np.column_stack(summary)


def _same_weekday(use: Floats, days: Ints, weeks: int) -> Floats:
    """The median of each day and the same weekday up to `weeks` before and after; else NaN."""
    around = days[:, None] + 7 * np.arange(-weeks, weeks + 1)
    pools = np.pad(use, ((0, 0), (21, 21)), constant_values=np.nan)[:, around + 21]
    return np.where(np.isnan(pools).all(2), np.nan, median_of_seen(pools))


def _likeness(use: Floats) -> tuple[Floats, Floats]:
    """How well weekly levels agree with those a year earlier, and their ratio in the last quarter.

    It is measured about the mean, and in changes across a month, which growth cannot mimic.
    """
    weekly = np.sort(use.reshape(len(use), -1, 7))[..., 3]
    logs = np.log(np.abs(weekly) + 1)
    later, earlier = logs[:, -52:], logs[:, -104:-52]
    both = np.where(np.isnan(later + earlier), np.nan, np.stack([later, earlier]))
    likeness = []
    for pair in (both, both[..., 4:] - both[..., :-4]):
        this, last = np.nan_to_num(pair - mean_of_seen(pair)[..., None])
        likeness.append(4 * (this * last).sum(1) / ((this**2 + last**2).sum(1) + 0.01))
    ratio = np.exp(median_of_seen((later - earlier)[:, -13:])).clip(0.3, 3)
    return np.column_stack(likeness), ratio
