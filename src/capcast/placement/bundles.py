"""Workloads that must share a host, which a solver sees as one."""

from dataclasses import dataclass, replace

import numpy as np

from capcast.core.arrays import Ints, Mask
from capcast.placement.solver.problem import NONE, Problem


@dataclass(frozen=True, eq=False)
class Bundles:
    of: Ints  # [workload]: its bundle; bundles are numbered by their first workload

    def __len__(self) -> int:
        return int(self.of.max(initial=NONE)) + 1

    def merged(self, problem: Problem) -> Problem:
        if len(self) == len(problem):
            return problem
        order, counts = self.of.argsort(kind="stable"), np.bincount(self.of)
        places = np.arange(len(order)) - (counts.cumsum() - counts).repeat(counts)
        use = np.zeros((len(self), *problem.use.shape[1:]), np.float32)
        for workload, bundle in enumerate(self.of):  # whole rows at a time, and no second copy
            use[bundle] += problem.use[workload]
        pins = np.full(len(self), NONE)
        np.maximum.at(pins, self.of, problem.pins)
        apart = np.full((len(self), counts.max(), problem.apart.shape[1]), NONE)
        apart[self.of[order], places] = problem.apart[order]
        apart = -np.sort(-apart.reshape(len(self), -1), axis=1)
        return replace(problem, use=use, pins=pins, apart=apart[:, (apart != NONE).any(0)])

    def homes(self, current: Ints) -> Ints:
        """[bundle]: the host that most of its workloads are on, or NONE."""
        running = np.c_[self.of, current][current != NONE]
        pairs, counts = np.unique(running, axis=0, return_counts=True)
        pairs = pairs[np.lexsort((-counts, pairs[:, 0]))]
        bundles, firsts = np.unique(pairs[:, 0], return_index=True)
        homes = np.full(len(self), NONE)
        homes[bundles] = pairs[firsts, 1]
        return homes

    def misplaced(self, problem: Problem, where: Ints) -> Mask:
        """[workload]: whether it breaks any rule where it is."""
        return np.any(list(self.broken_rules(problem, where).values()), axis=0)

    def broken_rules(self, problem: Problem, where: Ints) -> dict[str, Mask]:
        """For `pin`, `apart` and `together`: the workloads that break such a rule."""
        placed = where != NONE
        seats = problem.apart * len(problem.cost) + where[:, None]
        _, seat, sitting = np.unique(seats, return_inverse=True, return_counts=True)
        crowded = (sitting[seat] > 1) & (problem.apart != NONE)
        split = np.isin(self.of, self.of[placed & (where != self.homes(where)[self.of])])
        return {
            "pin": placed & (problem.pins != NONE) & (problem.pins != where),
            "apart": placed & crowded.any(1),
            "together": placed & split,
        }
