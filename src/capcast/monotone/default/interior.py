"""The distribution of the response inside the observed range of load."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.levels import logit
from capcast.monotone.default.basis import Transform
from capcast.monotone.default.curves import QuantileCurves
from capcast.monotone.default.surfaces import Folds, Surface, choose, each
from capcast.monotone.observations import dependence

_LOW = np.array([1e-7, 1e-6, 1e-5, 1e-4, 5e-4, 1e-3, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075])
_LOW = np.r_[_LOW, 0.1, 0.125, 0.175, 0.25]
_MIDDLE = np.array([0.4, 0.5, 0.6])
_HIGH = 1 - _LOW[::-1]
_LOGITS = logit(np.r_[_LOW, _MIDDLE, _HIGH])
_TILTS = (0.1, 0.9)
_ROWS_TO_TILT = 150
_TILT_ROWS = 6000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What the surfaces said of rows that they did not learn from, in the rows' own order."""

    rows: Ints
    values: Floats
    guesses: Floats  # [surface, row]
    middle: Floats  # the weights of the surfaces for the median
    scale: Transform

    @cached_property
    def medians(self) -> Floats:
        return self.middle @ self.guesses

    @cached_property
    def dependence(self) -> float:
        return dependence(np.sign(self.values - self.medians))

    def band(self, levels: Floats, tilted: Floats, judged_at: float) -> QuantileCurves:
        """Along the middle blend, the tilted one or their mean, whichever bounds the rows best."""
        weights = self.middle
        if (tilted != weights).any():
            mixes = [weights, (weights + tilted) / 2, tilted]
            weights = min(mixes, key=lambda mix: self._quantile_loss(mix, judged_at))
        return self._band(weights, levels)

    def _band(self, weights: Floats, levels: Floats) -> QuantileCurves:
        return QuantileCurves.fit(
            weights, self.guesses, self.values, levels, self.scale, self.dependence
        )

    def _quantile_loss(self, weights: Floats, level: float) -> float:
        bounds = self._band(weights, np.array([level])).at(self.guesses, np.zeros(1, int))
        errors = self.values - bounds[:, 0].clip(self.values.min(), self.values.max())
        return float(errors @ (level - (errors < 0)))


@dataclass(frozen=True, eq=False)
class Interior:
    """The low and high levels have blends of their own, as noise may follow another driver."""

    surfaces: tuple[Surface, ...]
    bands: tuple[QuantileCurves, ...]  # low, middle, high

    @classmethod
    def fit(cls, load: Floats, values: Floats, *, timed: bool) -> tuple[Self, HeldOut]:
        folds = Folds.of(len(values), timed=timed)
        scale = Transform("root" if values.min() >= 0 else "plain")
        surfaces, weights = choose(load, values, folds, scale)
        if len(values) >= _ROWS_TO_TILT and load.shape[1] > 1:
            surfaces += _tilted(surfaces, load, values, folds)
        # The weights of the middle surfaces and, if there are any, of the low and the high ones.
        blends = np.kron(np.eye(len(surfaces) // len(weights)), weights)
        middle, low, high = blends[0], blends[len(blends) // 2], blends[-1]

        guesses = np.array(each(lambda s: s.out_of_fold(load, folds.held), surfaces, len(load)))
        rows, order = np.unique(np.concatenate(folds.held), return_index=True)
        held = HeldOut(rows, values[rows], guesses[:, order], middle, scale)
        jobs = [(_LOW, low, _TILTS[0]), (_MIDDLE, middle, 0.5), (_HIGH, high, _TILTS[1])]
        bands = each(lambda job: held.band(*job), jobs, len(load))
        used = np.flatnonzero(sum(band.weights for band in bands))
        bands = [replace(band, weights=band.weights[used]) for band in bands]
        return cls(tuple(surfaces[i] for i in used), tuple(bands)), held

    def quantiles(self, load: Floats, logits: Floats) -> Floats:
        """[point, level], read between the two nearest kept levels."""
        bases = {surface.basis for surface in self.surfaces}
        terms = {basis: basis.terms(load) for basis in bases}
        guesses = np.array([surface.from_terms(terms[surface.basis]) for surface in self.surfaces])
        place = np.interp(logits, _LOGITS, np.arange(len(_LOGITS)))
        below = place.astype(int).clip(max=len(_LOGITS) - 2)
        low, high = np.split(self._kept(guesses, np.r_[below, below + 1]), 2, axis=1)
        return low + (place - below) * (high - low)

    def _kept(self, guesses: Floats, columns: Ints) -> Floats:
        """The outer bands stop at the middle one, so that levels never cross."""
        low, middle, high = self.bands
        past_low, past_middle = columns - len(_LOW), columns - len(_LOW) - len(_MIDDLE)
        found = middle.at(guesses, past_low)
        found = np.where(past_low < 0, np.minimum(found, low.at(guesses, columns)), found)
        return np.where(past_middle >= 0, np.maximum(found, high.at(guesses, past_middle)), found)


def _tilted(surfaces: list[Surface], load: Floats, values: Floats, folds: Folds) -> list[Surface]:
    """The surfaces fitted again, toward a low quantile and then toward a high one."""
    learnt = [rows[:_TILT_ROWS] for rows in folds.learnt]
    jobs = [(surface, level) for level in _TILTS for surface in surfaces]
    return each(lambda job: job[0].polished(load, values, learnt, job[1]), jobs, len(load))
