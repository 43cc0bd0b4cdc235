"""How high earlier years went from this date on, brought to today's level."""

import numpy as np

from capcast.core.arrays import Floats
from capcast.forecasting.default.ordered import median_of_seen
from capcast.forecasting.grid import last_columns

YEAR = 364
_FEWEST_DAYS = 336
_LEVEL_DAYS = 56


def earlier_years(peaks: Floats, leads: Floats) -> tuple[Floats, Floats]:
    """[series, 3, lead] of running peaks, without growth, and [series, any] about them.

    They are last year's, its usual weeks', and as much of last year's as the year before shared.
    A series with under eleven months of history has NaN and zeros.
    """
    levels = np.full((len(peaks), 3, len(leads)), np.nan, np.float32)
    summary = np.zeros((len(peaks), 5), np.float32)
    rows = np.flatnonzero((~np.isnan(peaks[:, : 1 - _FEWEST_DAYS])).any(1))
    if len(rows):
        days = np.minimum(np.ceil(leads).astype(np.int64), YEAR) - 1
        running, summary[rows] = _running_peaks(last_columns(peaks[rows], 2 * YEAR))
        levels[rows] = running[..., days]
    return levels, summary


def _running_peaks(peaks: Floats) -> tuple[Floats, Floats]:
    before, last = peaks[:, :YEAR], peaks[:, YEAR:]
    now, first = median_of_seen(last[:, -_LEVEL_DAYS:]), median_of_seen(last[:, :35])
    has_overlap = ~np.isnan(before[:, -14:]).all(1)
    then = np.where(has_overlap, median_of_seen(before[:, -_LEVEL_DAYS:]), first)
    has_two = (~np.isnan(before[:, :112])).mean(1)
    earliest = np.where(has_two > 0, median_of_seen(before[:, :112]), np.nan)

    def at_todays_level(year: Floats, opening: Floats, closing: Floats) -> Floats:
        trend = opening[:, None] + (closing - opening)[:, None] * np.linspace(0, 1, YEAR)
        return year * ((now[:, None] + 0.01) / (trend + 0.01)).clip(0.25, 4)

    last, before = at_todays_level(last, then, now), at_todays_level(before, earliest, then)
    weeks = median_of_seen(last.reshape(len(last), -1, 7)).repeat(7, axis=1)
    once, usual, twice = np.fmax.accumulate([last, weeks, before], axis=2)
    shared = np.minimum(once, twice)
    growth = np.log((np.column_stack([now, first]) + 0.01) / (then[:, None] + 0.01))
    summary = np.column_stack([np.ones(len(last)), has_overlap, has_two, growth])
    return np.stack([once, usual, shared], axis=1), summary
