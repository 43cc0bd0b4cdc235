"""What every what-if method gives: the distribution of a response at any load."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capcast.errors import CapcastError
from capcast.forecasting.grid import Floats
from capcast.monotone.observations import Observations


class Model(Protocol):
    def quantiles(self, load: Floats, levels: Floats) -> Floats:
        """[point, level], from `load[point, driver]` and `levels[point or 1, level]`."""


@dataclass(frozen=True, eq=False, repr=False)
class Response:
    method: str
    observations: Observations
    model: Model
    floor: float = -np.inf
    ceiling: float = np.inf

    @property
    def drivers(self) -> tuple[str, ...]:
        return self.observations.relationship.drivers

    @property
    def uncapped(self) -> Self:
        return replace(self, ceiling=np.inf)

    def quantiles(self, points: ArrayLike, levels: ArrayLike) -> Floats:
        found = self.model.quantiles(self._load(points), np.atleast_2d(np.asarray(levels, float)))
        return found.clip(self.floor, self.ceiling)

    def extrapolated(self, points: ArrayLike) -> NDArray[np.bool_]:
        load, seen = self._load(points), self.observations.load
        return ((load < seen.min(0)) | (load > seen.max(0))).any(1)

    def _load(self, points: ArrayLike) -> Floats:
        return np.atleast_2d(np.asarray(points, float)) * self.observations.relationship.signs
