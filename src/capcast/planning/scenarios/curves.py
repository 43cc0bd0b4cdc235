"""How a resource rises with its drivers, for many hosts at once, and how sure that is.

A scenario needs only the difference that a change of load makes, so a curve has no intercept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from capcast.core.arrays import Floats, Mask
from capcast.monotone.observations import dependence

# A shape is u^power / (1 − u / pole), where u is a driver as a share of the highest seen.
_POWERS, _POLES = (1, 0.5, 0.75, 1.25, 1.5, 2, 3, 5), (1.1, 1.25, 1.5, 2, 2.8, 4, 8)
_SHAPES = np.array([(power, 0) for power in _POWERS] + [(1, 1 / pole) for pole in _POLES])
_PRICES = np.where(_SHAPES[:, 1] > 0, 8.0, 6.0) * (np.arange(len(_SHAPES)) > 0)  # in deviance
_ROUGH = 3  # a rough fit tries every third shape
_PLAUSIBLE = 4  # the deviance of two standard errors
_LEAST_SUPPORT = 20  # steps at middling and at heavy load, without which a curve is straight
_WORTH = 5  # each of those steps lets this many count as evidence of a bend
_MILD = 5  # times the use, at twice the highest load seen
_AGREEMENT = 12  # the deviance that a host gives up, at most, to share a fit
_DOUBT_BEYOND = 0.15  # of the effect of load that was never seen
_NEAR_POLE = 0.9


@dataclass(frozen=True, eq=False)
class LoadCurves:
    """Each host has three curves: the likeliest, the flattest plausible and the steepest."""

    shapes: Floats  # [host, curve, driver, power or 1 / pole]
    slopes: Floats  # [host, curve, driver], never negative
    covariance: Floats  # [host, driver, driver] of the likeliest's slopes
    scales: Floats  # [host, driver]: the load at which u is 1

    @classmethod
    def fit(cls, load: Floats, use: Floats, rising: Mask, *, together: bool = False) -> Self:
        """From `load[host, driver, step]` and `use[host, step]`, which is NaN where unknown.

        Drivers that are not `rising` are negated in `load`, and have a straight effect. Hosts
        that are fitted `together` give one row, and differ only in their use at no load.
        """
        scales = np.abs(load).max((0, 2) if together else 2).reshape(-1, len(rising)).clip(1e-300)
        shapes = np.where(rising[:, None], _SHAPES[:, None], _SHAPES[0])
        shares, rows = load / scales[..., None], _Rows.of(use)
        hosts = np.arange(len(scales))

        def tried(shapes: Floats) -> tuple[Floats, ...]:
            fits = (rows.fitted(_shaped(shares, shape[:, None]), together) for shape in shapes)
            return tuple(map(np.array, zip(*fits, strict=True)))

        # A rough fit finds the outliers, so that a nightly job does not pass for a lack of users.
        slopes, errors, _ = tried(rough := shapes[::_ROUGH])
        best = errors.argmin(0)
        terms = _shaped(shares, rough[best][:, :, None])
        rows = rows.reweighted(rows.residuals(terms, slopes[best, hosts]))
        slopes, errors, covariances = tried(shapes)

        count = rows.independent.sum() if together else rows.independent
        support = _support(load[:, rising], np.isfinite(use), together)
        deviances = np.minimum(count, _WORTH * support) * np.log(errors / errors.min(0))
        deviances[1:, support < _LEAST_SUPPORT] = np.inf
        best = (deviances + _PRICES[:, None]).argmin(0)
        steepness = (_shaped(np.array(2.0), _SHAPES) * (1 - _SHAPES[:, 1]))[:, None]
        # A mild bend is feared until it is ruled out. A sharp one needs evidence for it.
        deviances += np.where(steepness > _MILD, _PRICES[:, None], 0)
        plausible = deviances <= np.maximum(deviances[best, hosts], deviances.min(0) + _PLAUSIBLE)
        flattest = np.where(plausible, steepness, np.inf).argmin(0)
        steepest = np.where(plausible, steepness, 0).argmax(0)
        chosen = np.c_[best, flattest, steepest]
        covariance = covariances[best, hosts] / np.reshape(count, (-1, 1, 1))
        return cls(shapes[chosen], slopes[chosen, hosts[:, None]], covariance, scales)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, hosts: Any) -> Self:
        return type(self)(*(array[hosts] for array in vars(self).values()))

    def sharing(self, common: Self, load: Floats, use: Floats) -> Self:
        """The common fit for each host that it explains as well as the host's own does."""
        rows = _Rows.of(use)
        own, shared = (
            rows.residuals(fit._terms(load, 0), fit.slopes[:, 0]) for fit in (self, common)
        )
        rows = rows.reweighted(own)
        ratio = rows.error(rows.centred(shared)) / rows.error(rows.centred(own))
        agrees = rows.independent * np.log(ratio) <= _AGREEMENT
        return self.join([self, common]).take(np.where(agrees, len(use), np.arange(len(use))))

    def effect(self, before: Floats, after: Floats, seen: Floats) -> tuple[Floats, Floats, Floats]:
        """[host, point]: the likely effect of a change of `load[host, driver, point]`.

        With it come the standard errors below and above it. `seen[host, driver, 2]` is the range
        of load in the history.
        """
        start, end = self._terms(before, 0), self._terms(after, 0)
        low, high = np.split(self._terms(seen, 0), 2, axis=2)
        steps, inside = end - start, end.clip(low, high) - start.clip(low, high)
        likely, beyond = (_weighted(self.slopes[:, 0], each) for each in (steps, steps - inside))
        variance = np.einsum("hdp,hde,hep->hp", steps, self.covariance, steps).clip(0)
        variance += (_DOUBT_BEYOND * beyond) ** 2
        others = [
            _weighted(self.slopes[:, i], self._terms(after, i) - self._terms(before, i)) - likely
            for i in (1, 2)
        ]
        most = 2 * np.abs(likely)  # far past the history, other shapes say anything at all
        below, above = np.minimum(*others).clip(-most, 0) / 2, np.maximum(*others).clip(0, most) / 2
        return likely, np.sqrt(variance + below**2), np.sqrt(variance + above**2)

    def scale_to(self, load: Floats, most: Floats) -> Floats:
        """[host, driver, point]: the factor on `load` that keeps its part of the use to `most`."""
        terms = self._terms(load, 0).clip(0)
        excess = (_weighted(self.slopes[:, 0], terms) / most.clip(1e-100)).clip(1)[:, None]
        power, fullness = np.moveaxis(self.shapes[:, 0, :, None], -1, 0)
        allowed = (terms / (excess + fullness * terms)) ** (1 / power) * self.scales[..., None]
        return np.divide(allowed, load, np.ones(load.shape), where=(excess > 1) & (load > allowed))

    def heights(self, load: Floats) -> Floats:
        """[host, point] along the likeliest curve."""
        return _weighted(self.slopes[:, 0], self._terms(load, 0))

    def _terms(self, load: Floats, curve: int) -> Floats:
        return _shaped(load / self.scales[..., None], self.shapes[:, curve, :, None])


