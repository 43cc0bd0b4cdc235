"""What fitting a curve leaves for each series, and the futures that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.classical.curves.least_squares import BLOCKS
from capcast.forecasting.classical.curves.scales import CurveScale
from capcast.forecasting.classical.curves.shapes import Shape
from capcast.forecasting.classical.spread import student_t
from capcast.forecasting.demand import Demand
from capcast.forecasting.distributions import EVERY_STEP, FromQuantiles, Steps, demand_of_paths
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS, quantiles_at
from capcast.forecasting.sampling.paths import generators
from capcast.runtime.compiled import finite_kernel


@dataclass(frozen=True, eq=False)
class Fits:
    """A row a series. All is on the curve's scale, except `tops` and `standard_error`."""

    spans: Ints
    tops: Floats
    weights: Floats
    covariance: Floats
    walk: Floats  # its variance a step
    noise: Floats  # [series, LEVELS]
    freedom: Ints
    r_squared: Floats
    standard_error: Floats

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True, eq=False)
class AroundCurve:
    """The future is the curve, plus noise, plus what lasts: its weights' error and the walk."""

    past: Grid
    scale: CurveScale
    shape: Shape
    fits: Fits

    def quantiles(
        self, rows: slice, levels: ArrayLike = LEVELS, steps: Steps = EVERY_STEP
    ) -> Floats:
        fits, (table, which) = self.fits, self._future_terms(rows)
        kept = np.array([fits.noise[rows], student_t(self._freedom(rows))])
        noise, reach = np.ascontiguousarray(quantiles_at(kept, levels))
        bands = np.empty((len(which), table.shape[2], noise.shape[1]))
        lasting = fits.covariance[rows], fits.walk[rows]
        _bands(table, which, fits.weights[rows], *lasting, noise, reach, bands)
        return self.scale.inverse(bands[:, steps], fits.tops[rows, None, None])

    def paths(self, rows: slice, count: int, seed: int) -> Floats:
        fits, (table, which) = self.fits, self._future_terms(rows)
        terms, (size, steps) = table[which], table.shape[1:]
        own = generators(self.past.series[rows], seed + 1)  # the noise has `seed` itself
        drawn = np.array([rng.standard_normal((count, BLOCKS + size + steps)) for rng in own])
        doubt, errors, moves = np.split(drawn, [BLOCKS, BLOCKS + size], axis=2)

        freedom = self._freedom(rows)[:, None, None]
        chi_squared = (doubt**2 * (np.arange(BLOCKS) < freedom)).sum(2, keepdims=True)
        lasting = errors @ _root(fits.covariance[rows]) @ terms
        lasting += np.sqrt(fits.walk[rows, None, None]) * moves.cumsum(2)
        scaled = fits.weights[rows, None] @ terms + lasting * np.sqrt(freedom / chi_squared)
        scaled += FromQuantiles(self.past, self._noise).paths(rows, count, seed)
        return self.scale.demand(scaled, fits.tops[rows, None, None])

    def demand(self, rows: slice, percentiles: Floats) -> Demand:
        return demand_of_paths(self, self.past, rows, percentiles)

    def _noise(self, rows: slice) -> Floats:
        return self.fits.noise[rows, None].repeat(self.past.horizon.steps, axis=1)

    def _freedom(self, rows: slice) -> Ints:
        """What lasts was judged from a few blocks, however many samples they held."""
        return np.clip(self.fits.freedom[rows], 1, BLOCKS - 2)

    def _future_terms(self, rows: slice) -> tuple[Floats, Ints]:
        spans, which = np.unique(self.fits.spans[rows], return_inverse=True)
        horizon = self.past.horizon
        return self.shape.table(spans, horizon.steps, spans, horizon.step), which


def _root(covariance: Floats) -> Floats:
    """The symmetric square root, which exists even where the fit is exact."""
    sizes, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(sizes.clip(0))[:, None] @ axes.mT


@finite_kernel
def _bands(
    table: Floats,
    which: Ints,
    weights: Floats,
    covariance: Floats,
    walk: Floats,
    noise: Floats,
    reach: Floats,
    bands: Floats,
) -> None:
    """[series, step, level]: the noise's quantile and the lasting error's, added as squares."""
    size, steps = table.shape[1:]
    curve, lasting, band = np.empty(steps), np.empty(steps), np.empty(steps)
    for row in range(len(which)):
        terms = table[which[row]]
        for step in range(steps):
            curve[step], lasting[step] = 0.0, walk[row] * (step + 1)
        for i in range(size):
            for step in range(steps):
                curve[step] += weights[row, i] * terms[i, step]
            for j in range(size):
                for step in range(steps):
                    lasting[step] += covariance[row, i, j] * terms[i, step] * terms[j, step]
        for level in range(noise.shape[1]):
            own, t = noise[row, level], reach[row, level]
            side = -1.0 if t < 0 else 1.0
            for step in range(steps):
                band[step] = curve[step] + side * np.sqrt(own * own + t * t * abs(lasting[step]))
            for step in range(steps):
                bands[row, step, level] = band[step]
