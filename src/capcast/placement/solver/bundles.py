"""Workloads that must share a host form a bundle, which a search sees as one workload."""

from dataclasses import replace

import numpy as np

from capcast.core.arrays import Ints, Mask
from capcast.placement.solver.problem import NONE, Problem


def bundled(problem: Problem) -> Problem:
    """The same problem with a workload for each bundle."""
    bundles, counts = problem.bundles, np.bincount(problem.bundles)
    if len(counts) == len(problem):
        return problem
    order = bundles.argsort(kind="stable")
    places = np.arange(len(order)) - (counts.cumsum() - counts).repeat(counts)
    use = np.zeros((len(counts), *problem.use.shape[1:]), np.float32)
    for workload, bundle in enumerate(bundles):  # whole rows at a time, and no second copy
        use[bundle] += problem.use[workload]
    pins = np.full(len(counts), NONE)
    np.maximum.at(pins, bundles, problem.pins)
    apart = np.full((len(counts), counts.max(), problem.apart.shape[1]), NONE)
    apart[bundles[order], places] = problem.apart[order]
    apart = -np.sort(-apart.reshape(len(counts), -1), axis=1)
    apart = apart[:, (apart != NONE).any(0)]
    return replace(problem, use=use, pins=pins, apart=apart, bundles=np.arange(len(counts)))


def homes(problem: Problem, where: Ints) -> Ints:
    """[bundle]: the host that most of its workloads are on, or NONE."""
    pairs, counts = np.unique(np.c_[problem.bundles, where], axis=0, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs[:, 1] == NONE, pairs[:, 0]))]
    return pairs[np.unique(pairs[:, 0], return_index=True)[1], 1]


def broken_rules(problem: Problem, where: Ints) -> dict[str, Mask]:
    """For `pin`, `apart` and `together`: the workloads that break such a rule."""
    placed, bundles = where != NONE, problem.bundles
    seats = problem.apart * len(problem.cost) + where[:, None]
    _, seat, sitting = np.unique(seats, return_inverse=True, return_counts=True)
    crowded = (sitting[seat] > 1) & (problem.apart != NONE)
    split = np.isin(bundles, bundles[placed & (where != homes(problem, where)[bundles])])
    return {
        "pin": placed & (problem.pins != NONE) & (problem.pins != where),
        "apart": placed & crowded.any(1),
        "together": placed & split,
    }
