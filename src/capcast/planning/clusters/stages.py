"""The future as stages: stretches within a month in which the workloads and hosts stay the same."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Mask
from capcast.core.errors import CapcastError, unknown_name
from capcast.core.selectors import matching
from capcast.core.time.clock import Times, from_datetime, shared_zone, to_clock, to_datetime
from capcast.planning.clusters.estate import Estate
from capcast.planning.scenarios.changes import AddWorkloads, Change, RetireWorkloads

type Effect = Callable[[pl.DataFrame, Times], tuple[Floats, Floats]]
"""What load changes do to some series at some instants: a factor, and an amount to add."""


@dataclass(frozen=True, eq=False)
class Stage:
    """A change that builds up within a stage counts as it is at its heavier end."""

    start: int
    end: int
    month: tuple[int, int]  # its month's start and end
    copies: Floats  # [member]: how many such workloads there are
    factors: Floats  # [member]: on the use of each
    extras: Floats  # [member]: added to the use of each, in the series' unit


@dataclass(frozen=True)
class Calendar:
    """Changes are dated on the estate's own clock."""

    start: int
    zone: str | None

    @classmethod
    def of(cls, estate: Estate) -> Calendar:
        return cls(estate.case.horizon.start, shared_zone(estate.case.terms["zone"]))

    @property
    def now(self) -> datetime:
        return to_datetime(self.start, self.zone).replace(tzinfo=None)

    def months(self, length: int) -> Times:
        """The start, and the end of every month that the horizon reaches into."""
        edges, first = [self.start], datetime(self.now.year, self.now.month, 1)
        while edges[-1] < self.start + length:
            first = (first + timedelta(days=31)).replace(day=1)
            edges.append(from_datetime(first, self.zone))
        return np.array(edges)

    def instants(self, change: Change) -> list[int]:
        dates = change.period.on(self.now)
        return [from_datetime(d, self.zone) for d in (dates.start, dates.complete, dates.end) if d]

    def share(self, change: Change, instants: Times) -> Floats:
        """How much of a change has been made at each instant."""
        return change.period.on(self.now).share(to_clock(instants, self.zone).astype("M8[us]"))


def stages_of(estate: Estate, changes: tuple[Change, ...], effect: Effect | None) -> list[Stage]:
    calendar, members = Calendar.of(estate), estate.members
    months = calendar.months(estate.case.horizon.length)
    dates = [instant for change in changes for instant in calendar.instants(change)]
    edges = np.union1d(months, np.clip(dates, months[0], months[-1]).astype(np.int64))
    ends = np.c_[edges[:-1], edges[1:] - 1].ravel()
    staying = np.ones((len(members), len(ends)))
    added = np.zeros_like(staying)
    for change in changes:
        if isinstance(change, AddWorkloads):
            added[named(estate, change.like, one=True)] += change.count * calendar.share(
                change, ends
            )
        elif isinstance(change, RetireWorkloads):
            staying[named(estate, change.host)] *= 1 - calendar.share(change, ends)
    keys = members.select("host", metric="source")
    factors, extras = effect(keys, ends) if effect else (np.ones_like(added), np.zeros_like(added))
    copies, factors, extras = (
        np.maximum(each[:, ::2], each[:, 1::2]) for each in (staying + added, factors, extras)
    )
    bounds, month = list(pairwise(months.tolist())), months.searchsorted(edges, "right") - 1
    return [
        Stage(start, end, bounds[month[i]], copies[:, i], factors[:, i], extras[:, i])
        for i, (start, end) in enumerate(pairwise(edges.tolist()))
    ]


def named(estate: Estate, pattern: str, *, one: bool = False) -> Mask:
    """The members that are series of the workloads which fit a pattern."""
    names = estate.members["host"]
    if not (found := matching(names, [pattern])).any():
        raise unknown_name("workload in a cluster", pattern, names.unique(maintain_order=True))
    if one and names.filter(found).n_unique() > 1:
        raise CapcastError(f"{pattern!r} fits several workloads; name one")
    if one and estate.members["stopped"].filter(found).all():
        raise CapcastError(f"{pattern!r} has stopped reporting; name a workload that is running")
    return found.to_numpy()
