"""Joint paths from quantiles per step, ordered as the fleet's own past was ordered.

Path j replays the same stretch of the past for every series (the Schaake shuffle): where a series
was unusually high then, the path takes a high quantile. So spikes last as long as they did, and
series that peaked together still do. What widens with lead time is a drift that each path keeps,
and series drift together as far as their pasts moved together.
"""

import zlib
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy from scipy.special import ndtr, ndtri

from capcast.core.arrays import Floats, Ints, Singles
from capcast.forecasting.demand import Demand
from capcast.forecasting.grid import Grid, last_columns
from capcast.forecasting.levels import LOGITS, NINTH, TENTH, logit, quantiles_at
from capcast.runtime.compiled import kernel

type Indices = NDArray[np.int32]

_REPLAYED_DAYS = 28
_SHARED_DRIFT = 0.1  # the correlation of two unrelated series' drifts
_RANKINGS = 3
_SLACK = 0.05  # of the width of the peak's 80% interval
_FINENESS = 2**15  # how many normal scores there are to choose from
_REACH, _NOTCHES = 4.3, 2**13  # the furthest score, and the notches of the table that reads it


def draw(past: Grid, quantiles: Floats, count: int, seed: int) -> Floats:
    """`count` paths a series, as [series, path, step], from `quantiles[series, step, LEVELS]`."""
    day, steps = past.steps_a_day, quantiles.shape[1]
    width = replayed_steps(day, _REPLAYED_DAYS)
    chance = np.random.default_rng(seed)
    starts = ((chance.random() + np.arange(count)) * width / count).astype(np.int32)
    path, step = np.indices((count, steps), dtype=np.int32).reshape(2, -1)
    replay = Replay.of(past.series, last_columns(past.values, width), quantiles, day)
    drawn = replay.read(Draws.of(step, path, width, chance), (starts[path] + step)[None] % width)
    return drawn.reshape(len(past), count, steps)


def with_peaks(drawn: Floats, demand: Demand, seed: int) -> Floats:
    """The paths, each changed only at its highs, so that their running peaks have this demand.

    Quantiles per step cannot say how high the highest step goes. At each knot the paths are ranked
    by their peak so far, and each is given the demand's quantile at its rank.
    """
    count, drawn = drawn.shape[1], drawn.astype(float)
    levels = (np.arange(count) + np.random.default_rng(seed).uniform(0.01, 0.99)) / count
    peaks, start = np.full(drawn.shape[:2], -np.inf), 0
    for stop, kept in zip(demand.knots, demand.quantiles.swapaxes(0, 1), strict=True):
        stretch, start = drawn[..., start:stop], stop
        place = stretch.argmax(2, keepdims=True)
        highest, wanted = np.take_along_axis(stretch, place, 2)[..., 0], np.empty_like(peaks)
        claims, targets = highest, quantiles_at(kept, levels)
        for _ in range(_RANKINGS):  # a path cannot give up an old peak, so others make way for it
            order = np.maximum(peaks, claims).argsort(axis=1, kind="stable")
            np.put_along_axis(claims := wanted, order, targets, axis=1)
        # To lift a quiet stretch by a hair above an old peak would only make a false spike.
        slack = _SLACK * (kept[:, NINTH] - kept[:, TENTH])[:, None]
        is_lifted = (highest > peaks) | (wanted > peaks + slack)
        wanted = np.maximum(wanted, peaks)
        np.put_along_axis(stretch, place, np.where(is_lifted, wanted, highest)[..., None], 2)
        np.minimum(stretch, wanted[..., None], out=stretch)
        peaks = np.where(is_lifted, wanted, peaks)
    return drawn


def generators(series: pl.DataFrame, seed: int) -> list[np.random.Generator]:
    """One for each series, seeded by name so that the rest of the batch cannot change its draws."""
    names = ("\0".join(key).encode() for key in series.select("host", "metric").iter_rows())
    return [np.random.default_rng([seed, zlib.crc32(name)]) for name in names]


def replayed_steps(steps_a_day: int, days: int) -> int:
    """That many days, or whole weeks enough to rank where steps are long."""
    return max(days * steps_a_day, 8 * 7)


def stand_ins(recent: Floats, day: int) -> Ints:
    """[series, column]: the column itself or, for a gap, one that was seen.

    That is the same time of another week, or else of another day, or else any. Gaps take the seen
    ones in turn, so series with the same gaps stay in step.
    """
    columns = np.broadcast_to(np.arange(recent.shape[1]), recent.shape).copy()
    known = ~np.isnan(recent)
    for period in (7 * day, day, 1):
        if len(rows := np.flatnonzero(~known.all(1))):
            seen, lent = (x[rows].reshape(len(rows), -1, period) for x in (known, columns))
            count = seen.sum(1, keepdims=True)
            turn = ((~seen).cumsum(1) - 1) % np.maximum(count, 1)
            lender = np.take_along_axis((~seen).argsort(axis=1, kind="stable"), turn, axis=1)
            lent = np.where(seen, lent, np.take_along_axis(lent, lender, axis=1))
            columns[rows] = lent.reshape(len(rows), -1)
            known[rows] = (seen | (count > 0)).reshape(len(rows), -1)
    return columns


