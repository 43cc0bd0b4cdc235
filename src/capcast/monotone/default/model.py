"""The default method: calibrated quantiles inside the observed load, and a growth law beyond."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.forecasting.levels import logit
from capcast.monotone.default.growth import Extrapolation
from capcast.monotone.default.interior import Interior
from capcast.monotone.observations import Observations
from capcast.monotone.points import Remark
from capcast.runtime.threads import in_parallel

_CHUNK = 4096
_GROWTH_ROWS = 2000
_BLOCKS = 10
_UNUSUAL = 2.8  # standard deviations: about one series in fifty that has not changed


@dataclass(frozen=True, eq=False)
class SurfaceModel:
    """Every step is a rising function of load and of the level, so the whole is one too."""

    interior: Interior
    lightest: Floats
    heaviest: Floats
    below: Extrapolation
    above: Extrapolation
    floor: float
    independent_rows: float
    shift: float  # of the latest rows from the surface, if it is unusual

    @classmethod
    def fit(cls, seen: Observations) -> Self:
        interior, held = Interior.fit(seen.load, seen.values, timed=seen.timed)
        every = -(-len(held.rows) // _GROWTH_ROWS)
        lightest, heaviest = seen.box
        some, guesses = seen.take(held.rows[::every]), held.medians[::every]
        repeats = max(held.dependence / every, 1)
        ends = (Extrapolation.fit(s, some, guesses, repeats, heaviest - lightest) for s in (-1, 1))
        below, above = ends
        independent_rows = len(held.rows) / held.dependence
        shift = _recent_shift(held.values - held.medians) if seen.timed else 0.0
        return cls(interior, lightest, heaviest, below, above, seen.floor, independent_rows, shift)

    def __str__(self) -> str:
        return "a monotone surface, calibrated on rows that it did not learn from"

    def quantiles(self, load: Floats, levels: Floats) -> Floats:
        parts = in_parallel(lambda rows: self._quantiles(load[rows], levels), len(load), _CHUNK)
        return np.concatenate(parts)

    def remarks(self, load: Floats, level: float, bounds: Floats) -> list[Remark]:
        heavier, lighter = np.any([load > self.heaviest, load < self.lightest], axis=2)
        constant = self.lightest == self.heaviest
        needed = 2 / (1 - level) - 1
        return [
            (heavier, f"follows a {self.above.laws[0].name} law"),
            (lighter & ~heavier, f"follows a {self.below.laws[0].name} law"),
            (
                ((load != self.lightest) & constant).any(1),
                "a driver never varied, so one side is unbounded; add rows where it differs",
            ),
            (
                np.full(len(load), self.independent_rows < needed - 1e-6),
                f"the tails are assumed: this level needs {needed:,.0f} independent rows to check",
            ),
            (
                np.full(len(load), self.shift != 0),
                f"widened: the latest rows run {'higher' if self.shift > 0 else 'lower'} than"
                " earlier ones at the same load",
            ),
        ]

    def _quantiles(self, load: Floats, levels: Floats) -> Floats:
        inside, logits = load.clip(self.lightest, self.heaviest), logit(levels)
        found = self.interior.quantiles(inside, logits)
        found += self.shift * (np.sign(self.shift) * logits / 2).clip(0, 1)
        ends = np.minimum(load, inside), np.maximum(load, inside)
        for growth, end in zip((self.below, self.above), ends, strict=True):
            found = found.clip(self.floor)  # a law that multiplies must not meet a negative number
            if (rows := (end != inside).any(1)).any():
                found[rows] = growth.carry(found[rows], inside[rows], end[rows], logits)
        return found


def _recent_shift(errors: Floats) -> float:
    """The typical error of the last tenth of the rows, if it stands out from the other tenths.

    Such a change may last or pass, so it moves one bound and leaves the other.
    """
    if len(errors) < 5 * _BLOCKS:
        return 0.0
    *earlier, last = (float(np.median(block)) for block in np.array_split(errors, _BLOCKS))
    return last if abs(last - np.mean(earlier)) > _UNUSUAL * np.std(earlier, ddof=1) else 0.0
