"""A placement as the user gets it."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.provenance import Provenance
from capcast.core.time.durations import format_duration
from capcast.forecasting.horizon import Horizon


@dataclass(frozen=True, kw_only=True)
class HostLoad:
    host: str
    workloads: tuple[str, ...]
    cost: float
    risk: float  # the expected share of time that it is overloaded
    peak: float  # its expected highest load, as a share of the limit
    binding: str  # the metric or guideline with least room
    demand: frozendict[str, float]  # exceeded for just the accepted share of time
    limits: frozendict[str, float]  # capacity times target, and the guidelines' limits


@dataclass(frozen=True, kw_only=True)
class Unplaced:
    workload: str
    reason: str
    binding: str | None = None
    needs: frozendict[str, float] | None = None  # the size of a host that would take it


@dataclass(frozen=True, kw_only=True)
class Move:
    workload: str
    source: str | None  # None starts a workload that is not running yet
    target: str
    by: datetime
    reason: str


@dataclass(frozen=True, kw_only=True)
class Reprieve:
    """When the first host runs out of room. None is later than `looked_until`."""

    without_moves: datetime
    with_moves: datetime | None
    looked_until: datetime

    @property
    def days(self) -> float:
        """How long the moves put off a purchase, at least."""
        gained = (self.with_moves or self.looked_until) - self.without_moves
        return max(gained.total_seconds() / 86400, 0)


@dataclass(frozen=True, kw_only=True)
class Migration:
    before: tuple[HostLoad, ...]
    moves: tuple[Move, ...]  # in the order in which to make them
    fewest: bool  # whether it is proved that fewer would not do
    reprieve: Reprieve | None


@dataclass(frozen=True, kw_only=True)
class Survival:
    standby: tuple[str, ...]
    refuges: frozendict[str, str]  # where each workload restarts when its host is lost
    stranded: tuple[str, ...]  # those for which there would be no room
    pinned: tuple[str, ...]  # those that go down with their host


@dataclass(frozen=True, eq=False)
class TypicalUse:
    """Each workload's expected use in each stretch of the horizon."""

    workloads: tuple[str, ...]
    metrics: tuple[str, ...]
    times: pl.Series
    values: Floats  # [workload, metric, time]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Placement:
    start: datetime
    horizon: Horizon
    risk: float
    units: frozendict[str, str | None]  # of each metric and guideline
    hosts: tuple[HostLoad, ...]  # those in use
    unplaced: tuple[Unplaced, ...]
    priced: bool  # if not, every host costs 1
    cost: float  # with standby hosts
    lower_bound: float | None  # None after moves, which seek few migrations and not a low cost
    migration: Migration | None
    survival: Survival | None
    typical_use: TypicalUse
    notes: tuple[str, ...]
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        facts = [f"{len(self.assignment):,} workloads on {len(self.hosts):,} hosts"]
        facts += [f"risk {self.risk:g} over {format_duration(self.horizon.length)}"]
        facts += [f"{len(self.moves):,} moves"] if self.migration else []
        facts += [f"{len(self.unplaced):,} not placed"] if self.unplaced else []
        return f"<Placement of {', '.join(facts)}>"

    @property
    def assignment(self) -> dict[str, str]:
        return _assignment(self.hosts)

    @property
    def moves(self) -> tuple[Move, ...]:
        return self.migration.moves if self.migration else ()

    @property
    def at_risk(self) -> tuple[HostLoad, ...]:
        return tuple(host for host in self.hosts if host.risk > self.risk)

    def to_frame(self) -> pl.DataFrame:
        """A row a workload: `workload, host, host_risk, current, move_by, reason`."""
        hosts, risks = self.assignment, {host.host: host.risk for host in self.hosts}
        current = _assignment(self.migration.before) if self.migration else {}
        dates = {move.workload: move.by for move in reversed(self.moves)}
        reasons = {move.workload: move.reason for move in reversed(self.moves)}
        reasons |= {entry.workload: entry.reason for entry in self.unplaced}
        names = pl.Series("workload", sorted({*hosts, *reasons}), pl.String)
        return names.to_frame().with_columns(
            host=pl.Series([hosts.get(name) for name in names], dtype=pl.String),
            host_risk=pl.Series([risks.get(hosts.get(n, "")) for n in names], dtype=pl.Float64),
            current=pl.Series([current.get(name) for name in names], dtype=pl.String),
            move_by=pl.Series([dates.get(n) for n in names], dtype=self.typical_use.times.dtype),
            reason=pl.Series([reasons.get(name) for name in names], dtype=pl.String),
        )

    def loads(self, host: str, *, before: bool = False) -> pl.DataFrame:
        """`workload, metric, time, value`: a host's typical load, after the moves or before."""
        use = self.typical_use
        hosts = self.migration.before if before and self.migration else self.hosts
        members = [name for load in hosts if load.host == host for name in load.workloads]
        values = use.values[np.isin(use.workloads, members)]
        workload, metric, time = np.indices(values.shape).reshape(3, -1)
        return pl.DataFrame(
            {
                "workload": pl.Series(members, dtype=pl.String)[workload],
                "metric": pl.Series(use.metrics)[metric],
                "time": use.times[time],
                "value": values.ravel().astype(float),
            }
        )


def _assignment(hosts: tuple[HostLoad, ...]) -> dict[str, str]:
    return dict(sorted((name, host.host) for host in hosts for name in host.workloads))
