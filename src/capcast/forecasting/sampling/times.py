"""Instants of the future, joint across series, at the source's own step.

A share of time needs no whole paths: it is a chance at a random instant. Each sampled time is one
step of its own path, so a few thousand reach further into the tails than a few whole paths do.
It replays the same time of the week in the past, with three guards for sums:

- Within the step it keeps the replayed shape, so brief spikes add up only as often as they did.
- It is never under the replayed use. Ranks alone would scatter a cluster that runs flat out.
- Of two past days, each series takes the one on which it was busier then. A few weeks hold few
  long episodes, so those that never met may well meet next week; quick noise is hardly changed.
"""

from dataclasses import dataclass
from math import gcd
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Ints, Mask, Singles
from capcast.core.clock import Times
from capcast.core.durations import DAY, MINUTE
from capcast.forecasting.distributions import rows_at_once
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid, last_columns
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS
from capcast.forecasting.sampling import bounds
from capcast.forecasting.sampling.paths import Draws, Indices, Replay, replayed_steps, stand_ins
from capcast.runtime.compiled import kernel
from capcast.runtime.threads import in_parallel

_REPLAYED_DAYS = 14  # what is older speaks through the model
_MOST_PARTS = 60
_MOST_PATHS = 4096
_KEPT_CELLS = 2_000_000  # series times steps; a larger fleet keeps a sample of the horizon's steps
_HOURS_A_WEEK = 168
_FULL = 255


@dataclass(frozen=True, eq=False)
class SampledTimes:
    draws: Draws
    columns: Indices  # [2, time]: the same time of day on two past days
    parts: Indices  # which sample within the step

    def __len__(self) -> int:
        return len(self.parts)


