"""A soft maximum or minimum of a few rising sums: whichever resource binds sets the response."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.forecasting.grid import Floats

_SHARPNESS = 3.0
_LEAST_DAMPING = 1e-6  # covers the rounding of a single-precision Gram matrix


@dataclass(frozen=True, eq=False)
class Bottleneck:
    """Every weight but each part's constant is 0 or more, so it never falls as a term rises."""

    weights: Floats  # [part, term]
    sign: int = 1  # 1 for a maximum, -1 for a minimum
    log_sharpness: float = 0.0

    def __call__(self, terms: Floats) -> Floats:
        return self._combine(self.weights @ terms)[0]

    def split(
        self, parts: int, sign: int, owners: NDArray[np.int64], terms: Floats, seed: int
    ) -> Self:
        """A start for several parts: copies of this one that each lean on other drivers."""
        leanings = np.random.default_rng(seed).lognormal(size=(parts, owners.max() + 1))
        weights = (self.weights + 0.3 / len(owners)) * (leanings / leanings.mean(0))[:, owners]
        weights[:, 0] -= weights @ terms.mean(1)
        return replace(self, weights=weights, sign=sign)

    def improved(
        self, terms: Floats, target: Floats, penalty: Floats, *, steps: int, level: float = 0.5
    ) -> Self:
        """Levenberg-Marquardt steps on a smoothed quantile loss, for a target of deviation 1."""
        parts, size = len(self.weights), self.weights.size + 1
        cost = np.eye(size)
        cost[:-1, :-1] = np.kron(np.eye(parts), penalty) / parts
        bounded = np.r_[np.tile(np.arange(len(terms)) > 0, parts), False]
        single = terms.astype(np.float32)
        best, errors = self, target - self(terms)
        damping = 1e-4 if parts > 1 else _LEAST_DAMPING
        for _ in range(steps):
            loss = _Loss(max(float(np.abs(errors).mean()), 1e-4), level, cost)
            gram, pull = best._normal_equations(single, terms, errors, loss)
            before = loss(errors, best._vector)
            for _ in range(6):
                brake = damping * len(target)
                vector = least_bounded(
                    gram + brake * np.eye(size), pull + brake * best._vector, bounded, best._vector
                )
                trial = best._with_vector(vector)
                trial_errors = target - trial(terms)
                if (gain := before - loss(trial_errors, trial._vector)) > 0:
                    best, errors = trial, trial_errors
                    damping = max(damping / 4, _LEAST_DAMPING)
                    break
                damping *= 8
            if gain < 0.1 * loss.noise**2 * max(1, len(target) / 500):
                break
        return best

    @property
    def _vector(self) -> Floats:
        return np.append(self.weights, self.log_sharpness)

    def _with_vector(self, vector: Floats) -> Self:
        weights = vector[:-1].reshape(self.weights.shape)
        return replace(self, weights=weights, log_sharpness=min(max(vector[-1], -3), 3))

    def _combine(self, parts: Floats) -> tuple[Floats, Floats]:
        """The value at each point, and each part's share in it."""
        if len(parts) == 1:
            return parts[0], np.ones_like(parts)
        sharpness = self.sign * _SHARPNESS * np.exp(self.log_sharpness)
        shares = parts * sharpness
        top = shares.max(0)
        shares -= top
        total = np.exp(shares, out=shares).sum(0)
        shares /= total
        return (top + np.log(total / len(parts))) / sharpness, shares

    def _normal_equations(
        self, single: Floats, terms: Floats, errors: Floats, loss: "_Loss"
    ) -> tuple[Floats, Floats]:
        parts = self.weights @ terms
        values, shares = self._combine(parts)
        roots = np.sqrt(loss.row_weights(errors))
        slopes = np.empty((self.weights.size + 1, len(errors)), np.float32)
        by_part = slopes[:-1].reshape(*self.weights.shape, -1)
        np.multiply((shares * roots).astype(np.float32)[:, None], single, out=by_part)
        slopes[-1] = ((shares * parts).sum(0) - values) * roots
        gram = (slopes @ slopes.T).astype(float)
        pull = slopes @ (errors * roots).astype(np.float32) + gram @ self._vector
        return gram + loss.noise**2 * loss.cost, pull


@dataclass(frozen=True, eq=False)
class _Loss:
    """Square for errors within the noise and straight beyond, tilted toward a quantile."""

    noise: float
    level: float
    cost: Floats

    def __call__(self, errors: Floats, vector: Floats) -> float:
        rows = 2 * self._corner * (np.hypot(errors, self._corner) - self._corner)
        return float(rows @ self._tilts(errors) + self.noise**2 * (vector @ self.cost @ vector))

    def row_weights(self, errors: Floats) -> Floats:
        return self._tilts(errors) * self._corner / np.hypot(errors, self._corner)

    @property
    def _corner(self) -> float:
        return self.noise * (1.5 if self.level == 0.5 else 0.5)

    def _tilts(self, errors: Floats) -> Floats:
        return 2 * np.abs(self.level - (errors < 0))


def least_bounded(gram: Floats, pull: Floats, bounded: NDArray[np.bool_], start: Floats) -> Floats:
    """Minimise xᵀ·gram·x − 2·pullᵀ·x with the bounded x at 0 or more, by swapping active sets."""
    free = ~bounded | (start > 0)
    for _ in range(12):
        found = np.zeros(len(pull))
        found[free] = np.linalg.solve(gram[free][:, free], pull[free])
        wanted = ~bounded | np.where(free, found > 0, pull - gram @ found > 1e-9)
        if (wanted == free).all():
            break
        free = wanted
    return np.where(bounded, found.clip(0), found)
