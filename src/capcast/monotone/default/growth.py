"""Growth laws, which extrapolate the response past the observed load, and how sure that is."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.monotone.default.basis import Transform
from capcast.monotone.default.bottleneck import least_bounded
from capcast.monotone.observations import Observations

_POLES = 2.0 ** np.arange(-5, 4)  # past the heaviest load, in ranges of the driver
_LEAST_DOUBT = 0.1
_NEAR_POLE = 0.9


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """Held-out rows, weighted toward one end of the response."""

    load: Floats
    values: Floats
    guesses: Floats  # the surface's
    weights: Floats  # add up to 1

    def size(self, errors: Floats) -> float:
        return float(np.sqrt(self.weights @ errors**2))

    def error(self, law: GrowthLaw) -> float:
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
class GrowthLaw:
    """Linear: y is straight in x. Power: ln y is straight in ln x. Saturation: that, by a queue."""

    name: Literal["linear", "power", "saturation"]
    scales: tuple[Transform, ...]
    slopes: Floats
    intercept: float = 0
    queue: Queue | None = None

    @classmethod
    def linear(cls, sample: WeightedRows) -> Self:
        scales = (Transform("plain"),) * sample.load.shape[1]
        return cls("linear", scales, *_line(sample.load, sample.values, sample.weights))

    @classmethod
    def power(cls, sample: WeightedRows, queue: Queue | None = None) -> Self:
        """Gauss-Newton steps from the surface, so that errors count in the response's own unit."""
        scales = tuple(Transform("log", Transform.of("log", x).knee / 5) for x in sample.load.T)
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


@dataclass(frozen=True, eq=False)
class Extrapolation:
    side: int  # 1 past the heaviest load, -1 past the lightest
    laws: tuple[GrowthLaw, ...]  # all that fit about equally well; the median follows the first
    doubt: float  # how much the law's step is stretched or shrunk, for each unit of a level's logit
    drifts: Floats  # and how far an outer level moves besides, for each unit of each driver

    @classmethod
    def fit(
        cls, side: int, seen: Observations, guesses: Floats, dependence: float, ranges: Floats
    ) -> Self:
        """From held-out rows and the surface's `guesses` of them."""
        weights = np.searchsorted(np.sort(side * guesses), side * guesses, "right") ** 3.0
        sample = WeightedRows(seen.load, seen.values, guesses, weights / weights.sum())
        laws = [GrowthLaw.linear(sample)]
        if seen.floor == 0 and seen.values.any():
            power = GrowthLaw.power(sample)
            laws = _plausible([*laws, power], sample, dependence)
            if side > 0 and seen.ceiling == np.inf and power.slopes.any():
                laws = _with_saturation(laws, _queues(power, sample, ranges), sample, dependence)

        # A law deserves the less trust, the further it is from the surface and the fewer its rows.
        fitted = laws[0](seen.load)
        rows = 1 / (sample.weights @ sample.weights) / dependence
        luck = 2 * sample.size(seen.values - guesses) / rows**0.5
        error = float(np.hypot(sample.size(fitted - guesses), luck))
        effect = sample.size(fitted - sample.weights @ fitted)
        doubt = _LEAST_DOUBT + error / (np.hypot(error, effect) or 1)
        drifts = np.divide(error, ranges, np.full(len(ranges), np.inf), where=ranges > 0)
        return cls(side, tuple(laws), doubt, drifts)

    def carry(self, values: Floats, start: Floats, end: Floats, logits: Floats) -> Floats:
        """Move quantiles from the edge of the observed load to `end`, and widen them.

        Outer levels go faster than the median, along the boldest law, and inner ones more slowly,
        along the mildest. No level ever turns back.
        """
        outward = self.side * logits
        pace = (1 + self.doubt * outward).clip(0)
        carried = np.array([law.carry(values, start, end, pace) for law in self.laws])
        extreme = np.where(logits > 0, carried.max(0), carried.min(0))
        share = np.minimum(np.abs(logits) / 3, 1)
        with np.errstate(invalid="ignore"):
            drift = np.where(end != start, (end - start) * self.drifts, 0).sum(1, keepdims=True)
            drift = np.where(outward > 0, outward * drift, 0)
            moved = (1 - share) * carried[0] + share * extreme + drift
        return np.where(np.isinf(values), values, moved)


def _plausible(laws: list[GrowthLaw], sample: WeightedRows, dependence: float) -> list[GrowthLaw]:
    """The laws within two standard errors of the best. First is the earliest within one."""
    losses = np.array([np.square(law(sample.load) - sample.values) for law in laws])
    excess = losses - losses[(losses @ sample.weights).argmin()]
    means = excess @ sample.weights
    errors = np.linalg.norm((excess - means[:, None]) * sample.weights, axis=1) * dependence**0.5
    order = np.argsort(means > errors, kind="stable")
    return [laws[i] for i in order if means[i] <= 2 * errors[i]]


def _queues(power: GrowthLaw, sample: WeightedRows, ranges: Floats) -> list[GrowthLaw]:
    """Saturation laws for the strongest driver, best first, as a search for the pole met them."""
    driver = int((power.slopes * power.scaled(sample.load).std(0)).argmax())
    edge = float(sample.load[:, driver].max())
    tried: dict[float, tuple[float, GrowthLaw]] = {}
    gaps = _POLES
    for halving in range(1, 6):
        for gap in gaps:
            law = GrowthLaw.power(sample, Queue(driver, edge, edge + gap * ranges[driver]))
            tried[gap] = sample.error(law), law
        best = min(tried, key=lambda gap: tried[gap][0])
        gaps = best * 2 ** (np.array([-1, 1]) / 2**halving)
    return [law for _, law in sorted(tried.values(), key=lambda found: found[0])]


def _with_saturation(
    laws: list[GrowthLaw], queues: list[GrowthLaw], sample: WeightedRows, dependence: float
) -> list[GrowthLaw]:
    """A pole is a bold claim: it leads only if it clearly wins, and else just lifts the bound."""
    rival = min(laws, key=sample.error)
    found = _plausible([*queues, rival], sample, dependence)
    if rival not in found:
        return found
    return [*laws, queues[0]] if sample.error(queues[0]) < sample.error(rival) else laws
