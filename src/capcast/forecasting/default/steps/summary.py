"""What the step network knows of each series as a whole."""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default.network import Features
from capcast.forecasting.default.ordered import at_levels, middle
from capcast.forecasting.default.steps.analogs import Analogs
from capcast.forecasting.default.steps.growth import Growth
from capcast.forecasting.default.steps.seasons import Seasons
from capcast.forecasting.default.steps.window import DAYS, WEEKS, Window
from capcast.forecasting.default.steps.years import Years
from capcast.forecasting.grid import last_columns
from capcast.runtime.compiled import finite_kernel

_STRETCHES = np.array([35, 14, 7, 3, 1, 0])  # their edges, in days ago


def summarise(
    window: Window,
    seasons: Seasons,
    growth: Growth,
    analogs: Analogs,
    years: Years,
    resources: Floats,
) -> Features:
    """Each feature on a scale that suits it."""
    day, noise = window.day, seasons.noise[:, None]
    seen = window.measured.reshape(len(window), WEEKS, -1).mean(2, dtype=np.float32)
    period, rebound = analogs.strongest()
    lags = [analogs.stride, 2 * analogs.stride, max(day // 4, 3), *day * np.array([1, 2, 3, 7, 14])]
    signed = _levels(window) | _movements(window, seasons, growth) | {"years": years.summary}
    positive = {
        "errors of simple forecasts": _errors(window, seasons),
        "drifts": _drifts(window, seasons) / noise,
        "scatter of changes": 7 * growth.changes.scatter,
        "quartiles of changes": 7 * growth.changes.quartile_gap,
        "noise": noise,
        "noise of the level": noise / (np.abs(window.zero[:, None]) + 1e-3),
        "days of history": (~np.isnan(window.daily_means)).sum(1) / DAYS,
        "share seen": seen.mean(1),
        "steps a day": np.full(len(window), day / 24),
        "period": period / day,
        "mismatch by lag": analogs.mismatch_at(np.array(lags)),
    }
    shares = {
        "share seen by week": seen,
        "strength of the period": rebound,
        "period of whole days": period % day == 0,
        "repeats": (np.diff(window.weeks[:, -1]) == 0).mean(1),
        "resource": resources,
    }
    groups = (
        {name: np.arcsinh(part) for name, part in signed.items()}
        | {name: np.log(part + 1e-3) for name, part in positive.items()}
        | shares
    )
    return Features.of(groups, len(window))


def _levels(window: Window) -> dict[str, Floats]:
    """Where use stood in the latest steps, days and weeks, and how high in each quarter."""
    days, quarters = window.sorted_days, last_columns(window.daily_peaks, 364)
    return {
        "last steps": window.steps[:, -3:],
        "daily medians": middle(days[:, -14:]),
        "daily peaks": days[:, -7:, -1],
        "daily quartiles": days[:, -3:, [0, window.day // 4, 3 * window.day // 4]],
        "ranked daily peaks": np.sort(days[..., -1])[:, [0, 10, 21, 31, 37, 39, 40]],
        "weekly quantiles": at_levels(window.sorted_weeks)[..., [0, 3, 7, 11, 15]],
        "quarterly peaks": np.nan_to_num(np.fmax.reduce(quarters.reshape(-1, 4, 91), axis=2)),
        "zero": window.zero,
    }


def _movements(window: Window, seasons: Seasons, growth: Growth) -> dict[str, Floats]:
    """Which way the level has gone, over hours to years."""
    noise, quarter = seasons.noise[:, None], max(window.day // 4, 1)
    lately = seasons.off_weekly[:, -8 * quarter :].reshape(len(window), 8, -1).mean(2)
    return {
        "off the profile": lately / noise,
        "changes of the median": np.diff(middle(window.sorted_days[:, -5:])) / noise,
        "other levels": seasons.nudges / noise,
        "slopes": 7 * growth.slopes / noise,
        "agreement on slopes": growth.changes.median / (growth.changes.quartile_gap + 1e-3),
        "compound rate": 100 * growth.rate,
    }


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
