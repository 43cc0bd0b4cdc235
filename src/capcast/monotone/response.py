"""What every what-if method gives: the distribution of a response at any load."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats, Mask
from capcast.core.errors import CapcastError
from capcast.monotone.columns import making_room
from capcast.monotone.directions import Check, check
from capcast.monotone.headroom import Headroom, headroom
from capcast.monotone.observations import Observations
from capcast.monotone.points import Points, columns_of, points_from
from capcast.monotone.prediction import Prediction
from capcast.monotone.relationship import Names
from capcast.monotone.remarks import Remark


class Model(Protocol):
    """A fitted method. Its `str` says in a line what it is."""

    def quantiles(self, load: Floats, levels: Floats) -> Floats:
        """[point, level], from `load[point, driver]` and `levels[point or 1, level]`."""

    def remarks(self, load: Floats, level: float) -> list[Remark]:
        """What a reader of the intervals at these points should know."""


@dataclass(frozen=True, eq=False, repr=False)
class Response:
    """`points[point, driver]` are in the drivers' own units, and in the order of `drivers`."""

    method: str
    observations: Observations
    model: Model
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
        """[point, level], for `levels[level]` or, to draw at random, `levels[point, level]`."""
        load, shares = self.load(points), np.atleast_2d(np.asarray(levels, dtype=float))
        if not ((shares > 0) & (shares < 1)).all():
            raise CapcastError("levels are fractions between 0 and 1, such as 0.9")
        if not len(load):
            return np.empty((0, shares.shape[1]))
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
        return headroom(self, vary, under=under, over=over, probability=probability, at=at or {})

    @cached_property
    def _check(self) -> Check:
        return check(self.observations)
