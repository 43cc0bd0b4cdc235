"""An assignment that is being worked on, with each host's load kept up to date."""

import numpy as np
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats, Ints, Mask, Singles
from capcast.placement.solver.problem import NONE, Gauges, Problem, hosts_in, scales_of
from capcast.runtime.compiled import finite_kernel

STRAIN_POWER = 16
_BLOCK = 1024  # sampled times at once, which keeps the sums in the nearest cache


class Packing:
    """Questions take arrays of hosts and workloads, which broadcast. NONE is no workload."""

    def __init__(self, problem: Problem, where: Ints | None = None) -> None:
        hosts = len(problem.cost)
        self.problem = problem
        self.where = np.full(len(problem), NONE)
        self.loads = np.zeros((hosts, *problem.use.shape[1:]), np.float32)
        self._scales = scales_of(problem.capacity)
        self._seats = np.zeros((hosts, problem.apart.max(initial=NONE) + 2), np.int16)
        self._scores = np.zeros((hosts, 2))
        self._stale: set[int] = set()
        if where is not None:
            self.become(where)

    @property
    def used(self) -> Ints:
        return hosts_in(self.where)

    def spare(self, *keys: Floats) -> Ints:
        """The empty hosts, in the order of the first key, then of the next."""
        order = np.lexsort((self.problem.hosts, *keys[::-1]))
        return order[~np.isin(order, self.where)]

    def members(self, host: int) -> Ints:
        return np.flatnonzero(self.where == host)

    def put(self, workload: int, host: int) -> None:
        """Move a workload to a host, or with NONE take it out."""
        for place, sign, change in ((self.where[workload], -1, np.subtract), (host, 1, np.add)):
            if place != NONE:
                change(self.loads[place], self.problem.use[workload], out=self.loads[place])
                self._seats[place, self.problem.apart[workload]] += sign
                self._stale.add(int(place))
        self.where[workload] = host

    def become(self, where: Ints) -> None:
        for workload in np.flatnonzero(where != self.where):
            self.put(int(workload), where[workload])

    def scores(self) -> tuple[Floats, Floats]:
        """Each host's breach and strain. Its breach is 0 if it keeps the risk."""
        if self._stale:
            hosts = np.array(list(self._stale))
            self._scores[hosts] = np.transpose(self.trial(hosts))
            self._stale.clear()
        return self._scores[:, 0].copy(), self._scores[:, 1].copy()

    def trial(
        self, hosts: ArrayLike, arriving: ArrayLike = NONE, leaving: ArrayLike = NONE
    ) -> tuple[Floats, Floats]:
        """The breach and strain that each host would have."""
        overloads, excess, strain = self._weigh(hosts, arriving, leaving, self.loads.shape[2])
        beyond = np.maximum(overloads - self.problem.allowed, 0)
        return beyond * (1 + 8 * excess / np.maximum(overloads, 1)), strain

    def fits(self, hosts: ArrayLike, arriving: ArrayLike, leaving: ArrayLike = NONE) -> Mask:
        """Whether each host would keep the risk and the rules."""
        allowed = self.problem.allowed
        overloads = self._weigh(hosts, arriving, leaving, allowed)[0]
        return (overloads <= allowed) & self.admits(hosts, arriving, leaving)

    def first_with_room(self, hosts: Ints, workload: int) -> int:
        fits = self.fits(hosts, workload)
        return int(hosts[fits.argmax()]) if fits.any() else NONE

    def admits(self, hosts: ArrayLike, arriving: ArrayLike, leaving: ArrayLike = NONE) -> Mask:
        """Whether pins and groups to keep apart let each workload in."""
        host, new, old = _changes(hosts, arriving, leaving).T
        pins, apart = self.problem.pins[new], self.problem.apart
        admitted = (pins == NONE) | (pins == host)
        if apart.size:
            groups = apart[new]
            freed = (groups[:, :, None] == apart[old][:, None]).any(2) & (old != NONE)[:, None]
            admitted &= ~((self._seats[host[:, None], groups] > freed) & (groups != NONE)).any(1)
        return admitted | (new == NONE)

    def best_to_evict(self, host: int) -> int:
        """The smallest workload whose leaving cures a host, or else the one that helps most."""
        members, problem = self.members(host), self.problem
        left, pinned = self.trial(host, NONE, members)[0], problem.pins[members] != NONE
        helpful = (left < self.scores()[0][host]) & ~pinned
        return int(members[np.lexsort((problem.sizes[members], pinned, left, ~helpful))[0]])

    def _weigh(
        self, hosts: ArrayLike, arriving: ArrayLike, leaving: ArrayLike, give_up: int
    ) -> Floats:
        changes, problem = _changes(hosts, arriving, leaving), self.problem
        found = np.zeros((len(changes), 3))
        _add_strain(problem.use, self.loads, self._scales, problem.gauges, changes, give_up, found)
        return found.T


def _changes(hosts: ArrayLike, arriving: ArrayLike, leaving: ArrayLike) -> Ints:
    changes = np.empty((*np.broadcast(hosts, arriving, leaving).shape, 3), np.int64)
    changes[..., 0], changes[..., 1], changes[..., 2] = hosts, arriving, leaving
    return changes.reshape(-1, 3)


@finite_kernel
def _add_strain(
    use: Singles,
    loads: Singles,
    scales: Singles,
    gauges: Gauges,
    changes: Ints,
    give_up: int,
    found: Floats,
) -> None:
    """For each row (host, arriving, leaving) of `changes`, add three sums over the sampled times.

    `found[change]` gets how many times are overloaded, by how much, and the strain: a steep power
    of fullness, which counts near misses too. A change is abandoned once more than `give_up` times
    are overloaded. The cost is one pass over the host's load and the two workloads' use.
    """
    resources, times = use.shape[1], use.shape[2]
    zero, one = np.float32(0), np.float32(1)
    nothing, full = np.zeros(_BLOCK, np.float32), np.zeros(_BLOCK, np.float32)
    cells = np.zeros((len(gauges.last), _BLOCK), np.int32)
    for change in range(len(changes)):
        host, arriving, leaving = changes[change, 0], changes[change, 1], changes[change, 2]
        for start in range(0, times, _BLOCK):
            size = min(_BLOCK, times - start)
            for m in range(size):
                full[m] = np.float32(0.05)  # powers of less are denormal numbers, which are slow
            for r in range(resources):
                load, scale = loads[host, r, start:], scales[host, r]
                plus = use[arriving, r, start:] if arriving >= 0 else nothing
                minus = use[leaving, r, start:] if leaving >= 0 else nothing
                for m in range(size):
                    full[m] = max(full[m], (load[m] + plus[m] - minus[m]) * scale)
                for g in range(len(gauges.last)):
                    scale, stride, last = gauges.scales[g, r], gauges.strides[g, r], gauges.last[g]
                    for m in range(size if stride else 0):
                        cell = np.ceil((load[m] + plus[m] - minus[m]) * scale)
                        cells[g, m] += np.int32(min(max(cell, zero), last)) * stride
            for g in range(len(gauges.last)):
                for m in range(size):
                    full[m] = max(full[m], gauges.tables[g, cells[g, m]])
                    cells[g, m] = 0
            overloads, excess, strain = zero, zero, zero
            for m in range(size):
                overloads += one if full[m] > one else zero
                excess += min(max(full[m] - one, zero), np.float32(1000))
                power = min(full[m], np.float32(1.2))
                power *= power
                power *= power
                power *= power
                strain += power * power
            found[change, 0] += overloads
            found[change, 1] += excess
            found[change, 2] += strain
            if found[change, 0] > give_up:
                break
