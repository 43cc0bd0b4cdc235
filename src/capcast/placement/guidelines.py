"""Guidelines on what does not add up, such as paging, as tables that a solver can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Mask
from capcast.core.errors import CapcastError
from capcast.core.units import format_quantity
from capcast.placement.request import Guideline
from capcast.placement.solver.problem import Gauges

# The cells along each driver, by how many drivers there are. Loads round up to a cell.
_CELLS = {1: 2048, 2: 160, 3: 40, 4: 16}


@dataclass(frozen=True, eq=False)
class GuidelineTables:
    """No load may pass the highest that was measured, since nothing is known there."""

    gauges: Gauges
    bounds: Gauges  # reads the response's upper bound itself
    most: Floats  # [guideline, resource]: what is allowed while the other drivers are idle

    @classmethod
    def of(cls, guidelines: Sequence[Guideline], metrics: Sequence[str]) -> Self:
        shape = (len(guidelines), len(metrics))
        bounds = [_upper_bounds(guideline) for guideline in guidelines]
        tables = np.zeros((2, len(bounds), max((b.size for b in bounds), default=0)), np.float32)
        scales, strides = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        most, last = np.full(shape, np.inf), np.array([len(b) - 1 for b in bounds], np.float32)
        for g, (guideline, bound) in enumerate(zip(guidelines, bounds, strict=True)):
            drivers = [metrics.index(name) for name in guideline.response.drivers]
            safe = bound <= guideline.limit
            scales[g, drivers] = last[g] / guideline.response.observations.points.max(0)
            strides[g, drivers] = len(bound) ** np.arange(bound.ndim)[::-1]
            most[g, drivers] = np.argwhere(safe).max(0) / scales[g, drivers]
            tables[:, g, : bound.size] = _gauge(safe), bound.ravel()
        gauges = Gauges(scales, strides, last, tables[0])
        return cls(gauges, gauges._replace(tables=tables[1]), most)


def _upper_bounds(guideline: Guideline) -> Floats:
    """The bound on a grid from no load to the highest measured, with an axis for each driver."""
    response, points = guideline.response.uncapped, guideline.response.observations.points
    drivers = points.shape[1]
    if drivers not in _CELLS or (points.max(0) <= 0).any():
        raise CapcastError(
            f"a guideline has 1 to {max(_CELLS)} drivers, each measured above zero; "
            f"name fewer or others for {guideline.name}"
        )
    grid = np.indices((_CELLS[drivers],) * drivers)
    asked = grid.reshape(drivers, -1).T / grid.max() * points.max(0)
    bounds = response.quantiles(np.maximum(asked, points.min(0)), [(1 + guideline.level) / 2])
    bounds = np.where(np.isnan(bounds), np.inf, bounds).reshape(grid.shape[1:])
    for axis in range(drivers):  # a bound for a heavier load holds for a lighter one too
        bounds = np.flip(np.minimum.accumulate(np.flip(bounds, axis), axis), axis)
    if (lightest := bounds[(1,) * drivers]) > guideline.limit:
        raise CapcastError(
            f"{guideline.name} may reach {format_quantity(lightest, response.observations.unit)} "
            "even at the lightest load; raise its limit or lower --level"
        )
    return bounds


def _gauge(safe: Mask) -> Floats:
    """How many times too heavy each cell is, found by bisection on the line to no load."""
    cells, last = np.indices(safe.shape).reshape(safe.ndim, -1), len(safe) - 1
    within = safe.ravel()
    low, high = np.where(within, 0.0, 1.0), np.where(within, 1.0, last)
    for _ in range(24):
        middle = (low + high) / 2
        scaled = np.ceil(cells / middle)
        fits = safe[tuple(scaled.clip(max=last).astype(np.int64))] & (scaled <= last).all(0)
        low, high = np.where(fits, low, middle), np.where(fits, middle, high)
    return np.where(within, high, np.maximum(high, 1.0001))
