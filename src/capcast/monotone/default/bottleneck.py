"""A soft maximum or minimum of a few rising sums: whichever resource binds sets the response."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints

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
