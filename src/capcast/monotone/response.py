"""What every what-if method gives: the distribution of a response at any load."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats, Mask
from capcast.core.errors import CapcastError
from capcast.core.units import format_quantity
from capcast.monotone.columns import making_room
from capcast.monotone.directions import Check, check
from capcast.monotone.headroom import Headroom, headroom
from capcast.monotone.nimf import NextObservation, Nimf
from capcast.monotone.observations import Observations
from capcast.monotone.points import Points, Remark, columns_of, describe, points_from, tails
from capcast.monotone.relationship import Names


class ResponseModel(Protocol):
    """A fitted method. Its `str` says in a line what it is."""

    def quantiles(self, load: Floats, levels: Floats) -> Floats:
        """[point, level], from `load[point, driver]`."""

    def remarks(self, load: Floats, level: float, bounds: Floats) -> list[Remark]:
        """What a reader of the intervals at these points should know."""


@dataclass(frozen=True, eq=False, repr=False)
class Response:
    """`points[point, driver]` are in the drivers' own units, and in the order of `drivers`."""

    method: str
    observations: Observations
    model: ResponseModel
    floor: float = -np.inf
    ceiling: float = np.inf

    def __repr__(self) -> str:
        seen = self.observations
        return f"<Response: {seen.relationship}, from {len(seen):,} rows, method {self.method}>"

    @property
    def drivers(self) -> tuple[str, ...]:
        return self.observations.relationship.drivers

    @property
    def uncapped(self) -> Self:
        """What would be used if there were room: the same, free to pass 100% or a capacity."""
        return replace(self, ceiling=np.inf)

    def at(self, points: Any = None, /, **values: Any) -> Prediction:
        """Ask about `users=500`, `users="2x"`, `users=[400, 500]`, a mapping, or a frame."""
        if hasattr(points, "columns"):
            points = columns_of(points, self.drivers)
        if not isinstance(points, Mapping | None):
            raise CapcastError("give points as keywords, a mapping or a frame: at(users=500)")
        return Prediction(self, points_from(self.observations, {**(points or {}), **values}))

    def to_frame(self, level: float = 0.9) -> pl.DataFrame:
        """The past rows, each with the interval at its load as `lower, median, upper`."""
        seen = self.observations
        found = Prediction(self, Points(seen.points, single=False)).to_frame(level)
        bounds = found.select("lower", "median", "upper")
        return making_room(seen.to_frame(), bounds.columns).hstack(bounds)

    def quantiles(self, points: ArrayLike, levels: ArrayLike) -> Floats:
        """[point, level]."""
        load, shares = self.load(points), np.ravel(levels).astype(float)
        if not ((shares > 0) & (shares < 1)).all():
            raise CapcastError("levels are fractions between 0 and 1, such as 0.9")
        if not len(load):
            return np.empty((0, len(shares)))
        return self.model.quantiles(load, shares).clip(self.floor, self.ceiling)

    def extrapolated(self, points: ArrayLike) -> Mask:
        return self.observations.outside(self.load(points))

    def load(self, points: ArrayLike) -> Floats:
        given = np.atleast_2d(np.asarray(points, dtype=float))
        if given.shape[1:] != (len(self.drivers),) or not np.isfinite(given).all():
            raise CapcastError(f"a point is a finite number for each of {', '.join(self.drivers)}")
        return given * self.observations.relationship.signs

    def check(self) -> Check:
        """Test each stated direction against the rows, given the other drivers."""
        return self._check

    def headroom(
        self,
        vary: Names = (),
        *,
        under: float | str | None = None,
        over: float | str | None = None,
        probability: float = 0.95,
        at: Mapping[str, Any] | None = None,
    ) -> Headroom:
        """How far drivers can go while the response stays `under` (or `over`) a limit.

        The drivers in `vary` move in proportion from their recent peak; by default, all that push
        the response toward the limit as they grow. `at` fixes the others.
        """
        # A percentage that is held at 100 would keep to a limit of 100 at any load.
        quantiles, warnings = self.uncapped.quantiles, self.check().warnings
        return headroom(
            self.observations, quantiles, warnings, vary, under, over, probability, at or {}
        )

    @cached_property
    def _check(self) -> Check:
        return check(self.observations)


