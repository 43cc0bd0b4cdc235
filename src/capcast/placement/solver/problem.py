"""Placement as plain arrays: all that a solver sees."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats, Ints, Mask, Singles

NONE = -1  # no host, or no workload
_ROUNDING = 1 + 1e-5  # sizes that fill a host exactly do fit


class Gauges(NamedTuple):
    """Guidelines as look-up tables over their drivers' sums. Above 1, a guideline is broken.

    Gauge g reads `tables[g, sum(min(ceil(load * scales[g]), last[g]) * strides[g])]`.
    """

    scales: Singles = np.zeros((0, 0), np.float32)
    strides: NDArray[np.int32] = np.zeros((0, 0), np.int32)
    last: Singles = np.zeros(0, np.float32)
    tables: Singles = np.zeros((0, 0), np.float32)

    def read(self, load: Floats) -> Floats:
        """[gauge, time] for `load[resource, time]`."""
        if not len(self.tables):
            return load[:0]
        cells = np.ceil(load * self.scales[..., None]).clip(0, self.last[:, None, None])
        index = (cells.astype(np.int64) * self.strides[..., None]).sum(1)
        return np.take_along_axis(self.tables, index, axis=1)


def shares(load: Floats, capacity: Floats, gauges: Gauges) -> Floats:
    """[resource, then gauge; time]: how full a host is. Above 1 in any, it is overloaded."""
    return np.concatenate([load * scales_of(capacity)[:, None], gauges.read(load)])


def scales_of(capacity: Floats) -> Singles:
    return (1 / (capacity * _ROUNDING)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Problem:
    """The sampled times are equally likely, and the same for every workload."""

    use: Singles  # [workload, resource, time], never negative
    capacity: Floats  # [host, resource]
    cost: Floats  # [host]
    allowed: int  # at how many sampled times a host may be overloaded
    pins: Ints  # [workload]: its host, or NONE
    apart: Ints  # [workload, any]: its groups that may not share a host, padded with NONE
    bundles: Ints  # [workload]: a number shared by those that must share a host
    gauges: Gauges = field(default_factory=Gauges)

    def __len__(self) -> int:
        return len(self.use)

    @property
    def hosts(self) -> Ints:
        return np.arange(len(self.cost))

    @cached_property
    def price(self) -> Floats:
        """Cost, and at equal cost the number of hosts."""
        positive = self.cost[self.cost > 0]
        return self.cost + 1e-6 * (positive.min() if len(positive) else 1)

    @cached_property
    def kinds(self) -> Ints:
        """[host]: a number shared by hosts that can stand in for each other."""
        own = np.where(np.isin(self.hosts, self.pins), self.hosts, NONE)
        return np.unique(np.c_[self.capacity, self.cost, own], axis=0, return_inverse=True)[1]

    @cached_property
    def total(self) -> Floats:
        """[resource, time] of the whole fleet."""
        return self.use.sum(0, dtype=np.float64)

    @cached_property
    def worth(self) -> Floats:
        """[host]: roughly what share of the fleet it can hold."""
        return 1 / np.maximum((self.total.max(1) / self.capacity).max(1), 1e-9)

    @cached_property
    def sizes(self) -> Floats:
        """[workload]: roughly what share of the largest host it takes."""
        return ((self.use.mean(2) + self.use.max(2)) / self.capacity.max(0)).max(1) / 2

    def only_on(self, hosts: Ints) -> Self:
        """The same problem, in which nothing fits on the other hosts."""
        shares = np.where(np.isin(self.hosts, hosts), 1, 1e-12)
        return replace(self, capacity=self.capacity * shares[:, None])

    def largest_first(self, workloads: Ints) -> Ints:
        """The order in which to place them, with the pinned before all others."""
        return workloads[np.lexsort((-self.sizes[workloads], self.pins[workloads] == NONE))]

    def one_of_each_kind(self, hosts: Ints) -> Ints:
        return hosts[np.sort(np.unique(self.kinds[hosts], return_index=True)[1])]

    def capacity_needed(self, hosts: int, placed: Mask) -> Floats:
        """[resource]: what that many hosts must have in all.

        Whenever the sum passes that, some host is overloaded, and each may be only so often.
        """
        total = self.total if placed.all() else self.use.sum(0, float, where=placed[:, None, None])
        rank = total.shape[1] - 1 - hosts * self.allowed
        return np.partition(total, rank, axis=1)[:, rank] if rank >= 0 else np.zeros(len(total))

    def fullness(self, load: Floats, host: int) -> Floats:
        return shares(load, self.capacity[host], self.gauges).max(0)

    def price_of(self, where: Ints) -> tuple[int, float]:
        """What makes one assignment better: fewer workloads left out, then a lower price."""
        return int((where == NONE).sum()), float(self.price[hosts_in(where)].sum())


def hosts_in(where: Ints) -> Ints:
    return np.unique(where[where != NONE])
