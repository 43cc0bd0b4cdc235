"""The cheapest hosts for a fleet: by search, and exactly where that pays."""

from typing import NamedTuple

import numpy as np

from capcast.core.arrays import Ints
from capcast.placement.solver import exact
from capcast.placement.solver.failover import failover
from capcast.placement.solver.problem import NONE, Problem, hosts_in
from capcast.placement.solver.search import polished, search

_SIZES_TRIED = 3


class Solution(NamedTuple):
    where: Ints
    bound: float  # no answer that places as many costs less


def cheapest(problem: Problem) -> Solution:
    where = search(problem)
    bound, used = lower_bound(problem, where), hosts_in(where)
    if bound < problem.cost[used].sum() or (where == NONE).any():
        best, proved = exact.cheapest(problem, len(used)) or (where, False)
        where = min(where, best, key=problem.price_of)
        cost = float(problem.cost[hosts_in(where)].sum())
        bound = cost if proved else lower_bound(problem, where)
    return Solution(polished(problem, where), bound)


def cheapest_surviving(problem: Problem) -> Solution:
    """As `cheapest`, counting standby hosts too, which may favour smaller ones."""
    plain = cheapest(problem)
    options = [plain.where]
    for worth in np.unique(problem.worth)[::-1][1:_SIZES_TRIED]:
        kept = (problem.worth <= worth) | np.isin(problem.hosts, problem.pins)
        options.append(cheapest(problem.only_on(problem.hosts[kept])).where)

    def rank(where: Ints) -> tuple[int, int, float]:
        plan, (left_out, price) = failover(problem, where), problem.price_of(where)
        return left_out, len(plan.stranded), price + float(problem.price[plan.standby].sum())

    # What is left after a loss holds everything, unless something pinned went down with the host.
    loses_nothing = (problem.pins == NONE).all() and (plain.where != NONE).any()
    bound = plain.bound + (float(problem.cost.min()) if loses_nothing else 0)
    return Solution(min(options, key=rank) if len(options) > 1 else plain.where, bound)


def lower_bound(problem: Problem, where: Ints) -> float:
    """The least cost of hosts that could hold what `where` places, were workloads divisible."""
    placed, cost = where != NONE, float(problem.cost[hosts_in(where)].sum())
    most_hosts = int((np.sort(problem.cost).cumsum() < cost).sum())  # of any cheaper answer
    if not most_hosts:
        return cost
    needed = problem.capacity_needed(most_hosts, placed)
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
    found, bound = exact.minimise(problem.cost[examples], counts, matrix, lower, lower + np.inf)
    return cost if found is None else min(round(bound, 6), cost)
