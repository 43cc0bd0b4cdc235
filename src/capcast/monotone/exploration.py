"""A response worked out beforehand on a grid of loads, so that sliders need no model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Mask
from capcast.monotone.observations import Observations
from capcast.monotone.points import Points, at_peak_of
from capcast.monotone.response import Prediction, Response

MOST_ROWS = 1_500

_STOPS = {1: 200, 2: 90, 3: 34, 4: 14}  # on each slider, by how many move together
_BEYOND = 0.5  # of a driver's range, past its highest value
_EDGE_ROWS = 20


@dataclass(frozen=True, eq=False)
class Lattice:
    """Some drivers at every mix of their stops, with the others held at the point."""

    drivers: tuple[int, ...]
    stops: tuple[Floats, ...]
    start: tuple[int, ...]  # the point's own stop on each
    bounds: Floats  # [a stop of each driver..., lower, median and upper]
    extrapolated: Mask  # [a stop of each driver...]


@dataclass(frozen=True, eq=False)
class Exploration:
    prediction: Prediction  # at the one point from which the sliders start
    level: float
    lattices: tuple[Lattice, ...]
    rows: Observations  # all, or an even sample that keeps the extremes
    support: pl.DataFrame

    @property
    def point(self) -> Floats:
        return self.prediction.points.values[0]


def explore(response: Response, point: Floats, level: float) -> Exploration:
    """A grid has a point for every mix, so many drivers are explored a few at a time."""
    count = len(response.drivers)
    groups = np.array_split(np.arange(count), -(-count // max(_STOPS)))
    lattices = tuple(_lattice(response, point, group.tolist(), level) for group in groups)
    prediction = Prediction(response, Points(point[None], single=True))
    return Exploration(
        prediction, level, lattices, _sample(response.observations), prediction.support(level)
    )


def usual_point(response: Response) -> Floats:
    """Where to start when no point was asked: the load as it was at the recent peak."""
    seen = response.observations
    return at_peak_of(seen, seen.relationship.rises_with or seen.relationship.drivers)


def _lattice(response: Response, point: Floats, drivers: list[int], level: float) -> Lattice:
    seen = response.observations.points
    stops = tuple(_stops(seen[:, d], point[d], _STOPS[len(drivers)]) for d in drivers)
    mixes = np.stack(np.meshgrid(*stops, indexing="ij"), axis=-1)
    shape = mixes.shape[:-1]
    points = np.tile(point, (*shape, 1))
    points[..., drivers] = mixes
    asked = Prediction(response, Points(points.reshape(-1, len(point)), single=False))
    bounds = asked.to_frame(level).select("lower", "median", "upper").to_numpy()
    start = tuple(int(each.searchsorted(point[d])) for each, d in zip(stops, drivers, strict=True))
    return Lattice(
        (*drivers,), stops, start, bounds.reshape(*shape, 3), asked.extrapolated.reshape(shape)
    )


def _stops(seen: Floats, asked: float, most: int) -> Floats:
    """Round values from the lowest seen to well past the highest, and the asked one."""
    low, high = min(float(seen.min()), asked), float(seen.max())
    reach = (high - low) or abs(high) or 1
    high = max(high + _BEYOND * reach, asked + 0.15 * (asked - low))
    least = (high - low) / most
    sizes = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 2.5, 5, 10])
    size = sizes[sizes.searchsorted(least)]
    even = np.arange(np.floor(low / size), np.ceil(high / size) + 1) * size
    return np.sort(np.r_[even[np.abs(even - asked) > size / 100], asked])


def _sample(seen: Observations) -> Observations:
    if len(seen) <= MOST_ROWS:
        return seen
    columns = np.c_[seen.points, seen.values]
    highest = np.argpartition(columns, -_EDGE_ROWS, axis=0)[-_EDGE_ROWS:]
    drawn = np.random.default_rng(0).choice(len(seen), MOST_ROWS, replace=False)
    return seen.take(np.unique(np.r_[drawn, highest.ravel(), columns.argmin(0)]))
