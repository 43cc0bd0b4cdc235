"""A window taken apart into a level, daily and weekly profiles, and what is left."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.forecasting.default.ordered import mean_of_seen, median_of_seen, middle
from capcast.forecasting.default.window import DAYS, WEEKS, Window
from capcast.forecasting.grid import Floats

_RECENCY = (0.65 ** np.arange(WEEKS)[::-1] / (0.65 ** np.arange(WEEKS)).sum()).astype(np.float32)
_WEEK_AROUND = (np.abs(np.arange(DAYS)[:, None] - np.arange(DAYS).clip(3, DAYS - 4)) <= 3).astype(
    np.float32
) / 7


@dataclass(frozen=True, eq=False)
class Seasons:
    """Profiles stand at the last week's level, and start where the horizon does."""

    daily: Floats  # [series, step of the day], at the last day's level
    usual_week: Floats  # [series, step of the week], without the highest and lowest week
    recent_week: Floats  # later weeks count for more, and swings scale with the level
    like_days: Floats  # `recent_week`, each day pooled with the days that resemble it
    off_daily: Floats  # [series, step]: the window less each day's level and `daily`
    off_weekly: Floats  # the window less its moving level and `like_days`
    nudges: Floats  # [series, any]: how far recent stretches stand from the profiles' level
    noise: Floats  # the size of a usual surprise

    @classmethod
    def of(cls, window: Window) -> Self:
        count, day = len(window), window.day
        medians = middle(window.sorted_days)
        within_day = window.days - medians[..., None]
        daily = middle(np.sort(np.ascontiguousarray(within_day[:, -14:].swapaxes(1, 2))))

        moving = (medians[:, None] @ _WEEK_AROUND)[:, 0]
        level = moving[:, -1:]
        swings = (window.days - moving[..., None]).reshape(count, WEEKS, -1)
        usual = (swings.sum(1) - swings.max(1) - swings.min(1)) / (WEEKS - 2)
        size = np.abs(moving[:, 3::7] - window.zero[:, None]) + 1
        weights = _RECENCY * (size[:, -1:] / size).clip(0.5, 2)
        recent = (weights[:, None] @ swings)[:, 0]
        scatter = np.square(swings - recent[:, None]).mean((1, 2))
        like_days = _pool_like_days(recent.reshape(count, 7, day), scatter)
        off_weekly = (swings - like_days[:, None]).reshape(count, -1)

        spans = (1, max(day // 6, 2), max(day, 3), max(3 * day, 5))
        nudges = [
            *(middle(np.sort(off_weekly[:, -span:])) for span in spans),
            moving[:, -11] - level[:, 0],
            middle(np.sort(moving)) - level[:, 0],
            median_of_seen(window.daily_means[:, -182:]) - mean_of_seen(window.daily_means[:, -7:]),
        ]
        off_daily = (within_day - daily[:, None]).reshape(count, -1)
        return cls(
            daily=daily + medians[:, -1:],
            usual_week=usual + level,
            recent_week=recent + level,
            like_days=like_days + level,
            off_daily=off_daily,
            off_weekly=off_weekly,
            nudges=np.stack(nudges, 1),
            noise=np.abs(off_weekly[:, -14 * day :]).mean(1) + 0.02,
        )


def _pool_like_days(week: Floats, scatter: Floats) -> Floats:
    """Working days share their evidence, and so do days off, with no calendar to say which."""
    products = week @ week.swapaxes(1, 2) / week.shape[2]
    squares = np.einsum("sdd->sd", products)
    distance = np.maximum(squares[:, None] + squares[..., None] - 2 * products, 0)
    likeness = np.exp(-distance / (2 * scatter[:, None, None] + 1e-4))
    return (likeness / likeness.sum(2, keepdims=True) @ week).reshape(len(week), -1)


def strongest_period(window: Window) -> tuple[NDArray[np.int64], Floats]:
    """The lag, up to three weeks, at which a series best repeats; and telling autocorrelations."""
    day, length = window.day, window.steps.shape[1]
    longest = length // 2
    centred = window.steps - window.steps.mean(1, keepdims=True)
    spectrum = np.fft.rfft(centred, 1 << (length + longest - 1).bit_length())
    sums = np.fft.irfft(np.square(spectrum.real) + np.square(spectrum.imag))[:, : longest + 1]
    # Partly undoing the taper leaves a period ahead of its multiples.
    taper = 1 - 0.8 * np.arange(longest + 1, dtype=np.float32) / length
    correlation = sums / (sums[:, :1] + 1e-3) / taper
    rebound = correlation - np.minimum.accumulate(correlation, axis=1)
    lag = np.maximum(np.round(np.minimum(correlation, rebound), 3).argmax(1), 1)
    at_lag = [part[np.arange(len(window)), lag, None] for part in (correlation, rebound)]
    fixed = correlation[:, [1, 2, max(day // 4, 3), day, 2 * day, 3 * day, 7 * day, 14 * day]]
    return lag, np.concatenate([fixed, *at_lag], axis=1)
