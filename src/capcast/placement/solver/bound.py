"""A cost that no assignment can beat, which shows how near optimal an answer is."""

import numpy as np

from capcast.core.arrays import Floats, Ints, Mask
from capcast.placement.solver.integer_programs import minimise
from capcast.placement.solver.problem import NONE, Problem, hosts_in


def lower_bound(problem: Problem, where: Ints) -> float:
    """The least cost of hosts that could hold what `where` places, were workloads divisible."""
    placed, cost = where != NONE, float(problem.cost[hosts_in(where)].sum())
    most_hosts = int((np.sort(problem.cost).cumsum() < cost).sum())  # of any cheaper answer
    if not most_hosts:
        return cost
    needed = capacity_needed(problem, most_hosts, placed)
    groups = problem.apart[placed]
    _, examples, counts = np.unique(problem.kinds, return_index=True, return_counts=True)
    binding = needed > 0
    pinned = np.eye(len(counts))[problem.kinds[hosts_in(problem.pins[placed])]]
    matrix = np.r_[
        (problem.capacity[examples][:, binding] / needed[binding]).T.clip(max=1),
        pinned,
        np.ones((1, len(counts))),
    ]
    rivals = np.bincount(groups[groups != NONE]).max(initial=1)
    lower = np.r_[np.full(binding.sum(), 1 - 2e-5), np.ones(len(pinned)), rivals]
    found, bound = minimise(problem.cost[examples], counts, matrix, lower, lower + np.inf)
    return cost if found is None else min(round(bound, 6), cost)


def capacity_needed(problem: Problem, hosts: int, placed: Mask) -> Floats:
    """[resource]: what that many hosts must have in all.

    Whenever the fleet passes the total some host is overloaded, and each may be only so often.
    """
    total = problem.total
    if not placed.all():
        total = problem.use.sum(0, dtype=np.float64, where=placed[:, None, None])
    rank = total.shape[1] - 1 - hosts * problem.allowed
    return np.partition(total, rank, axis=1)[:, rank] if rank >= 0 else np.zeros(len(total))
