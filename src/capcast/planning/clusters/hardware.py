"""A cluster's hosts: how many of them a load takes, and what a refresh makes of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints, Mask
from capcast.core.errors import located
from capcast.core.estate import Hosts, column_for
from capcast.core.selectors import matching
from capcast.core.units import parse_quantity_in
from capcast.planning.scenarios.changes import AddHosts

ROUNDING = 1e-6  # of a host; a load that fills its hosts exactly needs no more


@dataclass(frozen=True, eq=False)
class Hardware:
    """The arrays have a row for each host in service, and a last one for a host to buy."""

    names: pl.Series  # of those in service
    units: Mapping[str, str | None]  # of the sizes
    sizes: Floats  # [host, size]
    targets: Floats  # [host, metric]: the share that may be used; the metrics are the first sizes
    speeds: Floats  # [host]: what one of its CPUs does, against one of today's
    cost: float | None
    is_refreshed: bool = False

    @classmethod
    def of(cls, hosts: Hosts, own: Mask, targets: Floats) -> Self:
        """New hosts are like the commonest of today's, or the largest where that is a tie."""
        rows, sizes = np.flatnonzero(own), np.column_stack(list(hosts.sizes.values()))
        _, firsts, counts = np.unique(sizes[rows], axis=0, return_index=True, return_counts=True)
        usual = rows[firsts[counts == counts.max()][-1]]
        listed = np.r_[rows, usual]
        return cls(
            pl.Series(hosts.names)[rows],
            hosts.units,
            sizes[listed],
            np.where(np.isnan(hosts.target[listed]), targets, hosts.target[listed]),
            np.ones(len(listed)),
            None if hosts.cost is None else float(hosts.cost[usual]),
        )

    def __len__(self) -> int:
        return len(self.names)

    def adding(self, change: AddHosts, count: int) -> Self:
        """Hosts that are bought later are like these."""
        size = self.sizes[-1].copy()
        with located(repr(change.text)):
            for name, amount in change.sizes.items():
                metric = column_for(name, self.units)
                size[list(self.units).index(metric)] = parse_quantity_in(amount, self.units[metric])
        is_same = not change.sizes and change.speed == 1
        rows = np.r_[np.arange(len(self)), np.full(count + 1, -1)]
        sizes, speeds = self.sizes[rows], self.speeds[rows]
        if not is_same:
            sizes[len(self) :], speeds[len(self) :] = size, change.speed
        return replace(
            self,
            names=self.names.clone().extend_constant(None, count),
            sizes=sizes,
            targets=self.targets[rows],
            speeds=speeds,
            cost=self.cost if is_same and change.cost is None else change.cost,
            is_refreshed=self.is_refreshed or not is_same or change.cost is not None,
        )

    def listed(self, pattern: str) -> Ints:
        """Those of today's hosts that fit a pattern."""
        return np.flatnonzero(matching(self.names.drop_nulls(), [pattern]))

    def without(self, leaving: Ints) -> Self:
        rows = np.delete(np.arange(len(self) + 1), leaving)
        arrays = {name: getattr(self, name)[rows] for name in ("sizes", "targets", "speeds")}
        return replace(self, names=self.names[rows[:-1]], **arrays)


def hosts_for(load: Floats, capacity: Floats, spare: int) -> Floats:
    """[measure]: how many hosts a load takes, in fractions, if the `spare` largest may be lost.

    `capacity[host, measure]` ends with a host to buy. Those in service fill first, largest first.
    """
    owned, new = capacity[:-1], capacity[-1]
    owned = owned[(load / owned).max(1).argsort(kind="stable")]
    totals, wanted = np.r_[0 * new[None], owned.cumsum(0)], load + reserve(owned, spare)
    within = [np.interp(w, t, np.arange(len(t))) for w, t in zip(wanted, totals.T, strict=True)]
    short = load + reserve(np.r_[owned, np.tile(new, (spare, 1))], spare) - totals[-1]
    fits = (wanted <= totals[-1] + ROUNDING * new) & (spare <= len(owned))
    return np.where(fits, within, len(owned) + short / new)


def reserve(capacity: Floats, spare: int) -> Floats:
    """[measure]: what the largest hosts hold."""
    return np.sort(capacity, axis=0)[::-1][:spare].sum(0)


def hosts_for_whole(sizes: Floats, copies: Floats, largest: float) -> float:
    """A least number of hosts for workloads that cannot be split among them.

    Of the n largest workloads, a host holds no more than it would of the smallest among them.
    """
    order = np.argsort(-sizes)[: np.count_nonzero(sizes > 0)]
    each = np.floor(largest / sizes[order] + ROUNDING).clip(1)
    return float((copies[order].cumsum() / each).max(initial=0))
