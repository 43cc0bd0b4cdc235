"""From an estate to the hosts that each cluster needs, with any projects and new hardware."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, takewhile

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.clock import to_datetime
from capcast.core.resources import Resource
from capcast.planning.clusters.demand import StageDemand, demands
from capcast.planning.clusters.estate import Estate
from capcast.planning.clusters.hardware import (
    ROUNDING,
    Hardware,
    hosts_for,
    hosts_for_whole,
    reserve,
)
from capcast.planning.clusters.refresh import check_refresh, refreshed
from capcast.planning.clusters.results import ClusterMonth, ClusterPlan
from capcast.planning.clusters.stages import Calendar, Effect, named, stages_of
from capcast.planning.results import RunOut
from capcast.planning.scenarios.changes import Change

MOST_ROOM = 2**17


def cluster_plans(
    estate: Estate,
    changes: tuple[Change, ...] = (),
    effect: Effect | None = None,
    room_for: Sequence[str] = (),
) -> tuple[ClusterPlan, ...]:
    """Those that run out first come first."""
    clusters = {name: Cluster(estate, name) for name in estate.hosts.clusters or ()}
    check_refresh(changes, estate.hosts)
    stages = list(demands(estate, stages_of(estate, changes, effect)))
    plans = {name: cluster.plan(stages, changes) for name, cluster in clusters.items()}
    for pattern in room_for:
        like, name = estate.members.filter(named(estate, pattern, one=True))["host", "cluster"].row(
            0
        )
        if not (plan := plans[name]).reason:
            room = 0 if plan.to_add else _room(estate, name, like)
            plans[name] = replace(plan, room=plan.room | {like: room})
    return tuple(
        sorted(plans.values(), key=lambda p: (not p.run_out.early, p.run_out.early, p.name))
    )


def _room(estate: Estate, name: str, like: str) -> int:
    """The most copies of a workload with which today's hosts last through the last month."""
    estate = replace(estate, members=estate.members.filter(cluster=name))
    cluster, last, copy = (
        Cluster(estate, name),
        stages_of(estate, (), None)[-1],
        named(estate, like),
    )

    def runs_out(count: int) -> bool:
        (demand,) = demands(estate, [replace(last, copies=1.0 + count * copy)])
        return (
            cluster.hosts_needed(demand, cluster.hardware)[0].max()
            > len(cluster.hardware) + ROUNDING
        )

    most = 1
    while most < MOST_ROOM and not runs_out(most):
        most *= 2
    return (
        bisect_left(range(1, most + 1), True, most // 2, most - 1, key=runs_out)
        if most < MOST_ROOM
        else most
    )


@dataclass(frozen=True, eq=False)
class Cluster:
    """Its measures are the use of each of the hosts' metrics, and then each cap's allocation."""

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
        """Of a month's stages, the one that is shortest of hosts speaks for it."""
        estate, calendar = self.estate, Calendar.of(self.estate)
        reasons = [self._reason(demand) for demand in stages]
        known = [
            demand for demand, _ in takewhile(lambda e: not e[1], zip(stages, reasons, strict=True))
        ]
        months, ends, new = [], [], 0
        for _, within in groupby(known, lambda demand: demand.stage.month):
            options = []
            for demand in within:
                hardware = refreshed(self.hardware, self.name, changes, calendar, demand.stage)
                fractions = self.hosts_needed(demand, hardware)
                options.append(self._month(demand, hardware, fractions, calendar.zone))
                ends.append(self._run_out(demand, hardware, fractions))
            shortest = max(
                options, key=lambda month: (month.needed - month.available, month.needed)
            )
            added, new = max(hardware.names.null_count() - new, 0), hardware.names.null_count()
            months.append(
                replace(
                    shortest, added=added, host_cost=hardware.cost, refreshed=hardware.is_refreshed
                )
            )
        firsts = np.min([np.full(3, np.inf), *ends], axis=0)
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
            run_out=RunOut(*dates),
            reason=next(filter(None, reasons), None),
        )

    def hosts_needed(self, demand: StageDemand, hardware: Hardware) -> Floats:
        """[mark, measure], in fractions."""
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

    def _capacity(self, hardware: Hardware) -> Floats:
        """[host, measure]. A faster CPU does more work, but takes no more vCPUs."""
        usable = hardware.sizes[:, : hardware.targets.shape[1]] * hardware.targets
        cpus = self.loads.filter(resource=Resource.CPU.value)["column"]
        usable[:, cpus] *= hardware.speeds[:, None]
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
        limits = (owned.sum(0) - reserve(owned, self.estate.spare)).clip(1e-300)
        fullness = (demand.levels[self.loads["load"]] / limits[:, None, None]).max(0)
        # Allocations and whole workloads do not build up, so they run out at the stage's start.
        passing = [np.interp(1, own, demand.instants, 0, 0) for own in fullness]
        is_short = fractions.max(1) > len(hardware) + ROUNDING
        return np.where(
            is_short, np.clip(passing, demand.stage.start, demand.stage.end - 1), np.inf
        )
