"""How the response goes on past one end of the observed load, and how sure that is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.monotone.default.laws import Law, Queue, Sample
from capcast.monotone.observations import Observations

_POLES = 2.0 ** np.arange(-5, 4)  # past the heaviest load, in ranges of the driver
_LEAST_DOUBT = 0.1


@dataclass(frozen=True, eq=False)
class Growth:
    side: int  # 1 past the heaviest load, -1 past the lightest
    laws: tuple[Law, ...]  # those that the rows cannot tell apart; the median follows the first
    doubt: float  # how much the law's step is stretched or shrunk, for each unit of a level's logit
    drifts: Floats  # and how far an outer level moves besides, for each unit of each driver

    @classmethod
    def fit(
        cls, side: int, seen: Observations, guesses: Floats, dependence: float, ranges: Floats
    ) -> Self:
        """From held-out rows and the surface's `guesses` of them."""
        weights = np.searchsorted(np.sort(side * guesses), side * guesses, "right") ** 3.0
        sample = Sample(seen.load, seen.values, guesses, weights / weights.sum())
        laws = [Law.linear(sample)]
        if seen.floor == 0 and seen.values.any():
            power = Law.power(sample)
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
        pace = (1 + self.doubt * np.abs(outward)) ** np.sign(outward)
        carried = np.array([law.carry(values, start, end, pace) for law in self.laws])
        extreme = np.where(logits > 0, carried.max(0), carried.min(0))
        share = np.minimum(np.abs(logits) / 3, 1)
        with np.errstate(invalid="ignore"):
            drift = np.where(end != start, (end - start) * self.drifts, 0).sum(1, keepdims=True)
            drift = np.where(outward > 0, outward * drift, 0)
            moved = (1 - share) * carried[0] + share * extreme + drift
        return np.where(np.isinf(values), values, moved)


def _plausible(laws: list[Law], sample: Sample, dependence: float) -> list[Law]:
    """The laws within two standard errors of the best. First is the earliest within one."""
    losses = np.array([np.square(law(sample.load) - sample.values) for law in laws])
    excess = losses - losses[(losses @ sample.weights).argmin()]
    means = excess @ sample.weights
    errors = np.linalg.norm((excess - means[:, None]) * sample.weights, axis=1) * dependence**0.5
    order = np.argsort(means > errors, kind="stable")
    return [laws[i] for i in order if means[i] <= 2 * errors[i]]


def _queues(power: Law, sample: Sample, ranges: Floats) -> list[Law]:
    """Saturation laws for the strongest driver, best first, as a search for the pole met them."""
    driver = int((power.slopes * power.scaled(sample.load).std(0)).argmax())
    edge = sample.load[:, driver].max()
    tried: dict[float, tuple[float, Law]] = {}
    gaps = _POLES
    for halving in range(1, 6):
        for gap in gaps:
            law = Law.power(sample, Queue(driver, edge, edge + gap * ranges[driver]))
            tried[gap] = sample.error(law), law
        best = min(tried, key=lambda gap: tried[gap][0])
        gaps = best * 2 ** (np.array([-1, 1]) / 2**halving)
    return [law for _, law in sorted(tried.values(), key=lambda found: found[0])]


def _with_saturation(
    laws: list[Law], queues: list[Law], sample: Sample, dependence: float
) -> list[Law]:
    """A pole is a bold claim: it leads only if it clearly wins, and else just lifts the bound."""
    rival = min(laws, key=sample.error)
    found = _plausible([*queues, rival], sample, dependence)
    if rival not in found:
        return found
    return [*laws, queues[0]] if sample.error(queues[0]) < sample.error(rival) else laws
