"""Instants of the future, joint across series, at the source's own step.

A share of time needs no whole paths: it is a chance at a random instant. Each moment is one step
of its own path, so a few thousand reach further into the tails than as many steps of a few paths.
Within the step it keeps the shape of the replayed one, so that spikes of a few minutes in the
same hour add up only as often as they did.
"""

from dataclasses import dataclass
from math import gcd
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.clock import MINUTE
from capcast.compiled import in_parallel
from capcast.forecasting.distributions import rows_at_once
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS
from capcast.forecasting.paths import Draws, Indices, Replay, Singles, latest, replayed_steps

_MOST_PARTS = 60
_MOST_PATHS = 4096
_KEPT_CELLS = 2_000_000  # series times steps; a larger fleet keeps a sample of the horizon's steps
_HOURS_A_WEEK = 168
_FULL = 255


@dataclass(frozen=True, eq=False)
class Moments:
    draws: Draws
    samples: Indices  # the past sample that each replays

    def __len__(self) -> int:
        return len(self.samples)


@dataclass(frozen=True, eq=False)
class Sampler:
    """A forecast reduced to what drawing moments needs, which is little enough to keep."""

    horizon: Horizon
    steps: NDArray[np.int64]  # the horizon's steps that are kept
    replay: Replay
    shapes: NDArray[np.uint8]  # [series, past sample]: its share of its step's peak, out of _FULL

    @classmethod
    def of(cls, forecast: Forecast) -> Self:
        past, count = forecast.past, len(forecast.past)
        horizon, day = past.horizon, past.steps_a_day
        steps, width = _kept_steps(horizon.steps, count), replayed_steps(day)
        parts = _parts(past)
        quantiles = np.empty((count, len(steps), len(LEVELS)), np.float32)
        lasting, ranks = (
            np.empty(quantiles.shape[:2], np.float32),
            np.empty((count, width), np.int32),
        )
        shapes = np.empty((count, width * parts), np.uint8)

        def fill(rows: slice) -> None:
            batch = past.history.take(rows)
            fine = Grid.of(batch, Horizon(horizon.start, horizon.step // parts, 1))
            samples = latest(fine.values, width * parts).reshape(len(batch), width, parts)
            peaks = np.fmax.reduce(samples, axis=2)
            with np.errstate(divide="ignore", invalid="ignore"):
                share = np.nan_to_num(samples / peaks[..., None], nan=1).clip(0, 1)
            shapes[rows] = np.ceil(share * _FULL).reshape(len(batch), -1)
            replay = Replay.of(batch.series, peaks, forecast.distribution.quantiles(rows), day)
            quantiles[rows], lasting[rows] = replay.quantiles[:, steps], replay.lasting[:, steps]
            ranks[rows] = replay.ranks

        in_parallel(fill, count, min(rows_at_once(horizon.steps * len(LEVELS)), 64))
        return cls(horizon, steps, Replay(quantiles, lasting, ranks), shapes)

    def moments(self, count: int, seed: int) -> Moments:
        """Spread evenly over the kept steps, in their order, and over the past's samples."""
        chance, order = np.random.default_rng(seed), np.arange(count)
        width, samples = self.replay.ranks.shape[1], self.shapes.shape[1]
        steps = (order * len(self.steps) // count).astype(np.int32)
        replayed = chance.permutation((order + chance.random()) * samples / count).astype(np.int32)
        paths = chance.permutation(order % _MOST_PATHS).astype(np.int32)
        return Moments(
            Draws.of(steps, replayed // (samples // width), paths, width, chance), replayed
        )

    def read(self, rows: NDArray[np.int64], moments: Moments) -> Singles:
        """[row, moment] of use, which is never negative."""
        kept = self.replay
        use = Replay(kept.quantiles[rows], kept.lasting[rows], kept.ranks[rows]).read(moments.draws)
        use *= self.shapes[rows].take(moments.samples, axis=1)
        use *= 1 / _FULL
        return np.maximum(use, 0, out=use)


def _parts(past: Grid) -> int:
    """Into how many equal whole minutes a step is cut, so that most series have a sample in each."""
    sampled = max(np.median(past.history.steps) * 0.9, MINUTE) if len(past) else MINUTE
    minutes = past.horizon.step // MINUTE
    fitting = range(min(int(past.horizon.step / sampled), _MOST_PARTS), 0, -1)
    return next((parts for parts in fitting if minutes % parts == 0), 1)


def _kept_steps(steps: int, series: int) -> NDArray[np.int64]:
    """Every step, or every so many by a stride that visits all hours of the week."""
    stride = max(steps // max(_KEPT_CELLS // max(series, 1), _HOURS_A_WEEK), 1)
    while gcd(stride, _HOURS_A_WEEK) > 1:
        stride -= 1
    return np.arange(steps - 1, -1, -stride)[::-1]