class Interval(NamedTuple):
    """Numbers for one point, arrays for a list of points."""

    lower: Any
    upper: Any


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    response: Response
    points: Points

    def __len__(self) -> int:
        return len(self.points.values)

    def __repr__(self) -> str:
        seen = self.response.observations
        name = seen.relationship.response
        if not self.points.single:
            return f"<Prediction of {name} at {len(self):,} points>"
        low, median, high = (format_quantity(v, seen.unit) for v in self._bounds(0.9)[0])
        where = describe(seen, self.response.drivers, self.points.values[0])
        flag = ", extrapolated" if self.extrapolated else ""
        return f"<Prediction of {name} at {where}: {median}, 90% from {low} to {high}{flag}>"

    @property
    def median(self) -> Any:
        return self.quantile(0.5)

    @property
    def extrapolated(self) -> Any:
        return self._shaped(self.response.extrapolated(self.points.values))

    def quantile(self, level: float) -> Any:
        return self._shaped(self.response.quantiles(self.points.values, [level])[:, 0])

    def interval(self, level: float = 0.9) -> Interval:
        lower, upper = self.response.quantiles(self.points.values, tails(level)).T
        return Interval(self._shaped(lower), self._shaped(upper))

    def support(self, level: float = 0.9) -> pl.DataFrame:
        """The nearest past rows on each side of each point, nearest first.

        `point` counts from 1. `bound` is "lower" for rows that are no heavier than the point and
        "upper" for rows that are no lighter. `distance` is in standard deviations. NIMF's bounds
        are values of these rows, and `is_bound` marks them. Other methods mark none.
        """
        seen, model = self.response.observations, self.response.model
        nimf = model if isinstance(model, Nimf) else Nimf.fit(seen, NextObservation())
        load, bounds, sides = self.response.load(self.points.values), self._bounds(level), []
        for name, side in (("lower", -1), ("upper", 1)):
            near = nimf.support(seen, load, side, level).sort("row")
            past = seen.take(near["row"].to_numpy())
            is_bound = (past.values == bounds[near["point"], 1 + side]) & (nimf is model)
            facts = near.select(
                pl.col("point") + 1, bound=pl.lit(name), distance="distance", is_bound=is_bound
            )
            sides.append(facts.hstack(making_room(past.to_frame(), facts.columns)))
        return pl.concat(sides).sort("point", "bound", "distance", maintain_order=True)

    def to_frame(self, level: float = 0.9) -> pl.DataFrame:
        """A row a point, in order: the drivers, `lower, median, upper, note`."""
        response, points = self.response, self.points.values
        bounds = self._bounds(level)
        lower, median, upper = bounds.T
        remarks = [
            (response.extrapolated(points), "extrapolated"),
            *response.model.remarks(response.load(points), level, bounds),
            (
                np.isfinite(upper) & (upper == response.ceiling),
                f"held at the most that it can be, {response.ceiling:g}",
            ),
            (lower > upper, "lower bound above upper: evidence against the stated relationship"),
            *((np.ones(len(self), bool), text) for text in response.check().warnings),
        ]
        texts = [pl.when(pl.Series(applies)).then(pl.lit(text)) for applies, text in remarks]
        note = pl.concat_str(texts, separator="; ", ignore_nulls=True)
        answers = pl.DataFrame({"lower": lower, "median": median, "upper": upper})
        answers = answers.fill_nan(None).with_columns(note=note)
        drivers = pl.DataFrame(points, schema=response.drivers, orient="row")
        return making_room(drivers, answers.columns).hstack(answers)

    def _bounds(self, level: float) -> Floats:
        low, high = tails(level)
        found = self.response.quantiles(self.points.values, [low, 0.5, high])
        lower, median, upper = found.T
        found[:, 1] = np.where(lower <= upper, median.clip(lower, upper), median)
        return found

    def _shaped(self, answers: Any) -> Any:
        return answers[0].item() if self.points.single else answers
