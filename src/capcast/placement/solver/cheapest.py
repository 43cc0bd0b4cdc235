"""The cheapest hosts for a fleet: by search, and exactly where that pays."""

from dataclasses import dataclass, replace

import numpy as np

from capcast.core.arrays import Ints
from capcast.placement.solver import exact
from capcast.placement.solver.bound import lower_bound
from capcast.placement.solver.failover import failover
from capcast.placement.solver.problem import NONE, Problem, hosts_in
from capcast.placement.solver.search import polished, search

_SIZES_TRIED = 3


@dataclass(frozen=True, eq=False)
class Solution:
    where: Ints
    bound: float  # no answer that places as many costs less


def cheapest(problem: Problem) -> Solution:
    where = search(problem)
    bound, used = lower_bound(problem, where), hosts_in(where)
    if bound < problem.cost[used].sum() or (where == NONE).any():
        best, proved = exact.cheapest(problem, len(used)) or (where, False)
        where = min(where, best, key=problem.price_of)
        bound = problem.cost[hosts_in(where)].sum() if proved else lower_bound(problem, where)
    return Solution(polished(problem, where), float(bound))


def cheapest_surviving(problem: Problem) -> Solution:
    """As `cheapest`, counting standby hosts too, which may favour smaller ones."""
    plain = cheapest(problem)
    options = [plain.where]
    for worth in np.unique(problem.worth)[::-1][1:_SIZES_TRIED]:
        banned = (problem.worth > worth) & ~np.isin(np.arange(len(problem.cost)), problem.pins)
        capacity = np.where(banned[:, None], problem.capacity * 1e-12, problem.capacity)
        options.append(cheapest(replace(problem, capacity=capacity)).where)

    def rank(where: Ints) -> tuple[int, int, float]:
        plan, (left_out, price) = failover(problem, where), problem.price_of(where)
        return left_out, len(plan.stranded), price + problem.price[plan.standby].sum()

    # What is left after a loss holds everything, unless something pinned went down with the host.
    loses_nothing = (problem.pins == NONE).all() and (plain.where != NONE).any()
    bound = plain.bound + (problem.cost.min() if loses_nothing else 0)
    return Solution(min(options, key=rank) if len(options) > 1 else plain.where, bound)