@dataclass(frozen=True, eq=False)
class Sampler:
    """A forecast reduced to what sampling times needs, which is little enough to keep."""

    horizon: Horizon
    steps: Ints  # the horizon's steps that are kept
    times: Times  # when those start
    weekend: Mask  # [past column]
    replay: Replay
    ceilings: Singles  # [series, kept step]: the most that the model's draw counts for
    lifts: Singles  # [series, kept step]: the factor on the replayed use
    peaks: Singles  # [series, past column]
    shapes: NDArray[np.uint8]  # [series, past column, part]: the share of its peak, out of _FULL

    @classmethod
    def empty(cls, horizon: Horizon, series: int = 0, parts: int = 1, clock: int = 0) -> Self:
        """Room for that many series, whose horizon starts at a time on their `clock`."""
        steps = _kept_steps(horizon.steps, series)
        width = replayed_steps(DAY // horizon.step, _REPLAYED_DAYS)
        days = (clock + np.arange(-width, 0) * horizon.step) // DAY
        ahead, behind = (series, len(steps)), (series, width)
        replay = Replay(
            np.empty((*ahead, len(LEVELS)), np.float32),
            np.empty(ahead, np.float32),
            np.empty(behind, np.int32),
        )
        return cls(
            horizon,
            steps,
            horizon.start + steps * horizon.step,
            ~np.is_busday(days.astype("datetime64[D]")),
            replay,
            np.empty(ahead, np.float32),
            np.empty(ahead, np.float32),
            np.empty(behind, np.float32),
            np.empty((*behind, parts), np.uint8),
        )

    @classmethod
    def of(cls, forecast: Forecast) -> Self:
        past = forecast.past
        horizon, day, parts = past.horizon, past.steps_a_day, _parts(past)
        made = cls.empty(horizon, len(past), parts, int(past.origins[0]))
        width, origin = len(made.weekend), int(past.instants(np.zeros(1))[0, 0])
        records, large = bounds.records(past)

        def fill(rows: slice) -> None:
            batch = past.history.take(rows)
            fine = Grid.of(batch, Horizon(origin, horizon.step // parts, 1))
            samples = last_columns(fine.values, width * parts).reshape(len(batch), width, parts)
            peaks = np.fmax.reduce(samples, axis=2)
            replay = Replay.of(batch.series, peaks, forecast.distribution.quantiles(rows), day)
            lent = np.arange(len(batch))[:, None], stand_ins(peaks, day)
            with np.errstate(divide="ignore", invalid="ignore"):
                shares = np.nan_to_num(samples / peaks[..., None], nan=1).clip(0, 1)
            made.shapes[rows] = np.ceil(shares * _FULL)[lent]
            made.peaks[rows] = np.nan_to_num(peaks[lent]).clip(0)

            ceilings, lifts = bounds.of(replay.quantiles, records[rows], large[rows], day)
            made.ceilings[rows], made.lifts[rows] = ceilings[:, made.steps], lifts[:, made.steps]
            made.replay.quantiles[rows] = np.minimum(
                replay.quantiles[:, made.steps], made.ceilings[rows, :, None]
            )
            made.replay.lasting[rows] = replay.lasting[:, made.steps]
            made.replay.ranks[rows] = replay.ranks

        in_parallel(fill, len(past), min(rows_at_once(horizon.steps * len(LEVELS)), 64))
        return made

    def sample_times(self, count: int, seed: int) -> SampledTimes:
        """Spread evenly over the kept steps, in their order."""
        chance, order = np.random.default_rng(seed), np.arange(count, dtype=np.int32)
        width, day = len(self.weekend), DAY // self.horizon.step
        steps = (np.arange(count) * len(self.steps) // count).astype(np.int32)
        first, other_week = self.steps[steps] + 7 * day * chance.integers(width, size=(2, count))
        second = first + day * chance.integers(width, size=count)
        alike = self.weekend[first % width] == self.weekend[second % width]
        columns = np.array([first, np.where(alike, second, other_week)]) % width
        return SampledTimes(
            Draws.of(steps, chance.permutation(order % _MOST_PATHS), width, chance),
            columns.astype(np.int32),
            chance.integers(self.shapes.shape[2], size=count, dtype=np.int32),
        )

    def read(self, rows: Ints, times: SampledTimes) -> Singles:
        """[row, time] of use, which is never negative."""
        kept, peaks, draws = self.replay, self.peaks[rows], times.draws
        columns = np.empty((len(rows), len(times)), np.int32)
        _busier(peaks + np.roll(peaks, 1, 1) + np.roll(peaks, -1, 1), times.columns, columns)
        use = Replay(kept.quantiles[rows], kept.lasting[rows], kept.ranks[rows]).read(
            draws, columns
        )
        known = (self.ceilings[rows], self.lifts[rows], peaks, self.shapes[rows])
        _bound_and_shape(*known, draws.steps, columns, times.parts, use)
        return use


def _parts(past: Grid) -> int:
    """Into how many parts of whole minutes to cut a step, for most series to have a sample each."""
    sampled = max(np.median(past.history.steps) * 0.9, MINUTE)
    minutes = past.horizon.step // MINUTE
    fitting = range(min(int(past.horizon.step / sampled), _MOST_PARTS), 0, -1)
    return next((parts for parts in fitting if minutes % parts == 0), 1)


def _kept_steps(steps: int, series: int) -> Ints:
    """Every step, or every so many by a stride that visits all hours of the week."""
    stride = max(steps // max(_KEPT_CELLS // max(series, 1), _HOURS_A_WEEK), 1)
    while gcd(stride, _HOURS_A_WEEK) > 1:
        stride -= 1
    return np.arange(steps - 1, -1, -stride)[::-1]


@kernel
def _busier(levels: Singles, pairs: Indices, columns: Indices) -> None:
    for row in range(len(columns)):
        for i in range(columns.shape[1]):
            first, second = np.uint32(pairs[0, i]), np.uint32(pairs[1, i])
            columns[row, i] = second if levels[row, second] > levels[row, first] else first


@kernel
def _bound_and_shape(
    ceilings: Singles,
    lifts: Singles,
    peaks: Singles,
    shapes: NDArray[np.uint8],
    steps: Indices,
    columns: Indices,
    parts: Indices,
    use: Singles,
) -> None:
    for row in range(len(use)):
        for i in range(use.shape[1]):
            column, step = np.uint32(columns[row, i]), np.uint32(steps[i])
            peak = max(peaks[row, column] * lifts[row, step], min(use[row, i], ceilings[row, step]))
            use[row, i] = peak * shapes[row, column, np.uint32(parts[i])] * np.float32(1 / _FULL)
