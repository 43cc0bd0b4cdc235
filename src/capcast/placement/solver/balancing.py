"""Local search on a fixed set of hosts: shift and swap workloads until all keep the risk."""

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.placement.solver.packing import STRAIN_POWER, Packing
from capcast.placement.solver.problem import NONE

_HOSTS_TRIED = 32
_LEAVERS_TRIED = 4
_PARTNERS_TRIED = 32
_PATIENCE = 40  # steps without progress before a repair is given up
_SMALL, _WAKING = 0.05, 0.02  # shares of a host


class Balancer:
    """Effort is counted in steps, never in seconds, so that answers repeat."""

    def __init__(self, packing: Packing, steps: int) -> None:
        self.packing = packing
        self.steps_left = steps
        self._chance = np.random.default_rng(0)

    def spread(self, workloads: Ints, hosts: Ints) -> bool:
        """Put workloads, largest first, where each does least harm. False if the rules forbid."""
        packing = self.packing
        for workload in packing.problem.largest_first(workloads):
            options = self._promising(hosts[packing.admits(hosts, workload)])
            if not len(options):
                return False
            harm = self._penalty(*packing.trial(options, workload))
            harm -= self._penalty(*packing.scores())[options]
            packing.put(workload, options[harm.argmin()])
        return True

    def repair(self, hosts: Ints) -> bool:
        """Search until no host breaks the risk. A host that stays in breach counts ever more."""
        weights = np.ones(len(self.packing.loads))
        least, waited, patience = np.inf, 0, min(_PATIENCE, len(self.packing.where))
        while (breach := self.packing.scores()[0]).any():
            if breach.sum() < 0.98 * least:
                least, waited = float(breach.sum()), 0
            failing = np.flatnonzero(breach)
            waited += 1
            if waited > patience + len(failing) or self.steps_left <= 0:
                return False
            host = int(self._chance.choice(failing))
            if not self._step(host, hosts, weights):
                weights[host] *= 2
        return True

    def polish(self, steps: int) -> None:
        """Even out the strain, which leaves room for what the forecast missed."""
        hosts, weights = self.packing.used, np.full(len(self.packing.loads), np.inf)
        for _ in range(steps if len(hosts) > 1 else 0):
            strain = self.packing.scores()[1][hosts]
            self._step(int(self._chance.choice(hosts, p=strain / strain.sum())), hosts, weights)

    def deal_out_small(self) -> None:
        """Share out the small workloads, which a search piles on one host at next to no strain.

        Idle workloads may wake together, so each counts as if it took a little more of its host.
        """
        packing, problem, hosts = self.packing, self.packing.problem, self.packing.used
        is_small = (problem.sizes < _SMALL) & (problem.pins == NONE) & (packing.where != NONE)
        counts = np.bincount(packing.where[is_small], minlength=len(packing.loads))
        shuffled = self._chance.permutation(np.flatnonzero(is_small))  # to part like from like
        for workload in shuffled:
            home = packing.where[workload]
            counts[home] -= 1
            packing.put(workload, NONE)
            fullness = (packing.scores()[1][hosts] / problem.use.shape[2]) ** (1 / STRAIN_POWER)
            ranked = hosts[(fullness + _WAKING * counts[hosts]).argsort(kind="stable")]
            better = ranked[: min(np.argmax(ranked == home), _HOSTS_TRIED // 4)]
            found = packing.first_with_room(better, workload)
            packing.put(workload, home if found == NONE else found)
            counts[packing.where[workload]] += 1

    def _step(self, host: int, hosts: Ints, weights: Floats) -> bool:
        """Make the best of a sample of shifts and swaps out of `host`, if any is a gain."""
        self.steps_left -= 1
        packing, weights = self.packing, np.minimum(weights, 1e6)
        now = self._penalty(*packing.scores(), weights)
        others, leaving, arriving = self._neighbours(host, hosts[hosts != host])
        gain = now[host] - self._penalty(*packing.trial(host, arriving, leaving), weights[host])
        others, leaving, arriving, gain = (x[gain > 0] for x in (others, leaving, arriving, gain))
        after = self._penalty(*packing.trial(others, leaving, arriving), weights[others])
        gain += now[others] - after
        if not (gain > 1e-6 * now[host]).any():
            return False
        best = gain.argmax()
        packing.put(leaving[best], others[best])
        if arriving[best] != NONE:
            packing.put(arriving[best], host)
        return True

    def _neighbours(self, host: int, hosts: Ints) -> tuple[Ints, Ints, Ints]:
        """The other host, the workload that goes there, and the one that comes back or NONE."""
        packing = self.packing
        free, sizes = packing.problem.pins == NONE, packing.problem.sizes
        others = self._promising(hosts)
        members = np.flatnonzero(free & (packing.where == host))
        leavers = self._some(members, _LEAVERS_TRIED, sizes[members])
        nearby = np.flatnonzero(free & np.isin(packing.where, others))
        partners = self._some(nearby, _PARTNERS_TRIED, sizes[nearby])
        other = np.r_[others, packing.where[partners]].repeat(len(leavers))
        arriving = np.r_[np.full(len(others), NONE), partners].repeat(len(leavers))
        leaving = np.tile(leavers, len(others) + len(partners))
        legal = packing.admits(other, leaving, arriving) & packing.admits(host, arriving, leaving)
        return other[legal], leaving[legal], arriving[legal]

    def _promising(self, hosts: Ints) -> Ints:
        """All of a few hosts. Of many, the least strained and some others."""
        if len(hosts) <= _HOSTS_TRIED:
            return hosts
        half = _HOSTS_TRIED // 2
        ranked = hosts[self.packing.scores()[1][hosts].argsort(kind="stable")]
        return np.r_[ranked[:half], self._some(ranked[half:], half)]

    def _some(self, items: Ints, count: int, sizes: Floats | float = 1) -> Ints:
        """A sample that leans to the large, since most workloads are too small to matter."""
        return items[np.argsort(self._chance.exponential(size=len(items)) / (sizes + 1e-9))[:count]]

    def _penalty(self, breach: Floats, strain: Floats, weights: Floats | float = 1) -> Floats:
        return strain + weights * breach * self.packing.loads.shape[2]
