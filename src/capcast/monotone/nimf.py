"""NIMF (Hellerstein, 1990): bounds by rank among the nearest lighter and heavier rows."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from capcast.forecasting.grid import Floats
from capcast.monotone.observations import Observations
from capcast.monotone.orthants import Integers, Orthants

NEIGHBOURS = 20

_ROUNDING = 1 + 1e-9  # 1 - 0.9 is a little under 0.1, which must not cost a rank
_CELLS_AT_ONCE = 4_000_000


class Rule(Protocol):
    """Which rank gives a bound that is passed with a chance of at most `tail`."""

    def ranks(self, sizes: Integers, tails: Floats) -> Integers:
        """Counted from the outside, in sets of these sizes; 0 where no rank will do."""

    def needs(self, tails: Floats) -> Integers:
        """The smallest set that has a rank."""


class NextObservation:
    """A new row is as likely to take one rank among its neighbours as any other."""

    def __str__(self) -> str:
        return "bounds on the next observation, by rank among the nearest rows"

    def ranks(self, sizes: Integers, tails: Floats) -> Integers:
        return ((sizes + 1) * tails * _ROUNDING).astype(np.int64)

    def needs(self, tails: Floats) -> Integers:
        return np.ceil(1 / (tails.clip(1e-15) * _ROUNDING)).astype(np.int64) - 1


class TypicalValue:
    """The paper's φ(N, α), with α = 2 × tail: each row is under the median as a coin is heads."""

    def __str__(self) -> str:
        return "a confidence interval for the typical value; single observations stray further"

    def ranks(self, sizes: Integers, tails: Floats) -> Integers:
        from scipy.special import bdtr

        sizes, tails = np.broadcast_arrays(sizes, tails)
        ranks = np.zeros(sizes.shape, np.int64)
        for size in np.unique(sizes):
            chances = bdtr(np.arange(size), size, 0.5)
            ranks[sizes == size] = chances.searchsorted(tails[sizes == size] * _ROUNDING, "right")
        return ranks

    def needs(self, tails: Floats) -> Integers:
        return np.ceil(-np.log2(tails * _ROUNDING)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Nimf:
    seen: Observations
    index: Orthants
    rule: Rule
    neighbours: int

    @classmethod
    def fit(cls, seen: Observations, rule: Rule, neighbours: int = NEIGHBOURS) -> Self:
        return cls(seen, Orthants.of(seen.load / seen.scales, seen.values), rule, neighbours)

    def __str__(self) -> str:
        return str(self.rule)

    def quantiles(self, load: Floats, levels: Floats) -> Floats:
        """Low levels come from the lighter rows, high ones from the heavier, 0.5 from both."""
        tails = np.minimum(levels, 1 - levels)
        sizes, shape = self.set_sizes(tails), (len(load), levels.shape[1])
        sides = np.full((2, *shape), np.nan)
        for found, side in zip(sides, (-1, 1), strict=True):
            wanted = side * (levels - 0.5) >= 0
            for size in np.unique(sizes[wanted]):
                asked = np.broadcast_to(wanted & (sizes == size), shape)
                points, step = np.flatnonzero(asked.any(1)), max(_CELLS_AT_ONCE // size, 1)
                for part in np.split(points, range(step, len(points), step)):
                    own = tails[part] if len(tails) > 1 else tails
                    bounds = self._bounds(load[part], side, int(size), own)
                    found[part] = np.where(asked[part], bounds, found[part])
        lower, upper = sides
        middle = np.where(np.isnan(lower), upper, lower)
        return np.where(np.isnan(lower + upper), middle, (lower + upper) / 2)

    def set_sizes(self, tails: Floats) -> Integers:
        """M, grown where a level needs more rows."""
        return np.maximum(self.rule.needs(tails), self.neighbours).clip(max=len(self.seen))

    def nearest(self, load: Floats, side: int, size: int) -> Integers:
        return self.index.nearest(load / self.seen.scales, side, size)

    def _bounds(self, load: Floats, side: int, size: int, tails: Floats) -> Floats:
        rows = self.nearest(load, side, size)
        inward = np.append(-side * self.seen.values, np.inf)[rows]
        inward.sort(axis=1)
        counts = _counts(rows >= 0)
        ranks = self.rule.ranks(counts, tails)
        found = np.where(ranks > 0, np.take_along_axis(inward, ranks - 1, 1), -np.inf)
        if (tails == 0.5).any():
            middles = np.take_along_axis(inward, np.c_[(counts - 1) // 2, counts // 2], 1)
            median = np.where(counts > 0, middles.mean(1, keepdims=True), np.nan)
            found = np.where(tails == 0.5, median, found)
        return -side * found


def _counts(present: NDArray[np.bool_]) -> Integers:
    return present.sum(1, keepdims=True)
