"""The distribution of the response inside the observed range of load."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.forecasting.grid import Floats
from capcast.forecasting.levels import logit
from capcast.monotone.default.curves import Curves
from capcast.monotone.default.folds import Folds
from capcast.monotone.default.scales import Scale
from capcast.monotone.default.surfaces import Surface, choose, each
from capcast.monotone.dependence import dependence

_LOW = np.array([1e-7, 1e-6, 1e-5, 1e-4, 5e-4, 1e-3, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075])
_LOW = np.r_[_LOW, 0.1, 0.125, 0.175, 0.25]
_MIDDLE = np.array([0.4, 0.5, 0.6])
_HIGH = 1 - _LOW[::-1]
_LOGITS = logit(np.r_[_LOW, _MIDDLE, _HIGH])
_ROWS_TO_TILT = 150
_TILT_ROWS = 6000


@dataclass(frozen=True, eq=False)
class _Band:
    """Some levels, read along one blend of surfaces."""

    weights: Floats
    curves: Curves

    def at(self, guesses: Floats, columns: NDArray[np.int64]) -> Floats:
        last = len(self.curves.levels) - 1
        return self.curves.at(self.weights @ guesses, columns.clip(0, last))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What the middle blend said of rows that it did not learn from, in the rows' own order."""

    rows: NDArray[np.int64]
    guesses: Floats
    dependence: float


@dataclass(frozen=True, eq=False)
class Interior:
    """The low and high levels have blends of their own, as noise may follow another driver."""

    surfaces: tuple[Surface, ...]
    bands: tuple[_Band, ...]  # low, middle, high

    @classmethod
    def fit(cls, load: Floats, values: Floats, *, timed: bool) -> tuple[Self, HeldOut]:
        folds, scale = Folds.of(len(values), timed=timed), Scale("plain")
        if values.min() >= 0:
            scale = Scale("root")
        surfaces, weights = choose(load, values, folds, scale)
        count, order = len(surfaces), folds.judged.argsort()
        if len(values) >= _ROWS_TO_TILT and load.shape[1] > 1:
            learnt = [rows[:_TILT_ROWS] for rows in folds.learnt]
            jobs = [(surface, level) for level in (0.1, 0.9) for surface in surfaces]
            surfaces += each(lambda j: j[0].polished(load, values, learnt, j[1]), jobs, len(load))
        guesses = np.array(each(lambda s: s.out_of_fold(load, folds.held), surfaces, len(load)))
        rows, guesses = folds.judged[order], guesses[:, order]
        blends = np.kron(np.eye(len(surfaces) // count), weights)
        middle, actual = blends[0] @ guesses, values[rows]
        held = HeldOut(rows, middle, dependence(np.sign(actual - middle)))

        def curves(blend: Floats, levels: Floats) -> Curves:
            return Curves.fit(blend @ guesses, actual, levels, scale, held.dependence)

        def loss(blend: Floats, level: float) -> float:
            bounds = curves(blend, np.array([level])).at(blend @ guesses, np.zeros((1, 1), int))
            errors = actual - bounds[:, 0].clip(values.min(), values.max())
            return float(errors @ (level - (errors < 0)))

        def band(job: tuple[Floats, Floats, float]) -> _Band:
            levels, tilted, level = job
            blend = blends[0]
            if (tilted != blend).any():
                mixes = [blend, (blend + tilted) / 2, tilted]
                blend = min(mixes, key=lambda mix: loss(mix, level))
            return _Band(blend, curves(blend, levels))

        low, high = blends[len(blends) // 2], blends[-1]
        bands = each(
            band, [(_LOW, low, 0.1), (_MIDDLE, blends[0], 0.5), (_HIGH, high, 0.9)], len(load)
        )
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
        low, high = np.split(self._kept(guesses, np.c_[below, below + 1]), 2, axis=1)
        return low + (place - below) * (high - low)

    def _kept(self, guesses: Floats, columns: NDArray[np.int64]) -> Floats:
        """The outer bands stop at the middle one, so that levels never cross."""
        low, middle, high = self.bands
        past_low, past_middle = columns - len(_LOW), columns - len(_LOW) - len(_MIDDLE)
        found = middle.at(guesses, past_low)
        found = np.where(past_low < 0, np.minimum(found, low.at(guesses, columns)), found)
        return np.where(past_middle >= 0, np.maximum(found, high.at(guesses, past_middle)), found)
