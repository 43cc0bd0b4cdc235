"""Moves after which a lost host's workloads can restart on the hosts that are left.

The room that is free may be enough in all, but scattered in pieces too small for a large workload.
"""

from dataclasses import replace

import numpy as np

from capcast.core.arrays import Ints
from capcast.placement.solver.bundles import bundled, homes
from capcast.placement.solver.failover import failover, restarts
from capcast.placement.solver.moves import Route, route_between
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Problem, hosts_in
from capcast.placement.solver.relief import searched_targets

_LOSSES_TRIED = 12


def with_room_for_failover(problem: Problem, route: Route) -> Route:
    """The route, continued by moves that leave fewer workloads stranded or save standby hosts."""
    merged = bundled(problem)

    def rank(route: Route) -> tuple[int, float, int]:
        plan = failover(merged, homes(problem, route.where))
        return len(plan.stranded), float(problem.price[plan.standby].sum()), route.migrations

    standby = failover(merged, homes(problem, route.where)).standby
    kept = dict.fromkeys([0, max(len(standby) - 1, 0), len(standby)])
    return min([route, *(_continued(problem, merged, route, standby[:n]) for n in kept)], key=rank)


def _continued(problem: Problem, merged: Problem, route: Route, standby: Ints) -> Route:
    """Make room for one loss after another, wherever that leaves less stranded in all."""
    stranded, tried = _stranded(merged, homes(problem, route.where), standby), list[int]()
    for _ in range(_LOSSES_TRIED):
        where = homes(problem, route.where)
        if not len(losses := np.setdiff1d(where[stranded], tried)):
            break
        lost = int(losses[0])
        target = _repacked(merged, where, np.r_[hosts_in(where), standby], lost)
        more = route_between(problem, route.where, target[problem.bundles])
        after = _stranded(merged, homes(problem, more.where), standby)
        helps = merged.sizes[after].sum() < merged.sizes[stranded].sum()
        if helps and more.faults <= route.faults:
            steps = (*route.steps, *(step._replace(lost=lost) for step in more.steps))
            route, stranded = replace(more, steps=steps), after
        else:
            tried.append(lost)
    return route


def _repacked(problem: Problem, where: Ints, hosts: Ints, lost: int) -> Ints:
    """`where`, with the few moves among the other `hosts` that make room for what `lost` runs."""
    left = problem.only_on(hosts[hosts != lost])
    *_, target = searched_targets(left, np.where(where == lost, NONE, where))
    return np.where((where == lost) | (where == NONE) | (target == NONE), where, target)


def _stranded(problem: Problem, where: Ints, standby: Ints) -> Ints:
    return restarts(Packing(problem, where), standby).stranded