@dataclass(frozen=True, eq=False)
class Draws:
    """The chance that all series share. A draw is a future step of a path."""

    steps: Indices
    paths: Indices
    within: Indices  # where it falls within its rank, so that tails reach beyond the extremes seen
    drift_columns: Indices  # [path]: the past column that lends its ranks to the drift
    drift_within: Indices
    shared_drift: Singles

    @classmethod
    def of(cls, steps: Indices, paths: Indices, width: int, chance: np.random.Generator) -> Self:
        count, cell = int(paths.max(initial=-1)) + 1, max(_FINENESS // width, 1)
        lenders = chance.permutation((chance.random() + np.arange(count)) * width / count)
        return cls(
            steps,
            paths,
            chance.integers(cell, size=len(steps), dtype=np.int32),
            lenders.astype(np.int32),
            chance.integers(cell, size=count, dtype=np.int32),
            chance.standard_normal(count, dtype=np.float32),
        )


@dataclass(frozen=True, eq=False)
class Replay:
    """All that drawing needs to know of some series."""

    quantiles: Singles  # [series, step, LEVELS]
    lasting: Singles  # [series, step]: the share of the variance that is drift
    ranks: Indices  # [series, past column]

    @classmethod
    def of(cls, series: pl.DataFrame, recent: Floats, quantiles: Floats, day: int) -> Self:
        own = [chance.random(recent.shape[1]) for chance in generators(series, 0)]
        surprises = np.take_along_axis(_surprises(recent, day), stand_ins(recent, day), axis=1)
        ranks = _ranks(surprises, np.reshape(own, recent.shape))
        table = np.ascontiguousarray(quantiles, np.float32)
        return cls(table, _lasting_share(table, day), ranks)

    def read(self, draws: Draws, columns: Indices) -> Singles:
        """[series, draw], replaying `columns[series or 1, draw]` of the past."""
        width = self.ranks.shape[1]
        scores = _normal_scores(width)
        own = scores[self.ranks[:, draws.drift_columns], draws.drift_within]
        drifts = _SHARED_DRIFT**0.5 * draws.shared_drift + (1 - _SHARED_DRIFT) ** 0.5 * own
        weights = np.sqrt(np.stack([1 - self.lasting, self.lasting], axis=2))
        drawn = np.empty((len(self.ranks), len(draws.steps)), np.float32)
        tables = (self.quantiles, weights, self.ranks, np.ascontiguousarray(drifts), scores)
        chosen = (draws.steps, columns, draws.paths, draws.within)
        _read(*tables, _places(), *chosen, drawn)
        return drawn


def _surprises(recent: Floats, day: int) -> Floats:
    """Each step less what is usual for its time of day, in that time's usual spread."""
    days = recent.reshape(len(recent), recent.shape[1] // day, day)
    seen = (~np.isnan(days)).sum(1, keepdims=True)
    usual = np.take_along_axis(np.sort(days, axis=1), seen // 2, axis=1)
    spread = np.nansum(np.abs(days - usual), axis=1, keepdims=True) / np.maximum(seen, 1)
    spread += 0.1 * spread.mean(2, keepdims=True)
    return ((days - usual) / np.where(spread > 0, spread, 1)).reshape(recent.shape)


def _ranks(surprises: Floats, chance: Floats) -> Indices:
    """Ranks from 0 along each row. Chance orders ties."""
    # One sort of whole numbers: the value's bits, made to rise with it, above the chance's.
    bits = (surprises.astype(np.float32) + 0).view(np.int32)
    rising = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits).astype(np.int64)
    order = ((rising << 32) + (chance * 2**32).astype(np.int64)).argsort(axis=1)
    ranks = np.empty(order.shape, np.int32)
    np.put_along_axis(ranks, order, np.arange(order.shape[1], dtype=np.int32), axis=1)
    return ranks


def _lasting_share(quantiles: Singles, day: int) -> Singles:
    """The share of each step's variance that the same time of the first day does not have."""
    spread = quantiles[..., NINTH] - quantiles[..., TENTH]
    first = spread[:, np.arange(spread.shape[1]) % day]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.ascontiguousarray(np.nan_to_num(1 - (first / spread) ** 2).clip(0.05, 0.99))


@cache
def _normal_scores(width: int) -> Singles:
    """[rank, place within it]"""
    count = width * max(_FINENESS // width, 1)
    return ndtri((np.arange(count) + 0.5) / count).astype(np.float32).reshape(width, -1)


@cache
def _places() -> Singles:
    """Where among LEVELS each notch of the normal score falls; the ends lie outside them."""
    wanted = logit(ndtr(np.linspace(-_REACH, _REACH, _NOTCHES + 1)))
    piece = np.searchsorted(LOGITS, wanted).clip(1, len(LOGITS) - 1) - 1
    return (piece + (wanted - LOGITS[piece]) / np.diff(LOGITS)[piece]).astype(np.float32)


@kernel
def _read(
    quantiles: Singles,
    weights: Singles,
    ranks: Indices,
    drifts: Singles,
    scores: Singles,
    places: Singles,
    steps: Indices,
    columns: Indices,
    paths: Indices,
    within: Indices,
    drawn: Singles,
) -> None:
    """Mix each draw's replayed score with its drift, and read the step's quantile there."""
    per_score, last = np.float32(_NOTCHES / (2 * _REACH)), quantiles.shape[2] - 2
    for row in range(len(drawn)):
        replaying = columns[row % len(columns)]
        for i in range(len(steps)):
            step = np.uint32(steps[i])
            replayed = scores[np.uint32(ranks[row, np.uint32(replaying[i])]), np.uint32(within[i])]
            drift = drifts[row, np.uint32(paths[i])]
            score = weights[row, step, 0] * replayed + weights[row, step, 1] * drift
            notch = min(max(int(score * per_score + (_NOTCHES + 1) / 2), 0), _NOTCHES)
            place = places[np.uint32(notch)]
            piece = np.uint32(min(max(int(place), 0), last))
            low, high = quantiles[row, step, piece], quantiles[row, step, piece + np.uint32(1)]
            drawn[row, i] = low + (place - np.float32(piece)) * (high - low)
