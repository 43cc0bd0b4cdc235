"""Transforms and spline terms that never fall as load rises."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, Self

import numpy as np

from capcast.core.arrays import Floats, Ints

_MAX_PRODUCTS = 15
_BEND_COST, _SLOPE_COST, _PRODUCT_COST = 0.2, 0.004, 0.02
_FEW_VALUES = 9  # as in a load test; each gets a knot
_CUTS = 3
_FINE_BEND_COST = 0.004

type TransformKind = Literal["plain", "root", "log"]
KINDS: tuple[TransformKind, ...] = ("plain", "root", "log")


@dataclass(frozen=True)
class Transform:
    """Each is odd, so it takes zeros and negative numbers. `log` is straight inside its knee."""

    kind: TransformKind
    knee: float = 1.0

    @classmethod
    def of(cls, kind: TransformKind, values: Floats) -> Self:
        sizes = np.abs(values[values != 0])
        if not len(sizes):
            return cls(kind)
        tenth = len(sizes) // 10
        return cls(kind, float(max(np.partition(sizes, tenth)[tenth] / 2, 1e-9 * sizes.max())))

    def apply(self, values: Floats) -> Floats:
        if self.kind == "root":
            return np.copysign(np.sqrt(np.abs(values)), values)
        return np.arcsinh(values / self.knee) if self.kind == "log" else values

    def undo(self, scaled: Floats) -> Floats:
        if self.kind == "root":
            return scaled * np.abs(scaled)
        return self.knee * np.sinh(scaled.clip(-80, 80)) if self.kind == "log" else scaled


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """A constant, a ramp between each two knots of each driver, and products of drivers."""

    scales: tuple[Transform, ...]
    knots: tuple[Floats, ...]
    products: tuple[tuple[int, ...], ...]
    jumpy: tuple[int, ...] = ()  # drivers that have many knots, and bend cheaply

    @classmethod
    def of(cls, load: Floats, kind: TransformKind, pieces: int, *, interacting: bool) -> Self:
        scales = tuple(Transform.of(kind, column) for column in load.T)
        knots = tuple(_knots(s.apply(x), pieces) for s, x in zip(scales, load.T, strict=True))
        varying = [driver for driver, own in enumerate(knots) if len(own) > 1]
        products: list[tuple[int, ...]] = []
        for size in (2, 3) if interacting else ():
            if len(more := [*products, *combinations(varying, size)]) <= _MAX_PRODUCTS:
                products = more
        return cls(scales, knots, tuple(products))

    def refined(self, jumpy: tuple[int, ...]) -> tuple[Self, Ints]:
        """With each ramp of these drivers cut up, and how many terms each old one has become."""
        knots, cuts = list(self.knots), np.ones(len(self.owners), int)
        for driver in jumpy:
            pieces = len(knots[driver]) - 1
            places = np.linspace(0, pieces, _CUTS * pieces + 1)
            knots[driver] = np.interp(places, np.arange(pieces + 1), knots[driver])
        ramps = slice(1, len(cuts) - len(self.products))
        cuts[ramps] = np.where(np.isin(self.owners[ramps], jumpy), _CUTS, 1)
        return replace(self, knots=tuple(knots), jumpy=jumpy), cuts

    @property
    def owners(self) -> Ints:
        """The driver that each term belongs to. A product counts for its first."""
        ramps = [driver for driver, knots in enumerate(self.knots) for _ in knots[1:]]
        return np.array([0, *ramps, *(factors[0] for factors in self.products)])

    def terms(self, load: Floats) -> Floats:
        """[term, point], each between 0 and 1."""
        terms = np.ones((len(self.owners), len(load)))
        row, shares = 1, {}
        for driver, (scale, knots) in enumerate(zip(self.scales, self.knots, strict=True)):
            if len(knots) > 1:
                scaled = scale.apply(load[:, driver]).clip(knots[0], knots[-1])
                shares[driver] = (scaled - knots[0]) / (knots[-1] - knots[0])
                ramps = terms[row : row + len(knots) - 1]
                np.subtract(scaled, knots[:-1, None], out=ramps)
                ramps /= np.diff(knots)[:, None]
                ramps.clip(0, 1, out=ramps)
                row += len(ramps)
        for term, factors in zip(terms[row:], self.products, strict=True):
            for driver in factors:
                term *= shares[driver]
        return terms

    def penalty(self, terms: Floats) -> Floats:
        """The quadratic cost of weights: mostly for bends, and a little for any effect at all."""
        penalty, row = np.diag(_PRODUCT_COST * terms.var(1)), 1
        for driver, knots in enumerate(self.knots):
            if pieces := len(knots) - 1:
                own, widths = slice(row, row + pieces), np.diff(knots)
                deviation = (widths @ terms[own]).std() or widths.sum()
                slopes = np.diag(deviation / widths)
                bends = np.diff(slopes, axis=0)
                cost = _FINE_BEND_COST if driver in self.jumpy else _BEND_COST
                penalty[own, own] = cost * pieces * bends.T @ bends
                penalty[own, own] += _SLOPE_COST / pieces * slopes**2
                row += pieces
        return penalty


def _knots(values: Floats, pieces: int) -> Floats:
    """Mostly where the rows are, and partly evenly, so that a thin tail gets some too."""
    knots = np.unique(values)
    if len(knots) > max(2 * pieces + 1, _FEW_VALUES):
        shares = np.linspace(0, 1, 201)
        quantiles = np.interp(shares * (len(values) - 1), np.arange(len(values)), np.sort(values))
        places = 0.7 * shares + 0.3 * (quantiles - knots[0]) / (knots[-1] - knots[0])
        knots = np.interp(np.linspace(0, 1, pieces + 1), places, quantiles)
    return knots[np.r_[True, np.diff(knots) > 1e-6 * (knots[-1] - knots[0])]]
