"""A soft maximum or minimum of a few rising sums, and its fit by Levenberg-Marquardt steps.

Whichever resource is the bottleneck sets the response.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints, Mask

_LEAST_DAMPING = 1e-6  # covers the rounding of a single-precision Gram matrix
_SWAPS = 12
_WORTH_A_STEP = 1e-3  # of the loss
_SHARPNESS = 3.0


@dataclass(frozen=True, eq=False)
class Bottleneck:
    """Every weight but each part's constant is 0 or more, so it never falls as a term rises."""

    weights: Floats  # [part, term]
    sign: int = 1  # 1 for a maximum, -1 for a minimum
    log_sharpness: float = 0.0

    def __call__(self, terms: Floats) -> Floats:
        return self.combine(self.weights @ terms)[0]

    def split(self, parts: int, sign: int, owners: Ints, terms: Floats, seed: int) -> Self:
        """A start for several parts: copies of this one that each lean on other drivers."""
        leanings = np.random.default_rng(seed).lognormal(size=(parts, owners.max() + 1))
        weights = (self.weights + 0.3 / len(owners)) * (leanings / leanings.mean(0))[:, owners]
        weights[:, 0] -= weights @ terms.mean(1)
        return replace(self, weights=weights, sign=sign)

    @property
    def vector(self) -> Floats:
        """All that is fitted, in one row."""
        return np.append(self.weights, self.log_sharpness)

    def with_vector(self, vector: Floats) -> Self:
        weights = vector[:-1].reshape(self.weights.shape)
        return replace(self, weights=weights, log_sharpness=min(max(vector[-1], -3), 3))

    def combine(self, parts: Floats) -> tuple[Floats, Floats]:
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


@dataclass(frozen=True, eq=False)
class _Trial:
    fit: Bottleneck
    errors: Floats
    shares: Floats  # [part, row]: how the fitted values move with each part
    softness: Floats  # and with the log of the sharpness

    @cached_property
    def noise(self) -> float:
        return max(float(np.abs(self.errors).mean()), 1e-4)


@dataclass(frozen=True, eq=False)
class SurfaceLoss:
    """The loss is square for errors within the noise and straight beyond, tilted to a quantile."""

    terms: Floats  # [term, row]
    target: Floats  # of deviation about 1
    penalty: Floats  # on one part's weights
    level: float = 0.5

    def improve(self, start: Bottleneck, steps: int) -> Bottleneck:
        best, damping = self._try(start), 1e-4 if len(start.weights) > 1 else _LEAST_DAMPING
        cost = np.eye(len(start.vector))
        cost[:-1, :-1] = np.kron(np.eye(len(start.weights)), self.penalty) / len(start.weights)
        for _ in range(steps):
            step, before = self._step_from(best, cost), self._loss(best, cost, best.noise)
            for _ in range(6):
                trial = self._try(step(damping))
                if (gain := before - self._loss(trial, cost, best.noise)) > 0:
                    best, damping = trial, max(damping / 4, _LEAST_DAMPING)
                    break
                damping *= 8
            if gain <= _WORTH_A_STEP * before:
                break
        return best.fit

    def _try(self, fit: Bottleneck) -> _Trial:
        parts = fit.weights @ self.terms
        values, shares = fit.combine(parts)
        return _Trial(fit, self.target - values, shares, (shares * parts).sum(0) - values)

    def _loss(self, trial: _Trial, cost: Floats, noise: float) -> float:
        corner, vector = self._corner * noise, trial.fit.vector
        rows = 2 * corner * (np.sqrt(trial.errors**2 + corner**2) - corner)
        return float(rows @ self._tilts(trial.errors) + noise**2 * (vector @ cost @ vector))

    def _step_from(self, trial: _Trial, cost: Floats) -> Callable[[float], Bottleneck]:
        """The next fit for any damping. Weights that are pressed against 0 sit the step out."""
        errors, vector, shape = trial.errors, trial.fit.vector, trial.fit.weights.shape
        weights = self._tilts(errors) / np.sqrt(1 + (errors / (self._corner * trial.noise)) ** 2)
        pulls = weights * errors
        descent = np.append((trial.shares * pulls) @ self.terms.T, trial.softness @ pulls)
        descent -= trial.noise**2 * (cost @ vector)
        bounded = np.append(np.arange(len(vector) - 1) % shape[1] > 0, False)
        moving = ~bounded | (vector > 0) | (descent > 0)
        slopes = self._slopes(trial, np.sqrt(weights), moving[:-1].reshape(shape))
        gram = slopes @ slopes.T + trial.noise**2 * cost[moving][:, moving]

        def step(damping: float) -> Bottleneck:
            braked, moved = gram + damping * len(errors) * np.eye(len(gram)), vector.copy()
            pull = descent[moving] + braked @ vector[moving]
            moved[moving] = least_bounded(braked, pull, bounded[moving], vector[moving])
            return trial.fit.with_vector(moved)

        return step

    def _slopes(self, trial: _Trial, roots: Floats, moving: Mask) -> Floats:
        """[moving parameter, row] of the weighted Jacobian, in single precision for speed."""
        slopes, row = np.empty((moving.sum() + 1, len(roots)), np.float32), 0
        for shares, terms in zip((trial.shares * roots).astype(np.float32), moving, strict=True):
            own = slopes[row : row + terms.sum()]
            self._single.take(np.flatnonzero(terms), axis=0, out=own, mode="clip")
            own *= np.where(shares > 1e-6, shares, 0)  # subnormal numbers are slow
            row += len(own)
        slopes[-1] = trial.softness * roots
        return slopes

    @cached_property
    def _single(self) -> Floats:
        return self.terms.astype(np.float32)

    @property
    def _corner(self) -> float:
        return 1.5 if self.level == 0.5 else 0.5

    def _tilts(self, errors: Floats) -> Floats:
        return 2 * np.abs(self.level - (errors < 0))


def least_bounded(gram: Floats, pull: Floats, bounded: Mask, start: Floats) -> Floats:
    """Minimise xᵀ·gram·x − 2·pullᵀ·x with the bounded x at 0 or more, by swapping active sets."""
    free = ~bounded | (start > 0)
    for _ in range(_SWAPS):
        found = np.zeros(len(pull))
        found[free] = np.linalg.solve(gram[free][:, free], pull[free])
        wanted = ~bounded | np.where(free, found > 0, pull - gram @ found > 1e-9)
        if (wanted == free).all():
            break
        free = wanted
    return np.where(bounded, found.clip(0), found)
