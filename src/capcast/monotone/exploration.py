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
_NEAREST = 6


@dataclass(frozen=True, eq=False)
class Lattice:
    """Some drivers at every mix of their stops, with the others held at the point."""

    drivers: tuple[int, ...]
    stops: tuple[Floats, ...]
    start: tuple[int, ...]  # the point's own stop on each
    bounds: Floats  # [a stop of each driver..., lower, median and upper]
    extrapolated: Mask  # [a stop of each driver...]
    notes: pl.Series  # for each mix, with the last driver running fastest
    support: pl.DataFrame  # the nearest few rows on each side of each mix, and the bounds' own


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
    point = at_peak_of(seen, seen.relationship.rises_with or seen.relationship.drivers)
    return np.where([_is_switch(column) for column in seen.points.T], np.ceil(point), point)


def _lattice(response: Response, point: Floats, drivers: list[int], level: float) -> Lattice:
    seen = response.observations.points
    stops = tuple(_stops(seen[:, d], point[d], _STOPS[len(drivers)]) for d in drivers)
    mixes = np.stack(np.meshgrid(*stops, indexing="ij"), axis=-1)
    shape = mixes.shape[:-1]
    points = np.tile(point, (*shape, 1))
    points[..., drivers] = mixes
    asked = Prediction(response, Points(points.reshape(-1, len(point)), single=False))
    answers = asked.to_frame(level)
    bounds = answers.select("lower", "median", "upper").to_numpy().reshape(*shape, 3)
    start = tuple(int(each.searchsorted(point[d])) for each, d in zip(stops, drivers, strict=True))
    is_near = pl.row_index().over("point", "bound") < _NEAREST
    is_first_bound = (
        pl.col("is_bound") & pl.struct("point", "bound", "is_bound").is_first_distinct()
    )
    support = asked.support(level).filter(is_near | is_first_bound)
    extrapolated = asked.extrapolated.reshape(shape)
    return Lattice((*drivers,), stops, start, bounds, extrapolated, answers["note"], support)


def _is_switch(seen: Floats) -> bool:
    return bool(np.isin(seen, (0, 1)).all())


def _stops(seen: Floats, asked: float, most: int) -> Floats:
    """The asked value, the tested ones if they are few, and round ones to well past them."""
    if _is_switch(seen):
        return np.unique([0, 1, asked])
    tested = np.unique(seen)
    exact = np.unique(np.r_[tested if len(tested) <= most else [], asked])
    low, high = min(tested[0], asked), tested[-1]
    reach = (high - low) or abs(high) or 1
    high = max(high + _BEYOND * reach, asked + 0.15 * (asked - low))
    least = (high - low) / max(most - len(exact), 3)
    sizes = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 2.5, 5, 10])
    if (tested % 1 == 0).all():  # a count has no fractions
        sizes = np.r_[sizes[sizes % 1 == 0], max(sizes[-1], 1)]
    size = sizes[sizes.searchsorted(least)]
    even = np.arange(np.ceil(low / size), np.ceil(high / size) + 1) * size
    is_apart = np.abs(even[:, None] - exact).min(1) > size / 100
    return np.unique(np.r_[even[is_apart], exact, low])


def _sample(seen: Observations) -> Observations:
    if len(seen) <= MOST_ROWS:
        return seen
    columns = np.c_[seen.points, seen.values]
    highest = np.argpartition(columns, -_EDGE_ROWS, axis=0)[-_EDGE_ROWS:]
    drawn = np.random.default_rng(0).choice(len(seen), MOST_ROWS, replace=False)
    return seen.take(np.unique(np.r_[drawn, highest.ravel(), columns.argmin(0)]))
