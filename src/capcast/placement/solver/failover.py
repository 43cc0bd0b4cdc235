"""Surviving the loss of any one host: where each workload restarts, and what must stand by."""

from dataclasses import dataclass

import numpy as np

from capcast.core.arrays import Ints
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Problem

_HOSTS_TRIED = 32
_KINDS_TRIED = 12


@dataclass(frozen=True, eq=False)
class Failover:
    standby: Ints  # hosts that are kept empty
    targets: Ints  # [workload]: where it restarts; NONE if it is pinned or there is no room
    stranded: Ints  # the workloads for which there is no room


def failover(problem: Problem, where: Ints) -> Failover:
    """Use the room on other hosts first, and add the cheapest standby hosts that make up the rest.

    Only the lost host's workloads move. A pinned workload goes down with its host.
    """
    packing = Packing(problem, where)
    unaided = restarts(packing, np.zeros(0, np.int64))
    plans = (_with_standby(packing, unaided, thrift) for thrift in (0, 1))
    return min(plans, key=lambda plan: (len(plan.stranded), problem.price[plan.standby].sum()))


def restarts(packing: Packing, standby: Ints) -> Failover:
    """With just these standby hosts."""
    return _rehoused(packing, standby, packing.used, np.full(len(packing.where), NONE))


def _with_standby(packing: Packing, plan: Failover, thrift: int) -> Failover:
    """Add hosts one by one: that which helps most or, with thrift, most for its price."""
    problem = packing.problem
    largest_first = packing.spare(-problem.worth, problem.price)
    while len(plan.stranded):
        spare = largest_first[~np.isin(largest_first, plan.standby)]
        losses, offers = np.unique(packing.where[plan.stranded]), []
        for host in problem.one_of_each_kind(spare)[:_KINDS_TRIED]:
            offer = _rehoused(packing, np.r_[plan.standby, host], losses, plan.targets)
            helped = problem.sizes[plan.stranded].sum() - problem.sizes[offer.stranded].sum()
            if len(offer.stranded) < len(plan.stranded) or helped > 0:
                offers.append((-helped / problem.price[host] ** thrift, problem.price[host], offer))
        if not offers:
            break
        plan = min(offers, key=lambda offer: offer[:2])[2]
    return plan


def _rehoused(packing: Packing, standby: Ints, losses: Ints, targets: Ints) -> Failover:
    """Find failover hosts anew for the workloads of each host in `losses`, lost one at a time."""
    problem, targets = packing.problem, targets.copy()
    movable, used = (packing.where != NONE) & (problem.pins == NONE), packing.used
    roomiest = used[packing.scores()[1][used].argsort(kind="stable")][: _HOSTS_TRIED + 1]
    for lost in losses:
        members = np.flatnonzero(movable & (packing.where == lost))
        hosts = np.r_[standby[::-1], roomiest[roomiest != lost]]
        for workload in problem.largest_first(members):
            targets[workload] = packing.first_with_room(hosts, workload)
            packing.put(workload, targets[workload])
        for workload in members.tolist():
            packing.put(workload, lost)
    return Failover(standby, targets, np.flatnonzero(movable & (targets == NONE)))
