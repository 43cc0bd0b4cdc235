"""The distribution of a horizon's peak or percentile, as it builds up over the horizon."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats, Ints
from capcast.core.errors import CapcastError
from capcast.forecasting.levels import level_of, quantiles_at


@dataclass(frozen=True, eq=False)
class Demand:
    """`quantiles[series, knot, LEVELS]` of the capacity needed to last until each knot.

    That is the use which is passed, by then, for the whole horizon's allowance of time. It never
    falls from knot to knot, and at the last it is the horizon's percentile. So sizes, chances and
    dates all come from one distribution. A series with no forecast has NaN.
    """

    knots: Ints
    quantiles: Floats
    growth: Floats  # [series]: how much of the median at the end is growth
    season: Floats  # and how much is a time of the month or year that has not been lately

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        arrays = zip(*((part.quantiles, part.growth, part.season) for part in parts), strict=True)
        return cls(parts[0].knots, *map(np.concatenate, arrays))

    def size(self, risk: ArrayLike) -> Floats:
        """The capacity that is enough with probability 1 - risk; one risk, or one a series."""
        return self.rising(risk)[:, -1]

    def breach_probability(self, limits: Floats) -> Floats:
        return 1 - level_of(self.quantiles[:, -1], limits)

    def steps_until(self, limits: Floats, chance: ArrayLike) -> Floats:
        """After how many steps the chance of having run out passes `chance`; NaN for never."""
        needed = self.rising(chance)
        passed = needed > limits[:, None]
        rows, knot = np.arange(len(needed)), passed.argmax(1)
        before = np.maximum(knot - 1, 0)
        low, high = needed[rows, before], needed[rows, knot]
        with np.errstate(divide="ignore", invalid="ignore"):
            share = (limits - low) / (high - low)
            steps = self.knots[before] + share * (self.knots[knot] - self.knots[before])
        return np.where(passed[:, -1], np.where(knot == 0, 0.0, steps), np.nan)

    def rising(self, risk: ArrayLike) -> Floats:
        """[series, knot]: the size that is enough until each knot."""
        if not np.all((np.asarray(risk) > 0) & (np.asarray(risk) <= 1)):
            raise CapcastError("a risk is a fraction between 0 and 1, such as 0.05")
        each = np.broadcast_to(1 - np.asarray(risk), len(self.quantiles))[:, None, None]
        return np.maximum.accumulate(quantiles_at(self.quantiles, each)[..., 0], axis=1)
