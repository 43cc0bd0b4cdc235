"""What the network knows of each series as a whole."""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default.analogs import Analogs
from capcast.forecasting.default.growth import Growth
from capcast.forecasting.default.ordered import at_levels, middle
from capcast.forecasting.default.seasons import Seasons
from capcast.forecasting.default.window import DAYS, WEEKS, Window
from capcast.runtime.compiled import finite_kernel

_STRETCHES = np.array([35, 14, 7, 3, 1, 0])  # their edges, in days ago


def summarise(window: Window, seasons: Seasons, growth: Growth, analogs: Analogs) -> Floats:
    """[series, feature], each on a scale that suits it."""
    day, noise = window.day, seasons.noise[:, None]
    seen = window.measured.reshape(len(window), WEEKS, -1).mean(2, dtype=np.float32)
    period, rebound = (part[:, None] for part in analogs.strongest())
    lags = [analogs.stride, 2 * analogs.stride, max(day // 4, 3), *day * np.array([1, 2, 3, 7, 14])]
    signed = [*_levels(window), *_movements(window, seasons, growth)]
    positive = [
        _errors(window, seasons),
        _drifts(window, seasons) / noise,
        *_record(window, noise),
        7 * growth.unrest,
        noise,
        (~np.isnan(window.daily_means)).sum(1, keepdims=True) / DAYS,
        seen.mean(1, keepdims=True),
        np.full((len(window), 1), day / 24),
        period / day,
        analogs.mismatch_at(np.array(lags)),
    ]
    shares = [
        seen,
        rebound,
        period % day == 0,
        (np.diff(window.weeks[:, -1]) == 0).mean(1, keepdims=True),
    ]
    parts = [
        np.arcsinh(np.concatenate(signed, axis=1, dtype=np.float32)),
        np.log(np.concatenate(positive, axis=1, dtype=np.float32) + np.float32(1e-3)),
        *shares,
    ]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def _levels(window: Window) -> list[Floats]:
    """Where use stood in the latest steps, days and weeks, and how high in each quarter."""
    count, days = len(window), window.sorted_days
    highs = days[..., -1]
    return [
        window.steps[:, -3:],
        middle(days[:, -14:]),
        highs[:, -14:],
        days[:, -7:, [0, window.day // 4, 3 * window.day // 4]].reshape(count, -1),
        np.sort(highs)[:, [0, 10, 21, 31, 37, 39, 40]],
        at_levels(window.sorted_weeks)[..., [0, 3, 7, 11, 12, 15]].reshape(count, -1),
        np.nan_to_num(np.fmax.reduce(window.daily_peaks.reshape(count, 4, -1), axis=2)),
        window.zero[:, None],
    ]


def _movements(window: Window, seasons: Seasons, growth: Growth) -> list[Floats]:
    """Which way the level has gone, over hours to months."""
    noise, quarter = seasons.noise[:, None], max(window.day // 4, 1)
    return [
        seasons.off_weekly[:, -8 * quarter :].reshape(len(window), 8, -1).mean(2) / noise,
        np.diff(middle(window.sorted_days[:, -5:])) / noise,
        seasons.nudges / noise,
        7 * growth.slopes / noise,
        7 * window.slope[:, None] / noise,
        growth.slopes[:, :4] / (growth.unrest[:, 4:8] + 1e-3),
        100 * growth.rate[:, None],
    ]


def _record(window: Window, noise: Floats) -> list[Floats]:
    """How old the highest value is, and how closely others crowd under it, as at a ceiling."""
    ordered, highs = window.sorted_whole[:, 0], window.sorted_days[..., -1]
    record = ordered[:, -1:]
    height = np.abs(record - window.zero[:, None]) + 1e-3
    rivals = [
        ordered[:, [-2, -4, -10, -30]],
        np.sort(highs)[:, [-2, -3, -4, -6, -10, -21]],
        window.sorted_weeks[..., -1],
    ]
    days_ago = 1 + highs[:, ::-1].argmax(1, keepdims=True)
    return [(record - np.concatenate(rivals, axis=1)) / height, noise / height, days_ago / 7]


def _drifts(window: Window, seasons: Seasons) -> Floats:
    """How far what the profiles leave moves in a step, in a few, and so on to four days."""
    day, rest = window.day, seasons.off_weekly
    span, lags = max(10 * day, 28), (1, 2, 3, 6, max(day // 2, 4), day, 2 * day, 4 * day)
    moves = np.stack([rest[:, -span:] - rest[:, -span - lag : -lag] for lag in lags], axis=1)
    return _sizes(moves, np.array([0, span]))


def _errors(window: Window, seasons: Seasons) -> Floats:
    """How far off six simple forecasts were in five stretches."""
    steps, day = window.steps, window.day
    span = _STRETCHES[0] * day
    errors = np.empty((len(steps), 6, span), np.float32)
    for row, lag in enumerate((1, day, 7 * day)):
        np.subtract(steps[:, -span:], steps[:, -span - lag : -lag], out=errors[:, row])
    for row, rest in enumerate((seasons.off_daily, seasons.off_weekly, steps), 3):
        errors[:, row] = rest[:, -span:]
    return _sizes(errors, span - _STRETCHES * day)


def _sizes(errors: Floats, edges: NDArray[np.int64]) -> Floats:
    sizes = np.empty((len(errors), 2, errors.shape[1], len(edges) - 1), np.float32)
    _mean_sizes(errors, edges, sizes)
    return sizes.reshape(len(errors), -1)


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
