"""A response's answers at the points that were asked."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.units import format_quantity
from capcast.monotone.columns import making_room
from capcast.monotone.levels import tails
from capcast.monotone.points import Points, describe
from capcast.monotone.remarks import join_remarks
from capcast.monotone.support import support

if TYPE_CHECKING:
    from capcast.monotone.response import Response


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
        """The nearest past rows on each side of each point: see `monotone.support`."""
        return support(self.response, self.points.values, level, self._bounds(level))

    def to_frame(self, level: float = 0.9) -> pl.DataFrame:
        """A row a point, in order: the drivers, `lower, median, upper, note`."""
        response, points = self.response, self.points.values
        lower, median, upper = self._bounds(level).T
        remarks = [
            (response.extrapolated(points), "extrapolated"),
            *response.model.remarks(response.load(points), level),
            (
                np.isfinite(upper) & (upper == response.ceiling),
                f"held at the most that it can be, {response.ceiling:g}",
            ),
            (lower > upper, "lower bound above upper: evidence against the stated relationship"),
            *(
                (np.ones(len(self), bool), f"the data contradict the direction of {found.driver}")
                for found in response.check().contradicted
            ),
        ]
        answers = pl.DataFrame({"lower": lower, "median": median, "upper": upper})
        answers = answers.fill_nan(None).with_columns(join_remarks(remarks))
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
