"""From a cluster's demand to its hosts in each month, and the dates on which they run out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, takewhile
from math import ceil

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.resources import Resource
from capcast.core.time.clock import to_datetime
from capcast.planning.clusters.demand import StageDemand
from capcast.planning.clusters.estate import Estate
from capcast.planning.clusters.hardware import (
    ROUNDING,
    Hardware,
    hosts_for,
    hosts_for_whole,
    reserve,
)
from capcast.planning.clusters.refresh import refreshed
from capcast.planning.clusters.results import Addition, ClusterMonth, ClusterPlan
from capcast.planning.clusters.stages import Calendar
from capcast.planning.results import RunOut
from capcast.planning.scenarios.changes import Change


@dataclass(eq=False)
class _Purchases:
    """The hosts bought so far. They count at their own size, whatever is bought later."""

    zone: str | None
    additions: list[Addition] = field(default_factory=list)
    capacity: dict[str, Floats] = field(default_factory=dict)  # [measure], for each mark

    def cover(
        self, fractions: Floats, hardware: Hardware, new: Floats, start: int, run_out: Floats
    ) -> None:
        """Buy what a stage lacks, in hosts of the size `new`: from its start, or once run out."""
        planned = hardware.names.null_count() - sum(each.planned for each in self.additions)
        self._add(hardware, start, planned=planned)
        for mark, hosts, first in zip(("needed", "likely"), fractions, run_out, strict=False):
            bought = self.capacity.get(mark, 0 * new)
            lacking = max(ceil((hosts - len(hardware) - bought / new).max() - ROUNDING), 0)
            self.capacity[mark] = bought + lacking * new
            self._add(hardware, max(start, first), **{mark: lacking})

    def _add(self, hardware: Hardware, instant: float, **count: int) -> None:
        if max(count.values()) > 0:
            by, cost = to_datetime(int(instant), self.zone), hardware.cost
            self.additions.append(
                Addition(by=by, host_cost=cost, refreshed=hardware.is_refreshed, **count)
            )


@dataclass(frozen=True, eq=False)
class HostCounter:
    """For one cluster. Its measures are the use of each metric, then each cap's allocation."""

    estate: Estate
    name: str

    @cached_property
    def loads(self) -> pl.DataFrame:
        """Those of the estate's that are its own, with each one's `column` among the metrics."""
        columns = {metric: i for i, metric in enumerate(self.estate.hosts.metrics)}
        column = pl.col("metric").replace_strict(columns, return_dtype=pl.Int64)
        return (
            self.estate.loads.with_row_index("load")
            .filter(cluster=self.name)
            .with_columns(column=column)
        )

    @cached_property
    def hardware(self) -> Hardware:
        hosts = self.estate.hosts
        targets = np.ones(len(hosts.metrics))
        targets[self.loads["column"]] = self.loads["target"]
        return Hardware.of(hosts, np.array(hosts.clusters) == self.name, targets)

    def plan(self, stages: Sequence[StageDemand], changes: Sequence[Change]) -> ClusterPlan:
        estate, calendar = self.estate, Calendar.of(self.estate)
        months: list[ClusterMonth] = []
        firsts, purchases = np.full(3, np.inf), _Purchases(calendar.zone)
        known = takewhile(lambda demand: not self._reason(demand), stages)
        for _, within in groupby(known, lambda demand: demand.stage.month):
            options = []
            for demand in within:
                hardware = refreshed(self.hardware, self.name, changes, calendar, demand.stage)
                fractions = self.hosts_needed(demand, hardware)
                options.append(self._month(demand, hardware, fractions, calendar.zone))
                firsts = np.minimum(firsts, self._run_out(demand, hardware, fractions))
                new = self._capacity(hardware)[-1]
                purchases.cover(fractions, hardware, new, demand.stage.start, firsts)
            # The stage that is shortest of hosts speaks for its month, and the last for its prices.
            month = max(options, key=lambda each: (each.needed - each.available, each.needed))
            months.append(replace(month, host_cost=hardware.cost))
        dates = (to_datetime(end, calendar.zone) if np.isfinite(end) else None for end in firsts)
        return ClusterPlan(
            name=self.name,
            hosts=len(self.hardware),
            workloads=estate.members.filter(cluster=self.name, stopped=False)["host"].n_unique(),
            spare=estate.spare,
            binding=max(months, key=lambda month: month.needed).binding if months else None,
            host_size=frozendict(
                zip(estate.hosts.units, self.hardware.sizes[-1].tolist(), strict=True)
            ),
            units=frozendict(estate.hosts.units),
            months=tuple(months),
            additions=tuple(sorted(purchases.additions, key=lambda each: each.by)),
            run_out=RunOut(*dates),
            reason=next(filter(None, map(self._reason, stages)), None),
        )

    def is_short(self, demand: StageDemand) -> bool:
        """Whether today's hosts are too few at the risk."""
        return bool(self.hosts_needed(demand, self.hardware).max() > len(self.hardware) + ROUNDING)

    def hosts_needed(self, demand: StageDemand, hardware: Hardware) -> Floats:
        """[mark, measure], in fractions; the marks are at the risk, likely, and at 1 - risk."""
        estate, stage, capacity = self.estate, demand.stage, self._capacity(hardware)
        metrics, spare = len(estate.hosts.metrics), estate.spare
        own = self.members
        use, whole = np.zeros((3, metrics)), np.zeros(capacity.shape[1])
        use[:, self.loads["column"]] = demand.levels[self.loads["load"], :, -1].T
        sizes = [
            (metrics + i, own, estate.column(cap.name)[own]) for i, cap in enumerate(estate.caps)
        ]
        given = [size @ stage.copies[rows] for _, rows, size in sizes]
        for column, members in self.loads["column", "members"].iter_rows():
            sizes.append((column, members, (estate.column("least") * stage.factors)[members]))
        for column, rows, size in sizes:
            whole[column] = hosts_for_whole(
                size, stage.copies[rows], float(capacity[:, column].max())
            )
        divided = [hosts_for(np.r_[mark, given], capacity, spare) for mark in use]
        return np.maximum(divided, whole + spare)

    @cached_property
    def members(self) -> Ints:
        return np.flatnonzero(self.estate.members["cluster"] == self.name)

    @cached_property
    def _cpus(self) -> list[int]:
        return self.loads.filter(resource=Resource.CPU.value)["column"].to_list()

    def _capacity(self, hardware: Hardware) -> Floats:
        """[host, measure]. A faster CPU does more work, but takes no more vCPUs."""
        usable = hardware.sizes[:, : hardware.targets.shape[1]] * hardware.targets
        usable[:, self._cpus] *= hardware.speeds[:, None]
        sizes = dict(zip(hardware.units, hardware.sizes.T, strict=True))
        return np.column_stack([usable, *(sizes[c.metric] * c.ratio for c in self.estate.caps)])

    def _reason(self, demand: StageDemand) -> str | None:
        if self.loads.is_empty():
            return "none of the workloads is in it"
        for load, metric in self.loads["load", "metric"].iter_rows():
            if reason := demand.reasons[load]:
                return f"its {metric} {reason}"
            if not np.isfinite(demand.levels[load]).all():
                return f"its {metric} has no forecast"
        return None

    def _month(
        self, demand: StageDemand, hardware: Hardware, fractions: Floats, zone: str | None
    ) -> ClusterMonth:
        needed, likely, _ = np.ceil(fractions.max(1) - ROUNDING).astype(int).tolist()
        measures = [*self.estate.hosts.metrics, *(cap.name for cap in self.estate.caps)]
        start = to_datetime(demand.stage.month[0], zone)
        return ClusterMonth(
            month=f"{start:%Y-%m}",
            start=start,
            likely=likely,
            needed=needed,
            available=len(hardware),
            binding=measures[fractions[0].argmax()],
            host_cost=hardware.cost,
        )

    def _run_out(self, demand: StageDemand, hardware: Hardware, fractions: Floats) -> Floats:
        """[mark]: the instant in this stage at which the hosts run out, or inf."""
        owned = self._capacity(hardware)[:-1, self.loads["column"]]
        limits = (owned.sum(0) - reserve(owned, self.estate.spare)).clip(1e-30)
        fullness = (demand.levels[self.loads["load"]] / limits[:, None, None]).max(0)
        # Allocations and whole workloads do not build up, so they run out at the stage's start.
        passing = [np.interp(1, own, demand.instants, 0, 0) for own in fullness]
        is_short = fractions.max(1) > len(hardware) + ROUNDING
        return np.where(
            is_short, np.clip(passing, demand.stage.start, demand.stage.end - 1), np.inf
        )
