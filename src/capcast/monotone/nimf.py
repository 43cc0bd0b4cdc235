"""NIMF (Hellerstein, 1990): bounds by rank among the nearest lighter and heavier rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
lazy from scipy.special import bdtr

from capcast.core.arrays import Floats, Ints
from capcast.monotone.observations import Observations
from capcast.monotone.orthants.tree import Orthants
from capcast.monotone.points import Remark
from capcast.runtime.threads import in_parallel

NEIGHBOURS = 20

_ROUNDING = 1 + 1e-9  # 1 - 0.9 is a little under 0.1, which must not cost a rank
_CELLS_AT_ONCE = 80_000


class NextObservation:
    """A new row is as likely to take one rank among its neighbours as any other."""

    def __str__(self) -> str:
        return "bounds on the next observation, by rank among the nearest rows"

    def ranks(self, sizes: Ints, tails: Floats) -> Ints:
        return ((sizes + 1) * tails * _ROUNDING).astype(np.int64)

    def needs(self, tails: Floats) -> Ints:
        return np.ceil(1 / (tails.clip(1e-15) * _ROUNDING)).astype(np.int64) - 1


class TypicalValue:
    """The paper's φ(N, α), with α = 2 × tail: each row is under the median as a coin is heads."""

    def __str__(self) -> str:
        return "a confidence interval for the typical value; single observations stray further"

    def ranks(self, sizes: Ints, tails: Floats) -> Ints:
        sizes, tails = np.broadcast_arrays(sizes, tails)
        ranks = np.zeros(sizes.shape, np.int64)
        for size in np.unique(sizes):
            chances = bdtr(np.arange(size), size, 0.5)
            ranks[sizes == size] = chances.searchsorted(tails[sizes == size] * _ROUNDING, "right")
        return ranks

    def needs(self, tails: Floats) -> Ints:
        return np.ceil(-np.log2(tails * _ROUNDING)).astype(np.int64)


type RankRule = NextObservation | TypicalValue
"""Which rank, counted from the outside, gives a bound that is passed with a chance of `tail`.

`ranks` is 0 where a set is too small to have one, and `needs` is the smallest set that does.
"""


@dataclass(frozen=True, eq=False)
class Nimf:
    index: Orthants
    rule: RankRule
    neighbours: int

    @classmethod
    def fit(cls, seen: Observations, rule: RankRule, neighbours: int = NEIGHBOURS) -> Self:
        return cls(Orthants.of(seen.load, seen.values, 1 / seen.scales), rule, neighbours)

    def __str__(self) -> str:
        return str(self.rule)

    def quantiles(self, load: Floats, levels: Floats) -> Floats:
        order, found = self.index.order(load), np.empty((len(load), len(levels)))
        largest = self._sizes(np.minimum(levels, 1 - levels)).max()

        def work(part: slice) -> None:
            found[order[part]] = self._quantiles(load[order[part]], levels)

        in_parallel(work, len(load), max(_CELLS_AT_ONCE // int(largest), 1))
        return found

    def remarks(self, load: Floats, level: float, bounds: Floats) -> list[Remark]:
        needed = int(self.rule.needs(np.array((1 - level) / 2)))
        lower, _, upper = bounds.T
        cure = f"measure more such rows (it takes {needed:,}), lower --level or use the default"
        return [
            (np.isinf(lower), f"no lower bound: too few rows at this load or lighter; {cure}"),
            (np.isinf(upper), f"no upper bound: too few rows at this load or heavier; {cure}"),
        ]

    def support(self, seen: Observations, load: Floats, side: int, level: float) -> pl.DataFrame:
        """The rows that a bound is picked from: `point`, `distance` and `row` in `seen`."""
        size = int(self._sizes(np.array((1 - level) / 2)))
        places = self.index.nearest(load, side, size)
        asked, rows = np.nonzero(places >= 0)[0], self.index.rows[places[places >= 0]]
        distance = np.linalg.norm((seen.load[rows] - load[asked]) / seen.scales, axis=1)
        return pl.DataFrame({"point": asked, "distance": distance, "row": rows})

    def _sizes(self, tails: Floats) -> Ints:
        """M, grown where a level needs more rows and the table has that many."""
        needs, rows = self.rule.needs(tails), len(self.index.rows)
        return np.where(needs <= rows, needs, 0).clip(min(self.neighbours, rows))

    def _quantiles(self, points: Floats, levels: Floats) -> Floats:
        """Low levels come from the lighter rows, high ones from the heavier, 0.5 from both."""
        tails = np.minimum(levels, 1 - levels)
        sizes = self._sizes(tails)
        lower, upper = np.full((2, len(points), len(levels)), np.nan)
        for found, side in ((lower, -1), (upper, 1)):
            wanted = side * (levels - 0.5) >= 0
            for size in np.unique(sizes[wanted]):
                asked = wanted & (sizes == size)
                found[:, asked] = self._bounds(points, side, int(size), tails[asked])
        either = np.fmin(lower, upper)
        return np.where(levels == 0.5, (either + np.fmax(lower, upper)) / 2, either)

    def _bounds(self, points: Floats, side: int, size: int, tails: Floats) -> Floats:
        places = self.index.nearest(points, side, size)
        inward = -side * self.index.values[places]
        inward[places < 0] = np.inf
        inward.sort(axis=1)
        counts = np.count_nonzero(places >= 0, axis=1, keepdims=True)
        ranks = self.rule.ranks(counts, tails)
        found = np.where(ranks > 0, np.take_along_axis(inward, ranks - 1, 1), -np.inf)
        if (tails == 0.5).any():
            middles = np.take_along_axis(inward, np.c_[(counts - 1) // 2, counts // 2], 1)
            median = np.where(counts > 0, middles.mean(1, keepdims=True), np.nan)
            found = np.where(tails == 0.5, median, found)
        return -side * found
