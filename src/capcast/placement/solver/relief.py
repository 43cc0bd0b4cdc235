"""Where workloads should end up so that every host keeps the risk, with few of them moved."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from capcast.core.arrays import Ints
from capcast.placement.solver.balancing import Balancer
from capcast.placement.solver.exact import Choices
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Problem, hosts_in
from capcast.placement.solver.search import left_out

_HOSTS_TRIED = 64
_EXACT_TRIES = 8


def searched_targets(problem: Problem, start: Ints) -> Iterator[Ints]:
    """Direct moves only; then, if those leave a host at risk, moves that make room as well."""
    packing = _obeying_rules(problem, start)
    breach = packing.scores()[0]
    for host in np.argsort(-breach, kind="stable")[: np.count_nonzero(breach)]:
        _relieve(packing, host)
    yield packing.where.copy()

    failing = np.count_nonzero(packing.scores()[0])
    spare = packing.spare(problem.price, -problem.worth)[: failing + 1]
    balancer, hosts = Balancer(packing, steps=400), np.r_[packing.used, spare]
    left = left_out(packing)
    if (failing or len(left)) and balancer.spread(left, hosts) and balancer.repair(hosts):
        for workload in np.flatnonzero((packing.where != start) & (start != NONE)).tolist():
            if packing.fits(start[workload], workload)[0]:
                packing.put(workload, start[workload])
        yield packing.where


def exact_targets(
    problem: Problem, bundles: Ints, current: Ints, most: int
) -> Iterator[tuple[Ints, int | None]]:
    """From the fewest moves up to about `most`, each with its number where that is proved.

    `current` is by single workload, and `bundles` maps those to the problem's, which stay together.
    """
    hosts, running = problem.hosts, current != NONE
    occupied = np.isin(hosts, current)
    classes = np.unique(np.where(occupied, -1 - hosts, problem.kinds), return_inverse=True)[1]
    if (choices := Choices.of(problem, classes, len(hosts_in(current)))) is None:
        return
    held, resident = choices.sets[:, bundles], current == choices.hosts[:, None]
    moves = (held & running & ~resident).sum(1)
    near = moves + (resident & ~held).sum(1) <= most
    opening = np.where(occupied, 0, problem.price) / (2 * len(problem) * problem.price.max())
    prices = (moves + opening[choices.hosts])[near]
    for where, proved in islice(
        choices.only(near).cheapest(prices, len(bundles) + 1), _EXACT_TRIES
    ):
        if (where[bundles][running] == NONE).any():
            return
        yield where, int((where[bundles] != current)[running].sum()) if proved else None


def _obeying_rules(problem: Problem, start: Ints) -> Packing:
    """Leave in place all that the rules allow, and find room for the rest and for what is new."""
    packing = Packing(problem)
    wanted = np.where(problem.pins == NONE, start, problem.pins)
    order = problem.largest_first(np.arange(len(problem)))
    for workload in order[wanted[order] != NONE]:
        if packing.admits(wanted[workload], workload)[0]:
            packing.put(workload, wanted[workload])
    for workload in order[packing.where[order] == NONE]:
        packing.put(workload, _roomiest(packing, workload))
    return packing


def _relieve(packing: Packing, host: int) -> None:
    """Move out the smallest workload that cures the host, or else those that help most.

    If it cannot be cured, the last moves are taken back where they did too little to be worth it.
    """
    problem, trivial = packing.problem, list[int]()
    worthwhile = packing.scores()[0][host] / (2 * len(packing.members(host)))
    while (now := packing.scores()[0][host]) > 0:
        members = np.flatnonzero((packing.where == host) & (problem.pins == NONE))
        left = packing.trial(host, NONE, members)[0]
        helpful = members[np.lexsort((problem.sizes[members], left))][: (left < now).sum()]
        moves = ((workload, _roomiest(packing, workload)) for workload in helpful)
        if (move := next((move for move in moves if move[1] != NONE), None)) is None:
            for workload in trivial:
                packing.put(workload, host)
            return
        packing.put(*move)
        trivial = [*trivial, move[0]] if now - packing.scores()[0][host] < worthwhile else []


def _roomiest(packing: Packing, workload: int) -> int:
    """The host in use with most room for a workload, or else the cheapest empty one, or NONE."""
    used = packing.used[packing.used != packing.where[workload]]
    used = used[packing.scores()[1][used].argsort(kind="stable")]
    for hosts in np.split(used, [_HOSTS_TRIED]):
        if len(hosts := hosts[packing.fits(hosts, workload)]):
            return int(hosts[packing.trial(hosts, workload)[1].argmin()])
    spare = packing.spare(packing.problem.price, -packing.problem.worth)
    return packing.first_with_room(packing.problem.one_of_each_kind(spare), workload)
