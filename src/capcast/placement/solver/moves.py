"""The fewest migrations, in an order in which each one fits when its turn comes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.placement.solver.bundles import broken_rules, bundled, homes
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Problem, hosts_in
from capcast.placement.solver.relief import exact_targets, searched_targets

_ORDERS_TRIED = 8


class Step(NamedTuple):
    workload: int
    source: int  # NONE for a workload that is not running yet
    target: int
    lost: int = NONE  # the host for whose loss the move makes room


@dataclass(frozen=True, eq=False)
class Route:
    steps: tuple[Step, ...]
    where: Ints  # after the last step
    faults: int  # hosts still at risk, and workloads left out or against a rule
    breach: float  # how far those hosts are over the risk, in all
    is_fewest: bool = False  # whether it is proved that no route has fewer migrations

    @property
    def migrations(self) -> int:
        return sum(step.source != NONE for step in self.steps)

    @property
    def rank(self) -> tuple[int, float, int]:
        """Lower is better. Breaches within a hundredth of each other mostly count as equal."""
        return self.faults, round(np.log1p(self.breach), 2), self.migrations


def fewest_moves(problem: Problem, current: Ints, urgency: Floats) -> Route:
    """The best route from `current`. Hosts with a lower `urgency` are relieved first."""
    merged, bundles = bundled(problem), problem.bundles

    def route_to(target: Ints) -> Route:
        return route_between(problem, current, target[bundles], urgency)

    def rank(route: Route) -> tuple[float, ...]:
        opened = np.setdiff1d(hosts_in(route.where), current)
        return *route.rank, float(problem.price[opened].sum())

    best = min(map(route_to, searched_targets(merged, homes(problem, current))), key=rank)
    fewest = int(np.count_nonzero(Packing(problem, current).scores()[0]))  # one out of each
    if best.faults or best.migrations > fewest:
        most = len(current) if best.faults else best.migrations
        for tried, (target, moves) in enumerate(exact_targets(merged, bundles, current, most)):
            fewest = moves if moves is not None and not tried else fewest
            best = min(best, route_to(target), key=rank)
            if not best.faults and best.migrations <= (moves or 0):
                break
    return replace(best, is_fewest=not best.faults and best.migrations == int(fewest))


def route_between(
    problem: Problem, current: Ints, target: Ints, urgency: Floats | None = None
) -> Route:
    """The most urgent first if that needs no detour, or else the best of a few other orders."""
    # A pin says where a workload ends up, and does not bar a stop on the way.
    packing = Packing(replace(problem, pins=np.full(len(problem), NONE)))
    chance = np.random.default_rng(0)
    order = pending = np.flatnonzero((target != current) & (target != NONE))
    if urgency is not None:
        order = pending[np.r_[urgency, np.inf][current[pending]].argsort(kind="stable")]
    routes = []
    for _ in range(_ORDERS_TRIED):
        packing.become(current)
        steps = _walk(packing, order.tolist(), target)
        breach = float(packing.scores()[0].sum())
        routes.append(Route(steps, packing.where.copy(), _faults(problem, packing), breach))
        if len(steps) == len(pending) and (packing.where == target)[pending].all():
            break
        order = chance.permutation(pending)
    return min(routes, key=lambda route: route.rank)


def _walk(packing: Packing, pending: list[int], target: Ints) -> tuple[Step, ...]:
    """Make each move once it fits. When all wait on each other, park one on a third host."""
    steps, parked = [], set()
    while pending:
        ready = (w for w in pending if packing.fits(target[w], w)[0])
        if (workload := next(ready, NONE)) != NONE:
            host = int(target[workload])
            pending.remove(workload)
        else:
            in_the_way = (w for w in pending if packing.where[w] in target[pending])
            parkings = ((w, _parking(packing, w)) for w in in_the_way if w not in parked)
            workload, host = next((p for p in parkings if p[1] != NONE), (NONE, NONE))
            if host == NONE:
                break
            parked.add(workload)
        steps.append(Step(workload, int(packing.where[workload]), host))
        packing.put(workload, host)
    return tuple(steps)


def _parking(packing: Packing, workload: int) -> int:
    others = packing.used[packing.used != packing.where[workload]]
    spare = packing.problem.one_of_each_kind(packing.spare())
    return packing.first_with_room(np.r_[others, spare], workload)


def _faults(problem: Problem, packing: Packing) -> int:
    misplaced = np.any([packing.where == NONE, *broken_rules(problem, packing.where).values()], 0)
    return int(np.count_nonzero(packing.scores()[0]) + misplaced.sum())
