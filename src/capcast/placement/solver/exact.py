"""Exact answers for small fleets: list every set that a host can hold, and let HiGHS choose.

Whether a set fits is asked of the same code as in the search, so risk, rules and guidelines all
hold here too, though none of them is linear.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from math import comb
from typing import Any, Self

import numpy as np
lazy import highspy

from capcast.core.arrays import Floats, Ints, Mask
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Problem

_MOST_SETS = 8000
_MOST_CHOICES = 1200  # HiGHS takes seconds beyond this
_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "presolve": "off",
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 1e-8,
    "mip_heuristic_effort": 0.0,
    "mip_max_nodes": 100,  # a limit on work, not on time, so that answers repeat
}


@dataclass(frozen=True, eq=False)
class Choices:
    """Every set of workloads that fits, for each class of interchangeable hosts."""

    classes: Ints  # [host]
    sets: Mask  # [choice, workload]
    hosts: Ints  # [choice]: the first host of its class

    @classmethod
    def of(cls, problem: Problem, classes: Ints, hosts_needed: int) -> Self | None:
        """None where there are too many sets for an exact solve to pay."""
        count, kinds = len(problem), problem.kinds
        a_host = min(-(-count // max(hosts_needed, 1)), count // 2, 20)
        if comb(count, a_host) > _MOST_SETS or count > 200:
            return None
        packing, by_kind, room = Packing(problem), [], _MOST_SETS
        for host in np.unique(kinds, return_index=True)[1]:
            found = list(islice(_fitting_sets(packing, host, np.arange(count)), room + 1))
            by_kind.append(np.array(found, bool).reshape(-1, count))
            if (room := room - len(found)) < 0:
                return None
        hosts = np.unique(classes, return_index=True)[1]
        sets = [by_kind[kind] for kind in kinds[hosts]]
        return cls(classes, np.concatenate(sets), hosts.repeat([len(each) for each in sets]))

    def only(self, kept: Mask) -> Self:
        return replace(self, sets=self.sets[kept], hosts=self.hosts[kept])

    def fullest(self) -> Self:
        """Without the sets to which their host could add a workload."""
        codes = np.random.default_rng(0).integers(
            2**52, size=self.sets.shape[1] + len(self.classes)
        )
        own, hosts = np.split(codes, [self.sets.shape[1]])
        keys = self.sets @ own + hosts[self.hosts]
        return self.only(~np.isin(keys, (keys[:, None] - own)[self.sets]))

    def cheapest(
        self, prices: Floats, forgone: float, *, overlapping: bool = False
    ) -> Iterator[tuple[Ints, bool]]:
        """Assignments from the cheapest up, each with whether it is proved so.

        `prices` has one for each choice, and `forgone` is the price of leaving a workload out.
        Where `overlapping` sets are chosen, a workload goes to one of them.
        """
        if len(self.sets) > _MOST_CHOICES:
            return
        count, available = self.sets.shape[1], np.bincount(self.classes)
        on_class = self.classes[self.hosts] == np.arange(len(available))[:, None]
        matrix = np.block(
            [[self.sets.T, np.eye(count)], [on_class, np.zeros((len(available), count))]]
        )
        lower = np.r_[np.ones(count), np.zeros(len(available))]
        upper = np.r_[np.full(count, np.inf if overlapping else 1), available]
        prices = np.r_[prices, np.full(count, forgone)]
        while True:
            chosen, bound = minimise(prices, np.ones(len(prices), int), matrix, lower, upper)
            if chosen is None:
                return
            yield self._assignment(chosen), bool(prices @ chosen <= bound + 1e-6)
            matrix = np.r_[matrix, chosen[None]]
            lower, upper = np.r_[lower, 0], np.r_[upper, chosen.sum() - 1]

    def _assignment(self, chosen: Ints) -> Ints:
        where, classes = np.full(self.sets.shape[1], NONE), self.classes.copy()
        for choice in np.flatnonzero(chosen[: len(self.sets)]):
            host = np.argmax(classes == self.classes[self.hosts[choice]])
            where[self.sets[choice]], classes[host] = host, NONE
        return where


def cheapest(problem: Problem, hosts_needed: int) -> tuple[Ints, bool] | None:
    """The assignment that places most at the least price, and whether that is proved."""
    if (choices := Choices.of(problem, problem.kinds, hosts_needed)) is None:
        return None
    choices, prices = choices.fullest(), problem.cost if problem.cost.all() else problem.price
    forgone = np.ceil(len(problem) * prices.max() + 1)
    return next(choices.cheapest(prices[choices.hosts], forgone, overlapping=True), None)


def _fitting_sets(packing: Packing, host: int, candidates: Ints) -> Iterator[Mask]:
    """Grow the host's set by each candidate. What does not fit now will not fit a larger set."""
    candidates = candidates[packing.fits(host, candidates)]
    for i, workload in enumerate(candidates):
        held = packing.where == host
        held[workload] = True
        yield held
        if i + 1 < len(candidates):
            packing.put(workload, host)
            yield from _fitting_sets(packing, host, candidates[i + 1 :])
            packing.put(workload, NONE)


def minimise(
    prices: Floats, most: Ints, matrix: Floats, lower: Floats, upper: Floats
) -> tuple[Ints | None, float]:
    """Whole x from 0 to `most` with `lower <= matrix @ x <= upper`, at the least `prices @ x`.

    Gives the best x found, if any, and a price that none can beat.
    """
    solver = highspy.Highs()
    for name, value in _OPTIONS.items():
        solver.setOptionValue(name, value)
    solver.addIntegrals(len(prices), obj=prices.tolist(), ub=most.tolist())
    rows, columns = np.nonzero(matrix)
    starts = np.searchsorted(rows, np.arange(len(matrix)))
    solver.addRows(len(matrix), lower, upper, len(rows), starts, columns, matrix[rows, columns])
    solver.run()
    info = solver.getInfo()
    if info.primal_solution_status != highspy.SolutionStatus.kSolutionStatusFeasible.value:
        return None, 0.0
    return np.round(solver.getSolution().col_value).astype(np.int64), info.mip_dual_bound
