"""Instants of the future, joint across series, at the source's own step.

A share of time needs no whole paths: it is a chance at a random instant. Each sampled time is one
step of its own path, so a few thousand reach further into the tails than a few whole paths do.
It replays the same time of the week in the past, with three guards for sums:

- Within the step it keeps the replayed shape, so brief spikes add up only as often as they did.
- It is never under the replayed use. Ranks alone would scatter a cluster that runs flat out.
- At some times, a series takes an episode of several hours from another day, if that was higher. A
  few weeks hold few such episodes, and those that never coincided may do so next week.
"""

from dataclasses import dataclass
from math import gcd
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats, Ints, Mask, Singles
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY, MINUTE
from capcast.forecasting.distributions import rows_at_once
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid, last_columns
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS, NINTH, TENTH
from capcast.forecasting.sampling.paths import Draws, Indices, Replay, replayed_steps, stand_ins
from capcast.runtime.compiled import kernel
from capcast.runtime.threads import in_parallel

_REPLAYED_DAYS = 14  # what is older speaks through the model
_BUSY_SHARE = 1 / 8  # of the sampled times, at which episodes are taken from other days
_OTHER_DAYS, _EPISODE_STEPS = 9, 5
_MOST_PARTS = 60
_MOST_PATHS = 4096
_KEPT_CELLS = 2_000_000  # series times steps; a larger fleet keeps a sample of the horizon's steps
_HOURS_A_WEEK = 168
_FULL = 255
_PEAK_RISK = 0.3  # no draw passes the peak that has this chance of being passed
_TRUSTED = np.searchsorted(LEVELS, 0.975)  # beyond it, the replayed past stands in
_BURSTY = 0.25  # tomorrow's 80% interval, as a share of the recent peak


@dataclass(frozen=True, eq=False)
class SampledTimes:
    draws: Draws
    columns: Indices  # [time, any]: the past step to replay, then the same on other days or -1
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
    held: Singles  # [series, past column]: the level kept up in the steps around it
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
            np.empty(behind, np.float32),
            np.empty((*behind, parts), np.uint8),
        )

    @classmethod
    def of(cls, forecast: Forecast) -> Self:
        past = forecast.past
        horizon, day, parts = past.horizon, past.steps_a_day, _parts(past)
        made = cls.empty(horizon, len(past), parts, int(past.origins[0]))
        width, origin = len(made.weekend), int(past.instants(np.zeros(1))[0, 0])
        demand, ahead = forecast.demand(), np.arange(horizon.steps) + 1
        likely = demand.rising(_PEAK_RISK)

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
            lows = made.peaks[rows] * shares.min(2)[lent]
            around = np.arange(_EPISODE_STEPS) - _EPISODE_STEPS // 2
            made.held[rows] = np.median([np.roll(lows, by, 1) for by in around], axis=0)

            highest = np.stack([np.interp(ahead, demand.knots, own) for own in likely[rows]])
            ceilings, lifts = _bounds(replay.quantiles, highest, made.peaks[rows].max(1), day)
            made.ceilings[rows], made.lifts[rows] = ceilings[:, made.steps], lifts[:, made.steps]
            made.replay.quantiles[rows] = np.minimum(
                replay.quantiles[:, made.steps], made.ceilings[rows, :, None]
            )
            made.replay.lasting[rows] = replay.lasting[:, made.steps]
            made.replay.ranks[rows] = replay.ranks

        in_parallel(fill, len(past), min(rows_at_once(horizon.steps * len(LEVELS)), 64))
        return made

    @property
    def samples(self) -> int:
        """How many the source would record over the horizon."""
        return self.horizon.steps * self.shapes.shape[2]

    def sample_times(self, count: int, seed: int) -> SampledTimes:
        """Spread evenly over the kept steps, in their order."""
        chance, order = np.random.default_rng(seed), np.arange(count, dtype=np.int32)
        width, day = len(self.weekend), DAY // self.horizon.step
        steps = (np.arange(count) * len(self.steps) // count).astype(np.int32)
        weeks, days = chance.integers(width, size=(2, count, 1 + _OTHER_DAYS))
        same_weekday = (self.steps[steps, None] + 7 * day * weeks) % width
        any_day = (same_weekday + day * days) % width
        columns = np.where(
            self.weekend[any_day] == self.weekend[same_weekday], any_day, same_weekday
        )
        columns[:, 0] = same_weekday[:, 0]
        columns[chance.random(count) >= _BUSY_SHARE, 1:] = -1
        return SampledTimes(
            Draws.of(steps, chance.permutation(order % _MOST_PATHS), width, chance),
            columns.astype(np.int32),
            chance.integers(self.shapes.shape[2], size=count, dtype=np.int32),
        )

    def read(self, rows: Ints, times: SampledTimes) -> Singles:
        """[row, time] of use, which is never negative."""
        kept, peaks, draws = self.replay, self.peaks[rows], times.draws
        columns = np.empty((len(rows), len(times)), np.int32)
        _busiest(peaks, self.held[rows], times.columns, columns)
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


def _bounds(quantiles: Floats, highest: Floats, records: Floats, day: int) -> tuple[Floats, Floats]:
    """[series, step]: a ceiling on the model's draws, and a factor on the replayed use.

    A sum at a small risk is decided by its parts' far tails, which no history can pin down. Smooth
    quantiles cannot say whether bursts coincide, so a bursty series is only replayed, and grows
    from week to week as its forecast does.
    """
    high, week = quantiles[..., NINTH], min(7 * day, quantiles.shape[1])
    bursty = ((high - quantiles[..., TENTH])[:, :day].mean(1) > _BURSTY * records)[:, None]
    sums = np.pad(high.clip(0).cumsum(1, dtype=float), ((0, 0), (1, 0)))
    weekly = np.pad(sums[:, week:] - sums[:, :-week], ((0, 0), (week - 1, 0)), mode="edge")
    growth = np.maximum(weekly / np.maximum(weekly[:, :1], 1e-300), 1)
    ceilings = np.minimum(highest, quantiles[..., _TRUSTED])
    return np.where(bursty, 0, ceilings), np.where(bursty, growth, 1)


@kernel
def _busiest(peaks: Singles, held: Singles, offered: Indices, columns: Indices) -> None:
    """The first column offered, unless another holds a level above that one's peak."""
    for row in range(len(columns)):
        for i in range(columns.shape[1]):
            best = np.uint32(offered[i, 0])
            top = peaks[row, best]
            for j in range(1, offered.shape[1] if offered[i, 1] >= 0 else 1):
                column = np.uint32(offered[i, j])
                best = column if held[row, column] > top else best
                top = max(top, held[row, column])
            columns[row, i] = best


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
