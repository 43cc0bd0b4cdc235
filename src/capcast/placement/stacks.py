"""A host's load over time, workload upon workload, thinned to what a chart can show."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.forecasting.sketches import peak_places, width_for
from capcast.placement.result import HostLoad, Placement

MOST_LAYERS, MOST_HOSTS = 8, 100

_POINTS = 200


@dataclass(frozen=True, eq=False)
class Stack:
    """Each time is the one at which the total is highest in its stretch."""

    load: HostLoad
    metric: str
    unit: str | None
    times: pl.Series
    layers: tuple[str, ...]  # workloads, the largest first
    others: int  # how many small ones share one more layer
    values: Floats  # [layer, time]


def stacks_of(placement: Placement, load: HostLoad) -> list[Stack]:
    """One for each metric."""
    use = placement.typical_use
    rows = np.flatnonzero(np.isin(use.workloads, load.workloads))
    instants = use.times.dt.epoch("us").to_numpy()
    width = width_for(placement.horizon.length, _POINTS)
    stacks = []
    for column, metric in enumerate(use.metrics):
        values = np.nan_to_num(use.values[rows, column]).astype(float)
        kept = peak_places(instants, values.sum(0), width)
        order = np.argsort(-values.mean(1), kind="stable")
        named, small = np.split(order, [MOST_LAYERS - (len(order) > MOST_LAYERS)])
        layers = np.vstack([values[named], *([values[small].sum(0)] if len(small) else [])])
        names = tuple(use.workloads[row] for row in rows[named])
        unit = placement.units[metric]
        stacks.append(
            Stack(load, metric, unit, use.times[kept], names, len(small), layers[:, kept])
        )
    return stacks


def worth_stacking(placement: Placement) -> tuple[tuple[Stack, ...], tuple[Stack, ...]]:
    """Before and after, for the hosts that moves touch, then those most often overloaded."""
    before = placement.migration.before if placement.migration else ()
    touched = {host for move in placement.moves for host in (move.source, move.target)}
    ranked = sorted((*before, *placement.hosts), key=lambda h: (h.host not in touched, -h.risk))
    hosts = list(dict.fromkeys(load.host for load in ranked))[:MOST_HOSTS]

    def stacked(loads: tuple[HostLoad, ...]) -> tuple[Stack, ...]:
        return tuple(s for load in loads if load.host in hosts for s in stacks_of(placement, load))

    return stacked(before), stacked(placement.hosts)
