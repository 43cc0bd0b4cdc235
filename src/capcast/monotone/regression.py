"""The paper's rival: a least-squares polynomial with classical prediction intervals."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import Self

import numpy as np
lazy from scipy.special import stdtrit

from capcast.core.arrays import Floats
from capcast.monotone.observations import Observations
from capcast.monotone.points import Remark
from capcast.runtime.threads import in_parallel

_MAX_DEGREE = 6
_MAX_TERMS = 300
_LEAST_GAIN = 0.005  # R² never falls as terms are added; the paper reads it to two decimals
_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Polynomial:
    degree: int
    r_squared: float
    centres: Floats
    scales: Floats
    coefficients: Floats
    whitening: Floats  # W, where the pseudo-inverse of XᵀX is WWᵀ
    deviation: float
    freedom: int

    @classmethod
    def fit(cls, seen: Observations) -> Polynomial:
        """Raise the degree until R² stops improving, or too few rows are left to judge the fit."""
        best = cls.of_degree(seen, 1)
        for degree in range(2, _MAX_DEGREE + 1):
            if comb(seen.load.shape[1] + degree, degree) > min(len(seen) - 2, _MAX_TERMS):
                break
            higher = cls.of_degree(seen, degree)
            if higher.r_squared < best.r_squared + _LEAST_GAIN:
                break
            best = higher
        return best

    @classmethod
    def of_degree(cls, seen: Observations, degree: int) -> Self:
        centres = seen.load.mean(0)

        def reduced(rows: slice) -> Floats:
            terms = _terms((seen.load[rows] - centres) / seen.scales, degree)
            return np.asarray(np.linalg.qr(np.c_[terms, seen.values[rows]], mode="r"))

        # The triangles of the chunks pose the same least-squares problem in little memory.
        stacked = np.concatenate(in_parallel(reduced, len(seen), _CHUNK))
        terms, values = stacked[:, :-1], stacked[:, -1]
        left, singular, right = np.linalg.svd(terms, full_matrices=False)
        kept = singular > 1e-11 * singular[0]
        whitening = right[kept].T / singular[kept]
        coefficients = whitening @ (left[:, kept].T @ values)
        error = float(np.square(values - terms @ coefficients).sum())
        total = float(seen.values.var() * len(seen))
        freedom = len(seen) - int(kept.sum())
        r_squared, deviation = 1 - error / total if total else 1, (error / max(freedom, 1)) ** 0.5
        return cls(
            degree, r_squared, centres, seen.scales, coefficients, whitening, deviation, freedom
        )

    def __str__(self) -> str:
        return f"a polynomial of degree {self.degree}, R² {self.r_squared:.2f}"

    def quantiles(self, load: Floats, levels: Floats) -> Floats:
        def centre_and_spread(rows: slice) -> Floats:
            terms = _terms((load[rows] - self.centres) / self.scales, self.degree)
            leverage = np.square(terms @ self.whitening).sum(1)
            return np.c_[terms @ self.coefficients, self.deviation * np.sqrt(1 + leverage)]

        found = np.concatenate(in_parallel(centre_and_spread, len(load), _CHUNK))
        centre, spread = found[:, :1], found[:, 1:]
        if not self.freedom:
            return centre + np.select([levels < 0.5, levels > 0.5], [-np.inf, np.inf])
        return centre + spread * stdtrit(self.freedom, levels)

    def remarks(self, load: Floats, level: float, bounds: Floats) -> list[Remark]:
        return [(np.full(len(load), not self.freedom), "unbounded: add rows, or drop a driver")]


def _terms(load: Floats, degree: int) -> Floats:
    products: dict[tuple[int, ...], Floats] = {(): np.ones(len(load))}
    for power in range(1, degree + 1):
        for factors in combinations_with_replacement(range(load.shape[1]), power):
            products[factors] = products[factors[:-1]] * load[:, factors[-1]]
    return np.column_stack(list(products.values()))
