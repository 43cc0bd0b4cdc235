"""The search for cheap hosts: first fit, then trade hosts away while the rest can be repaired."""

from itertools import combinations

import numpy as np

from capcast.core.arrays import Ints
from capcast.placement.solver.balancing import Balancer
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Problem

_LATEST_HOSTS = 64  # first fit looks no further back, which keeps it linear
_KINDS_TRIED = 6
_FAILED_TRADES = 6


def search(problem: Problem) -> Ints:
    """A host, or NONE, for each workload."""
    balancer = Balancer(Packing(problem), steps=min(20 * len(problem), 800 + len(problem) // 2))
    first_fit(balancer.packing, np.arange(len(problem)))
    _squeeze_in(balancer)
    _close_many(balancer)
    while balancer.steps_left > 0:
        if not any(_settle_on(balancer, hosts) for hosts in _trades(balancer.packing)):
            break
    return balancer.packing.where


def polished(problem: Problem, where: Ints) -> Ints:
    balancer = Balancer(Packing(problem, where), steps=0)
    balancer.polish(steps=min(2 * len(problem), 100 + len(problem) // 4))
    balancer.deal_out_small()
    return balancer.packing.where


def mended(problem: Problem, where: Ints) -> Ints:
    """An assignment near `where` that keeps the risk, on more hosts only if it must be."""
    packing = Packing(problem, where)
    balancer = Balancer(packing, steps=200 + len(problem) // 4)
    if not balancer.repair(packing.used):
        evicted = []
        while (breach := packing.scores()[0]).any():
            evicted.append(packing.best_to_evict(int(breach.argmax())))
            packing.put(evicted[-1], NONE)
        first_fit(packing, np.array(evicted))
    return packing.where


def first_fit(packing: Packing, workloads: Ints) -> None:
    """Place the largest first, and open the host of best value when none in use has room."""
    problem, opened = packing.problem, packing.used
    spare = packing.spare(problem.price / np.minimum(problem.worth, 1), -problem.worth)
    for workload in problem.largest_first(workloads):
        hosts = opened[packing.admits(opened, workload)]
        found = packing.first_with_room(hosts[-_LATEST_HOSTS:], workload)
        if found == NONE:
            found = packing.first_with_room(problem.one_of_each_kind(spare), workload)
            if found == NONE:
                found = packing.first_with_room(hosts[:-_LATEST_HOSTS], workload)
            else:
                opened, spare = np.r_[opened, found], spare[spare != found]
        packing.put(workload, found)


def left_out(packing: Packing) -> Ints:
    """The workloads without a host that would fit on one, if they had it to themselves."""
    problem, left = packing.problem, np.flatnonzero(packing.where == NONE)
    kinds = problem.one_of_each_kind(problem.hosts)
    return left[Packing(problem).fits(kinds, left[:, None]).reshape(-1, len(kinds)).any(1)]


def _squeeze_in(balancer: Balancer) -> None:
    """Where hosts ran out, rearrange them all to take what was left, smallest first."""
    packing, problem = balancer.packing, balancer.packing.problem
    hosts, left, failures = problem.hosts, left_out(packing), 0
    for workload in left[problem.sizes[left].argsort(kind="stable")]:
        before = packing.where.copy()
        if not (balancer.spread(np.array([workload]), hosts) and balancer.repair(hosts)):
            packing.become(before)
            if (failures := failures + 1) == _FAILED_TRADES:
                break


def _close_many(balancer: Balancer) -> None:
    """Close a large fleet's spare hosts in batches, which halve whenever one is too many."""
    packing = balancer.packing
    batch = len(packing.used) // 16
    while batch > 1 and balancer.steps_left > 0:
        hosts = np.setdiff1d(packing.used, _closable(packing)[:batch])
        if not _settle_on(balancer, hosts):
            batch //= 2


def _closable(packing: Packing) -> Ints:
    """Hosts in use without a pin, the worst value for what they hold first."""
    problem, placed = packing.problem, packing.where != NONE
    held = np.bincount(packing.where[placed], problem.sizes[placed], len(problem.cost))
    hosts = np.setdiff1d(packing.used, problem.pins)
    return hosts[(held / problem.price)[hosts].argsort(kind="stable")]


def _trades(packing: Packing) -> list[Ints]:
    """Cheaper sets of hosts, with up to two closed and two opened; the most promising first."""
    problem, used = packing.problem, packing.used
    spare = packing.spare(problem.price / problem.worth)
    needed = problem.capacity_needed(len(used), packing.where != NONE)
    slack = problem.capacity[used].sum(0) - needed * (1 - 2e-5)
    offers = []
    for closed in _ones_and_pairs(problem, _closable(packing), _KINDS_TRIED):
        for opened in [[], *_ones_and_pairs(problem, spare, 2 * _KINDS_TRIED)]:
            saved = problem.price[closed].sum() - problem.price[opened].sum()
            lost = problem.capacity[closed].sum(0) - problem.capacity[opened].sum(0)
            if saved > 1e-9 * problem.price.max() and (lost <= slack).all():
                risked = problem.worth[closed].sum() - problem.worth[opened].sum()
                offers.append((risked / saved, len(closed) + len(opened), closed, opened))
    offers.sort(key=lambda offer: (float(f"{offer[0]:.6g}"), offer[1]))
    trades: list[Ints] = []
    for _, _, closed, opened in offers:
        hosts = np.r_[np.setdiff1d(used, closed), np.array(opened, np.int64)]
        # One that keeps less than a trade which will have failed is not worth trying.
        if not any(_within(problem, hosts, earlier) for earlier in trades):
            trades.append(hosts)
        if len(trades) == _FAILED_TRADES:
            break
    return trades


def _within(problem: Problem, hosts: Ints, others: Ints) -> bool:
    count = problem.kinds.max() + 1
    ours, theirs = (np.bincount(problem.kinds[h], minlength=count) for h in (hosts, others))
    return bool((ours <= theirs).all())


def _ones_and_pairs(problem: Problem, hosts: Ints, kinds: int) -> list[list[int]]:
    """One host and two hosts of the first few kinds, in every way."""
    firsts = problem.one_of_each_kind(hosts)[:kinds]
    alike = [hosts[problem.kinds[hosts] == problem.kinds[host]][:2].tolist() for host in firsts]
    mixed = [list(pair) for pair in combinations(firsts.tolist(), 2)]
    return [[host] for host in firsts.tolist()] + [two for two in alike if len(two) == 2] + mixed


def _settle_on(balancer: Balancer, hosts: Ints) -> bool:
    """Fit all onto `hosts`, by moving the displaced or else afresh. Failure changes nothing."""
    packing = balancer.packing
    before = packing.where.copy()
    placed = before != NONE
    for moving in (placed & ~np.isin(before, hosts), placed):
        packing.become(np.where(moving, NONE, before))
        if balancer.spread(np.flatnonzero(moving), hosts) and balancer.repair(hosts):
            return True
    packing.become(before)
    return False