@dataclass(frozen=True, eq=False)
class _Rows:
    """A weighted least-squares problem for each host, with an intercept of its own."""

    use: Floats
    weights: Floats  # 0 where use is unknown
    independent: Floats  # how many independent steps they are worth

    @classmethod
    def of(cls, use: Floats) -> Self:
        known = np.isfinite(use)
        return cls(np.where(known, use, 0), known * 1.0, known.sum(1).clip(1))

    def centred(self, values: Floats) -> Floats:
        """`values[host, ..., step]` less their weighted mean."""
        shares = self.weights / self.weights.sum(1, keepdims=True).clip(1e-300)
        return values - np.einsum("h...s,hs->h...", values, shares)[..., None]

    def residuals(self, terms: Floats, slopes: Floats) -> Floats:
        return self.centred(self.use - _weighted(slopes, terms))

    def error(self, residuals: Floats) -> Floats:
        """No fit counts as better than a thousandth of the use's own variation."""
        return ((residuals**2 + 1e-6 * self.centred(self.use) ** 2) * self.weights).sum(1) + 1e-200

    def reweighted(self, residuals: Floats) -> Self:
        """With Cauchy's weights, and the count of independent steps that the residuals show."""
        known, weights, independent = self.weights > 0, self.weights.copy(), self.independent * 1.0
        for host in np.flatnonzero(known.any(1)):
            own = residuals[host, known[host]]
            own = own - np.median(own)
            scale = 5 * np.median(np.abs(own)) + 1e-3 * np.abs(own).max() + 1e-300
            weights[host, known[host]] = 1 / (1 + (own / scale) ** 2)
            independent[host] /= dependence(own * weights[host, known[host]])
        return type(self)(self.use, weights, independent)

    def fitted(self, terms: Floats, together: bool) -> tuple[Floats, Floats, Floats]:
        """The slopes, the squared error, and the slopes' covariance from one independent step."""
        terms = self.centred(terms)
        weighted = terms * self.weights[:, None]
        gram, pull = weighted @ terms.mT, weighted @ self.use[..., None]
        if together:
            gram, pull = gram.sum(0, keepdims=True), pull.sum(0, keepdims=True)
        identity, free = np.eye(terms.shape[1]), np.ones(pull.shape, bool)
        gram = gram * (1 + 1e-6 * identity) + 1e-12 * identity
        for _ in identity:  # a driver that seems to lower the use is left out
            slopes = np.linalg.solve(np.where(free & free.mT, gram, identity), pull * free)
            free &= slopes > 0
        slopes = slopes[..., 0].clip(1e-200)
        error = self.error(self.residuals(terms, slopes))
        error = error.sum(keepdims=True) if together else error
        return slopes, error, np.linalg.inv(gram) * error[:, None, None]


def _support(load: Floats, known: Mask, together: bool) -> Floats:
    """[host]: the steps in the middle third of a driver's range, or in the top third if fewer.

    A bend that only a few bursts suggest would be multiplied without end by more load.
    """
    hosts = 0 if together else ()
    low, high = (
        end(load, axis=(0, 2) if together else 2, keepdims=True) for end in (np.min, np.max)
    )
    thirds = (3 * (load - low) // (high - low).clip(1e-300)).clip(max=2)
    counts = [((thirds == third) & known[:, None]).sum(2).sum(hosts) for third in (1, 2)]
    return np.atleast_1d(np.minimum(*counts).max(-1, initial=0))


def _shaped(shares: Floats, shapes: Floats) -> Floats:
    """Just short of its pole a queue goes on as a straight line: very large, but finite."""
    power, fullness = shapes[..., 0], shapes[..., 1]
    if (power != 1).any():
        shares = np.copysign(np.abs(shares) ** power, shares)
    if not fullness.any():
        return shares
    used, most = shares * fullness, fullness + _NEAR_POLE * (1 - fullness)
    return shares / (1 - np.minimum(used, most)) * (1 + (used - most).clip(0) / (1 - most))


def _weighted(slopes: Floats, terms: Floats) -> Floats:
    return (slopes[:, None] @ terms)[:, 0]
