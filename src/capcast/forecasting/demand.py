"""The distribution of a horizon's peak or percentile, as it builds up over the horizon."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats, Ints
from capcast.core.errors import CapcastError
from capcast.forecasting.levels import level_of, quantiles_at

MAX_KNOTS = 32


def knots(steps: int) -> Ints:
    """After how many steps demand is worked out: 1 to `steps`, closer together at the start."""
    rising = np.linspace(0, 1, MAX_KNOTS) ** 1.5
    spread = 1 + np.round((steps - 1) * rising).astype(np.int64)
    return np.arange(1, steps + 1) if steps <= MAX_KNOTS else np.unique(spread)


@dataclass(frozen=True, eq=False)
class Demand:
    """`quantiles[series, knot, LEVELS]` of the capacity needed to last until each knot.

    That is the use which is passed, by then, for the whole horizon's allowance of time. It never
    falls from knot to knot, and at the last it is the horizon's percentile. So sizes, chances and
    dates all come from one distribution. A series with no forecast has NaN.
    """

    knots: Ints
    quantiles: Floats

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
