"""Test each stated direction against the rows, given the other drivers."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal

import numpy as np
import polars as pl
lazy from scipy.special import stdtr

from capcast.core.arrays import Floats, Mask
from capcast.core.units import format_quantity
from capcast.monotone.observations import Observations, dependence
from capcast.runtime.threads import in_threads

type DirectionVerdict = Literal["supported", "contradicted", "unclear"]

# Shares of a driver's rows, the whole first. A response that turns shows it near one end.
_RANGES = ((0, 1), (0.5, 1), (0, 0.5), (0.75, 1), (0, 0.25), (0.9, 1), (0, 0.1))
_FALSE_ALARMS = 0.02
_LEAST_FALL = 0.05  # of the response's range: many rows make even a trifle significant
_MAX_ROWS = 10_000


@dataclass(frozen=True)
class Direction:
    driver: str
    stated: Literal["rises", "falls"]
    verdict: DirectionVerdict
    p_value: float  # of the evidence against the direction if contradicted, otherwise for it
    reason: str


@dataclass(frozen=True)
class Check:
    directions: tuple[Direction, ...]

    @property
    def contradicted(self) -> tuple[Direction, ...]:
        return tuple(found for found in self.directions if found.verdict == "contradicted")

    @property
    def warnings(self) -> list[str]:
        return [f"the data contradict the direction of {each.driver}" for each in self.contradicted]

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame([asdict(found) for found in self.directions])


@dataclass(frozen=True)
class _Trend:
    """The response's straight-line change over a stretch of one driver."""

    ends: tuple[float, float]
    change: float
    chance: float  # of a change this low or lower, were the truth flat


def check(seen: Observations) -> Check:
    sample = seen.take(np.arange(0, len(seen), -(-len(seen) // _MAX_ROWS)))
    drivers = range(seen.points.shape[1])
    return Check(tuple(in_threads(partial(_direction, sample), drivers, len(drivers))))


def _direction(seen: Observations, driver: int) -> Direction:
    relationship, load = seen.relationship, seen.load[:, driver]
    name, sign = relationship.drivers[driver], relationship.signs[driver]
    stated: Literal["rises", "falls"] = "rises" if sign > 0 else "falls"
    ends = dict.fromkeys(tuple(np.quantile(load, s, method="nearest")) for s in _RANGES)
    found = [_trend(seen, driver, (low <= load) & (load <= high)) for low, high in ends]
    if not (trends := [trend for trend in found if trend]):
        return Direction(name, stated, "unclear", 1, "it hardly varies apart from other drivers")

    least = _LEAST_FALL * np.ptp(np.quantile(seen.values, [0.01, 0.99]))
    for trend in trends:
        if (chance := trend.chance * len(trends)) < _FALSE_ALARMS and trend.change < -least:
            low, high = (
                format_quantity(v, seen.units[name]) for v in np.sort(sign * np.r_[trend.ends])
            )
            reason = (
                f"{relationship.response} {'falls' if sign > 0 else 'rises'} by about"
                f" {format_quantity(-trend.change, seen.unit)} as {name} goes from {low} to {high}"
            )
            return Direction(name, stated, "contradicted", chance, reason)
    chance = min(len(trends) * min(1 - trend.chance for trend in trends), 1)
    if chance < _FALSE_ALARMS:
        return Direction(
            name, stated, "supported", chance, f"{relationship.response} {stated} with it"
        )
    return Direction(name, stated, "unclear", chance, "no clear effect, given the other drivers")


def _trend(seen: Observations, driver: int, rows: Mask) -> _Trend | None:
    """Regress on what the other drivers leave unexplained of this one (Frisch and Waugh)."""
    load = seen.load[rows]
    ends = float(load[:, driver].min()), float(load[:, driver].max())
    if ends[0] == ends[1]:
        return None
    pair = np.c_[(load[:, driver] - ends[0]) / (ends[1] - ends[0]), seen.values[rows]]
    controls = _controls(np.delete(load, driver, axis=1))
    fitted, _, rank, _ = np.linalg.lstsq(controls.T @ controls, controls.T @ pair, rcond=1e-13)
    x, y = (pair - controls @ fitted).T
    if (freedom := len(x) - rank - 1) < 1 or x @ x < 1e-9:
        return None
    change = float(x @ y / (x @ x))
    errors = y - change * x
    # The larger of the classical variance and the one that allows noise to differ between rows.
    variance = max(errors @ errors / (x @ x), len(x) * np.square(x * errors).sum() / (x @ x) ** 2)
    repeats = dependence(x * errors) if seen.timed else 1
    error = np.sqrt(variance / freedom * repeats) + 1e-12 * np.abs(pair[:, 1]).max() + 1e-300
    return _Trend(ends, change, float(stdtr(max(freedom / repeats, 1), change / error)))


def _controls(others: Floats) -> Floats:
    """A constant, and a broken line in each other driver with as many pieces as the rows allow."""
    terms = [np.ones((len(others), 1))]
    for column in others.T:
        pieces = np.clip(len(others) // (10 * others.shape[1]), 1, 8)
        knots = np.unique(np.quantile(column, np.linspace(0, 1, pieces + 1)))
        terms.append(((column[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1))
    return np.concatenate(terms, axis=1)
