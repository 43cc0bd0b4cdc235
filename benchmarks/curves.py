"""The three basic curves with their 80% intervals, against a loop of numpy.polyfit.

Both sides start from the same matrix of hourly peaks, and the answers are checked to agree.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import stdtrit
from timing import best_seconds, show_ratio

from capcast.core.history import History, with_facts
from capcast.core.time.durations import HOUR
from capcast.forecasting.classical import model_named
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon

SERIES, PAST, AHEAD, BLOCK = 10_000, 28 * 24, 7 * 24, 3 * 24
LEVELS = np.array([0.1, 0.5, 0.9])
SCALES = {
    "linear": (lambda y: y, lambda z: z),
    "exponential": (np.log, np.exp),
    "s-curve": (lambda y: np.log(y / (100 - y)), lambda z: 100 / (np.exp(-z) + 1)),
}


def cpu_fleet(series, past, ahead):
    """Hourly percentages that wander round a daily wave."""
    rng, hours = np.random.default_rng(0), np.arange(past)
    drift, noise = rng.normal(0, [[[0.15]], [[3]]], (2, series, past))
    values = (45 + 10 * np.sin(2 * np.pi * hours / 24) + drift.cumsum(1) + noise).clip(1, 99)
    names = pl.DataFrame(
        {"host": [f"h{i:05}" for i in range(series)], "metric": "cpu", "unit": "%"}
    )
    offsets, times = np.arange(series + 1) * past, np.tile(hours * HOUR, series)
    history = History(with_facts(names), offsets, times, values.ravel())
    return Grid.of(history, Horizon(history.end, HOUR, ahead))


def polyfit_loop(rows, forward, inverse):
    """All that series of one length share is worked out once, outside the loop."""
    x, future = np.arange(PAST), np.arange(PAST, PAST + AHEAD)
    terms, ahead = np.vander(x, 2), np.vander(future, 2)
    bread, totals = np.linalg.inv(terms.T @ terms), terms.cumsum(0)[:-1]
    residue = x.sum() - np.trace(bread @ totals.T @ totals)
    leverage = (ahead @ bread * ahead).sum(1)
    wander = ((ahead @ bread @ totals.T) ** 2).sum(1) + np.arange(1, AHEAD + 1)
    side, t = np.sign(LEVELS - 0.5), stdtrit(6, LEVELS)

    def bands(values):
        scaled = forward(values)
        line = np.polyfit(x, scaled, 1)
        residuals = scaled - np.polyval(line, x)
        squares, blocks = residuals @ residuals, residuals[PAST % BLOCK :].reshape(-1, BLOCK)
        moves = np.diff(blocks.mean(1))
        excess = moves @ moves - 2 * len(moves) / BLOCK * blocks.var(1, ddof=1).mean()
        walk = min(
            max(excess / (len(moves) - 1) * 3 * BLOCK / (2 * BLOCK**2 + 1), 0), squares / residue
        )
        noise = max(squares - walk * residue, 0) / (PAST - 2)
        own = np.maximum(side * np.quantile(residuals, LEVELS, method="weibull"), 0)
        lasting = (noise * leverage + walk * wander)[:, None]
        reach = np.sqrt(own**2 * noise * PAST / squares + t**2 * lasting)
        return inverse(np.polyval(line, future)[:, None] + side * reach).clip(0, 100)

    return np.array([bands(values) for values in rows])


def compare(past, name):
    def ours():
        return model_named(name).forecast(replace(past)).quantiles(LEVELS)  # with nothing cached

    def theirs():
        return polyfit_loop(past.values, *SCALES[name])

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-4, atol=1e-4)
    job = f"{name}, {SERIES:,} series"
    show_ratio(job, best_seconds(ours, 5), "numpy.polyfit", best_seconds(theirs, 2))


if __name__ == "__main__":
    grid = cpu_fleet(SERIES, PAST, AHEAD)
    for curve in SCALES:
        compare(grid, curve)
