"""How the response goes on past one end of the observed load."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from capcast.forecasting.grid import Floats
from capcast.monotone.default.bottleneck import least_bounded
from capcast.monotone.default.scales import Scale

Name = Literal["linear", "power", "saturation"]

_SLOPE_DOUBT = 0.3  # the log of a slope moves this much for each unit of the level's logit
_DRIFT = 0.5  # and the outer bound by this many typical errors for each range of a driver
_SATURATED = 10  # times the highest response seen


@dataclass(frozen=True, eq=False)
class Law:
    """A law is a straight line once the response and the drivers are put on its scales.

    Linear: y on x. Power: ln y on ln x. Saturation, as in a queue: −1/y on x. The last goes on
    along its tangent from `top`, and does not reach infinity at its pole.
    """

    name: Name
    scales: tuple[Scale, ...]
    slopes: Floats
    top: float
    error: float

    @classmethod
    def fit(
        cls, name: Name, load: Floats, values: Floats, guesses: Floats, weights: Floats
    ) -> Self:
        """One Gauss-Newton step from the surface, so that every law's error is in one unit."""
        knees = (Scale.of("log", column).knee / 5 for column in load.T)
        scales = tuple(Scale("log" if name == "power" else "plain", knee) for knee in knees)
        straight, rate = guesses, np.ones_like(guesses)
        if name != "linear":
            guesses = guesses.clip(1e-3 * values.max())
            power = name == "power"
            straight, rate = (np.log(guesses), guesses) if power else (-1 / guesses, guesses**2)
        roots = np.sqrt(weights) * rate
        rows = np.c_[_scaled(scales, load), straight + (values - guesses) / rate]
        rows = (rows - np.average(rows, axis=0, weights=roots**2)) * roots[:, None]
        norms = np.linalg.norm(rows, axis=0)
        norms[norms == 0] = 1
        terms, target = rows[:, :-1] / norms[:-1], rows[:, -1] / norms[-1]
        gram, bounded = terms.T @ terms + 1e-9 * np.eye(len(scales)), np.ones(len(scales), bool)
        slopes = least_bounded(gram, terms.T @ target, bounded, np.ones(len(scales)))
        error = float(np.square(target - terms @ slopes).sum() * norms[-1] ** 2)
        slopes *= (np.ptp(load, axis=0) > 0) * norms[-1] / norms[:-1]
        return cls(name, scales, slopes, _SATURATED * float(values.max()), error)

    def carry(self, values: Floats, start: Floats, end: Floats, pace: Floats) -> Floats:
        """`values[point, level]` at the load `start`, moved to `end` with slopes times `pace`."""
        distances = (_scaled(self.scales, end) - _scaled(self.scales, start)) @ self.slopes
        moves = pace * distances[:, None]
        if self.name == "linear":
            return values + moves
        values = values.clip(0)
        if self.name == "power":
            return values * np.exp(moves.clip(max=100))
        with np.errstate(divide="ignore"):
            # In units of `top`, the scale is 1 − 1/y up to 1, and y − 1 from there on.
            share = values / self.top
            moved = np.where(share < 1, 1 - 1 / share, share - 1) + moves * self.top
            return self.top * np.where(moved < 0, 1 / (1 - moved), moved + 1)


@dataclass(frozen=True, eq=False)
class Growth:
    """The laws that the rows near one end cannot tell apart, the simplest first."""

    side: int  # 1 past the heaviest load, -1 past the lightest
    laws: tuple[Law, ...]
    drifts: Floats  # a driver; infinite for one that never varied

    @classmethod
    def fit(
        cls,
        side: int,
        names: tuple[Name, ...],
        load: Floats,
        values: Floats,
        guesses: Floats,
        *,
        ranges: Floats,
        dependence: float,
    ) -> Self:
        ordered = np.sort(side * guesses)
        weights = (np.searchsorted(ordered, side * guesses, "right") / len(values)) ** 3
        laws = [Law.fit(name, load, values, guesses, weights) for name in names]
        worth = weights.sum() ** 2 / (weights**2).sum() / dependence
        enough = min(law.error for law in laws) * (1.01 + 4 / worth)
        noise = np.average(np.abs(values - guesses), weights=weights)
        drifts = np.divide(_DRIFT * noise, ranges, np.full(len(ranges), np.inf), where=ranges > 0)
        return cls(side, tuple(law for law in laws if law.error <= enough), drifts)

    def carry(self, values: Floats, start: Floats, end: Floats, logits: Floats) -> Floats:
        """Move quantiles from the edge of the observed load to `end`, and widen them.

        The median follows the first law. Outer levels go faster, along the boldest law, and
        inner ones more slowly, along the mildest: no level ever turns back.
        """
        outward = self.side * logits
        pace = np.exp(_SLOPE_DOUBT * outward.clip(-8, 8))
        carried = np.array([law.carry(values, start, end, pace) for law in self.laws])
        extreme = np.where(logits > 0, carried.max(0), carried.min(0))
        doubt = np.minimum(np.abs(logits) / 3, 1)
        with np.errstate(invalid="ignore"):
            drift = np.where(end != start, (end - start) * self.drifts, 0).sum(1, keepdims=True)
            drift = np.where(outward > 0, outward * drift, 0)
            moved = (1 - doubt) * carried[0] + doubt * extreme + drift
        return np.where(np.isinf(values), values, moved)


def _scaled(scales: tuple[Scale, ...], load: Floats) -> Floats:
    return np.column_stack([scale.apply(x) for scale, x in zip(scales, load.T, strict=True)])
