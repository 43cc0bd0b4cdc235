"""Growth laws: simple shapes that can be followed where there are no rows."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.monotone.default.descent import least_bounded
from capcast.monotone.default.scales import Scale

_NEAR_POLE = 0.9


@dataclass(frozen=True, eq=False)
class Sample:
    """Held-out rows, weighted toward one end of the response."""

    load: Floats
    values: Floats
    guesses: Floats  # the surface's
    weights: Floats  # add up to 1

    def size(self, errors: Floats) -> float:
        return float(np.sqrt(self.weights @ errors**2))

    def error(self, law: Law) -> float:
        return self.size(law(self.load) - self.values)


@dataclass(frozen=True)
class Queue:
    """A driver that multiplies the response by 1 / (1 − utilisation), which is full at `pole`."""

    driver: int
    edge: float  # the heaviest load seen
    pole: float

    def log_factor(self, load: Floats) -> Floats:
        """Just short of the pole it goes on along its tangent: vast, but finite."""
        used = (load[:, self.driver] - self.edge) / (self.pole - self.edge)
        beyond = (used - _NEAR_POLE).clip(0) / (1 - _NEAR_POLE)
        return np.log1p(beyond) - np.log1p(-used.clip(max=_NEAR_POLE))


@dataclass(frozen=True, eq=False)
class Law:
    """Linear: y is straight in x. Power: ln y is straight in ln x. Saturation: that, by a queue."""

    name: Literal["linear", "power", "saturation"]
    scales: tuple[Scale, ...]
    slopes: Floats
    intercept: float = 0
    queue: Queue | None = None

    @classmethod
    def linear(cls, sample: Sample) -> Self:
        scales = (Scale("plain"),) * sample.load.shape[1]
        return cls("linear", scales, *_line(sample.load, sample.values, sample.weights))

    @classmethod
    def power(cls, sample: Sample, queue: Queue | None = None) -> Self:
        """Gauss-Newton steps from the surface, so that errors count in the response's own unit."""
        scales = tuple(Scale("log", Scale.of("log", x).knee / 5) for x in sample.load.T)
        law = cls("saturation" if queue else "power", scales, np.zeros(len(scales)), queue=queue)
        scaled, known = law.scaled(sample.load), law._straight(sample.load)
        if queue:
            scaled[:, queue.driver] = 0
        fitted, top = sample.guesses, sample.values.max()
        for _ in range(3):
            fitted = fitted.clip(1e-3 * top, 10 * top)
            target = np.log(fitted) + sample.values / fitted - 1 - known
            slopes, intercept = _line(scaled, target, sample.weights * (fitted / top) ** 2)
            fitted = np.exp((scaled @ slopes + intercept + known).clip(max=100))
        return replace(law, slopes=slopes, intercept=intercept)

    def __call__(self, load: Floats) -> Floats:
        straight = self._straight(load) + self.intercept
        return straight if self.name == "linear" else np.exp(straight.clip(max=100))

    def carry(self, values: Floats, start: Floats, end: Floats, pace: Floats) -> Floats:
        """Move `values[point, level]` from one load to another, by `pace` times the law's step."""
        step = (self._straight(end) - self._straight(start))[:, None]
        if self.name == "linear":
            return values + pace * step
        factor = 1 + pace * np.expm1(np.abs(step).clip(max=100))
        return values * np.where(step > 0, factor, 1 / factor)

    def scaled(self, load: Floats) -> Floats:
        return np.column_stack([s.apply(x) for s, x in zip(self.scales, load.T, strict=True)])

    def _straight(self, load: Floats) -> Floats:
        return self.scaled(load) @ self.slopes + (self.queue.log_factor(load) if self.queue else 0)


def _line(terms: Floats, target: Floats, weights: Floats) -> tuple[Floats, float]:
    """Weighted least squares, with no slope below 0."""
    rows, count = np.c_[terms, target], terms.shape[1]
    varies = np.ptp(rows, axis=0) > 0
    centre = weights @ rows / weights.sum()
    rows = (rows - centre) * varies * np.sqrt(weights)[:, None]
    norms = np.linalg.norm(rows, axis=0) + 1e-100
    gram = (rows / norms).T @ (rows / norms) + 1e-9 * np.eye(count + 1)
    slopes = least_bounded(gram[:-1, :-1], gram[:-1, -1], np.ones(count, bool), np.ones(count))
    slopes *= norms[-1] / norms[:-1]
    return slopes, float(centre[-1] - centre[:-1] @ slopes)
