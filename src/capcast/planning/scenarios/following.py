"""A series that follows its drivers: their possible futures, pushed through a monotone response."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
lazy from scipy.ndimage import map_coordinates
lazy from scipy.special import ndtr, ndtri

from capcast.core.arrays import Floats
from capcast.core.units import format_quantity
from capcast.forecasting.distributions import FromQuantiles
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS
from capcast.monotone.methods import fit
from capcast.monotone.observations import Observations
from capcast.monotone.relationship import Relationship
from capcast.monotone.response import Response

_SCORES = np.linspace(-4.5, 4.5, 19)  # of a normal distribution
_NODES = {1: 128, 2: 32, 3: 12, 4: 7, 5: 5, 6: 4}  # along each of so many drivers
_BEYOND = 0.05  # of a driver's observed range


@dataclass(frozen=True, eq=False)
class Follower:
    response: Response
    surprises: Grid  # how far it lay from the response in each past step

    @classmethod
    def of(cls, past: Grid, row: int, drivers: tuple[int, ...], relationship: Relationship) -> Self:
        """Learn from the same steps' peaks as the drivers are forecast in."""
        own = past.take(slice(row, row + 1))
        table = pl.DataFrame(past.values[[*drivers, row]].T, relationship.columns, orient="row")
        times = pl.Series("\0time", np.arange(table.height) * past.horizon.step)
        table = table.with_columns(times.cast(pl.Datetime("us")))
        seen = Observations.of_table(
            table, relationship, units={relationship.response: own.series["unit"][0]}
        )
        response = fit(seen).uncapped
        low, middle, high = response.quantiles(seen.points, [0.1, 0.5, 0.9]).T
        surprises = np.full_like(own.values, np.nan)
        spread = np.maximum(high - low, 1e-12)
        surprises[0, seen.origins["row"].to_numpy() - 1] = (seen.values - middle) / spread
        return cls(response, replace(own, values=surprises))

    def paths(self, drivers: Floats, seed: int) -> Floats:
        """[path, step], from `drivers[driver, path, step]`.

        Its own scatter comes and goes as it did in the past. What the response adds to that beyond
        the observed load is doubt about the curve, which stays with a path from start to end.
        """
        _, count, steps = drivers.shape
        normal = np.broadcast_to(ndtri(LEVELS), (1, steps, len(LEVELS)))
        scatter = FromQuantiles(self.surprises, lambda _: normal).paths(slice(0, 1), count, seed)[0]
        doubt = ndtri((np.random.default_rng([seed, 1]).permutation(count) + 0.5) / count)[:, None]

        axes = [_axis(values, _NODES.get(len(drivers), 2)) for values in drivers]
        table, lasting = self._tabulated(axes)
        places = [
            np.interp(v, axis, range(len(axis))) for v, axis in zip(drivers, axes, strict=True)
        ]
        share = map_coordinates(lasting, places, order=1, mode="nearest").clip(0, 1)
        scores = np.sqrt(1 - share) * scatter + np.sqrt(share) * doubt
        rank = (scores - _SCORES[0]) / (_SCORES[1] - _SCORES[0])
        return map_coordinates(table, [*places, rank], order=1, mode="nearest")

    def overreach(self, drivers: Floats) -> str | None:
        """In words, the first driver whose likely peak is well beyond any that was seen."""
        seen = self.response.observations
        signs = seen.relationship.signs
        peaks = np.median((drivers * signs[:, None, None]).max(2), axis=1)
        edges = seen.load.max(0)
        for i in np.flatnonzero(peaks > edges + _BEYOND * np.ptp(seen.load, axis=0)):
            peak, edge = (format_quantity(signs[i] * load[i], None) for load in (peaks, edges))
            return f"extrapolated to {self.response.drivers[i]} of {peak}, seen to {edge}"
        return None

    def _tabulated(self, axes: list[Floats]) -> tuple[Floats, Floats]:
        """The response at every node and score, and the share of its variance that is doubt."""
        shape, seen = [len(axis) for axis in axes], self.response.observations.points
        nodes = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))
        there, inside = (
            np.diff(self.response.quantiles(points, [0.1, 0.9]))[:, 0]
            for points in (nodes, nodes.clip(seen.min(0), seen.max(0)))
        )
        lasting = 1 - np.divide(inside, there, out=np.ones(len(nodes)), where=there > inside) ** 2
        table = self.response.quantiles(nodes, ndtr(_SCORES))
        return table.reshape(*shape, -1), lasting.reshape(shape)


def _axis(values: Floats, nodes: int) -> Floats:
    """Nodes evenly over most of the values, and ever wider apart out to the highest."""
    low, most, high = values.min(), np.quantile(values[:32], 0.99), values.max()
    tail = np.linspace(0, 1, nodes // 4 + 2)[1:] ** 2
    return np.unique(np.r_[np.linspace(low, most, nodes - len(tail)), most + (high - most) * tail])
