"""A window taken apart into a level, daily and weekly profiles, and what is left."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.forecasting.default.ordered import by_slot, mean_of_seen, median_of_seen, middle
from capcast.forecasting.default.steps.window import DAYS, WEEKS, Window

_RECENCY = (0.65 ** np.arange(WEEKS)[::-1] / (0.65 ** np.arange(WEEKS)).sum()).astype(np.float32)
_WEEK_AROUND = (np.abs(np.arange(DAYS)[:, None] - np.arange(DAYS).clip(3, DAYS - 4)) <= 3).astype(
    np.float32
) / 7
_LATELY = np.array([(np.arange(14) >= 14 - days) / days for days in (1, 3, 10)], np.float32)


@dataclass(frozen=True, eq=False)
class Seasons:
    """Profiles stand at the last week's level, and start where the horizon does."""

    daily: Floats  # [series, step of the day], at the last day's level
    usual_week: Floats  # [series, step of the week]: what most weeks agree on
    recent_week: Floats  # later weeks count for more, and swings scale with the level
    like_days: Floats  # `recent_week`, each day pooled with the days that resemble it
    off_daily: Floats  # [series, step]: the window less each day's level and `daily`
    off_weekly: Floats  # the window less its moving level and `like_days`
    off_lately: Floats  # [series, 3, step of the day]: `off_weekly` over 1, 3 and 10 days
    nudges: Floats  # [series, any]: how far other stretches stand from the profiles' level
    noise: Floats  # the size of a usual surprise

    @classmethod
    def of(cls, window: Window) -> Self:
        count, day = len(window), window.day
        medians = middle(window.sorted_days)
        within_day = window.days - medians[..., None]
        daily = middle(by_slot(within_day[:, -14:]))

        moving = (medians[:, None] @ _WEEK_AROUND)[:, 0]
        swings = (window.days - moving[..., None]).reshape(count, WEEKS, -1)
        ordered = by_slot(swings)
        usual = np.tile(daily, 7).clip(ordered[..., 2], ordered[..., 3])
        surprises = _tamed(swings - usual[:, None])
        size = np.abs(moving[:, 3::7] - window.zero[:, None]) + 1
        weights = _RECENCY * (size[:, -1:] / size).clip(0.5, 2)
        recent = (weights[:, None] @ (usual[:, None] + surprises))[:, 0]
        like_days = _pool_like_days(
            recent.reshape(count, 7, day), np.square(surprises).mean((1, 2))
        )

        off_weekly = (swings - like_days[:, None]).reshape(count, -1)
        tame = _tamed(off_weekly[:, None, -14 * day :]).reshape(count, 14, day)
        level = moving[:, -1] + tame[:, -7:].mean((1, 2))
        spans = (1, max(day // 6, 2), max(day, 3), max(3 * day, 5), max(day // 2, 7))
        levels = [
            *(moving[:, -1] + middle(np.sort(off_weekly[:, -span:])) for span in spans),
            moving[:, -1] + tame[:, -2:].mean((1, 2)),
            moving[:, -11] + tame[:, :7].mean((1, 2)),
            middle(np.sort(moving)),
        ]
        fading = _fading(day) @ tame.reshape(count, -1, 1)
        levels += list(moving[:, -1] + fading[..., 0].T)
        last_week = mean_of_seen(window.daily_means[:, -7:])
        nudges = [other - level for other in levels]
        nudges += [median_of_seen(window.daily_means[:, -span:]) - last_week for span in (98, 364)]
        return cls(
            daily=daily + medians[:, -1:],
            usual_week=usual + moving[:, -1:],
            recent_week=recent + level[:, None],
            like_days=like_days + level[:, None],
            off_daily=(within_day - daily[:, None]).reshape(count, -1),
            off_weekly=off_weekly,
            off_lately=_LATELY @ (tame - tame.mean(2, keepdims=True)),
            nudges=np.stack(nudges, 1),
            noise=np.abs(tame).mean((1, 2)) / 2 + np.abs(tame[:, -4:]).mean((1, 2)) / 2 + 0.01,
        )


def _fading(day: int) -> Floats:
    """Weights on a fortnight's steps that fade over hours, a day and a few days."""
    memories = np.array([[day / 12 + 0.7], [day / 2 + 1.5], [2 * day + 2]])
    weights = np.exp(np.arange(-14 * day, 0) / memories)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def _tamed(surprises: Floats) -> Floats:
    """[series, any, any] held to a few times their usual size, so that an incident is no habit."""
    bound = 5 * np.square(np.sqrt(np.abs(surprises)).mean((1, 2), keepdims=True))
    return np.minimum(np.maximum(surprises, -bound), bound)


def _pool_like_days(week: Floats, scatter: Floats) -> Floats:
    """Working days share their evidence, and so do days off, with no calendar to say which."""
    products = week @ week.swapaxes(1, 2) / week.shape[2]
    squares = np.einsum("sdd->sd", products)
    distance = np.maximum(squares[:, None] + squares[..., None] - 2 * products, 0)
    likeness = np.exp(-distance / (3 * scatter[:, None, None] + 1e-4))
    return (likeness / likeness.sum(2, keepdims=True) @ week).reshape(len(week), -1)
