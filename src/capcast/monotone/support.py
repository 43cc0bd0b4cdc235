"""The past rows behind an answer."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.monotone.columns import making_room
from capcast.monotone.nimf import NextObservation, Nimf

if TYPE_CHECKING:
    from capcast.monotone.response import Response


def support(response: Response, points: Floats, level: float, bounds: Floats) -> pl.DataFrame:
    """NIMF's two sets for each point, nearest first, from `bounds[point, lower to upper]`.

    `point` counts from 1. `bound` is "lower" for rows that are no heavier than the point and
    "upper" for rows that are no lighter. `distance` is in standard deviations. NIMF's bounds are
    values of these rows, and `is_bound` marks them; for other methods the rows are the nearest
    evidence, and none is marked.
    """
    seen, load = response.observations, response.load(points)
    nimf = response.model if isinstance(response.model, Nimf) else Nimf.fit(seen, NextObservation())
    sides = []
    for name, side, bound in (("lower", -1, bounds[:, 0]), ("upper", 1, bounds[:, -1])):
        sets = nimf.sets(load, side, level)
        asked, rows = np.nonzero(sets >= 0)[0], sets[sets >= 0]
        facts = pl.DataFrame(
            {
                "point": asked + 1,
                "bound": pl.repeat(name, len(rows), dtype=pl.String, eager=True),
                "distance": np.linalg.norm((seen.load[rows] - load[asked]) / seen.scales, axis=1),
                "is_bound": (seen.values[rows] == bound[asked]) & (nimf is response.model),
            }
        )
        past = making_room(seen.take(rows).to_frame(), facts.columns)
        sides.append(facts.hstack(past)[rows.argsort(kind="stable")])
    return pl.concat(sides).sort("point", "bound", "distance", maintain_order=True)
