"""How many hosts a cluster needs, month by month."""

from dataclasses import dataclass
from datetime import datetime

from capcast.planning.results import RunOut


@dataclass(frozen=True, kw_only=True)
class ClusterMonth:
    month: str  # as 2027-03
    start: datetime  # of the month, or of the plan
    likely: int  # hosts, spares included, that are as likely as not to be enough
    needed: int  # and that are enough at the risk
    available: int  # hosts in service
    binding: str  # the metric, or its allocation, that needs most hosts
    host_cost: float | None  # of a host bought in this month


@dataclass(frozen=True, kw_only=True)
class Addition:
    """Hosts to put into service, on top of all earlier ones."""

    by: datetime
    planned: int = 0  # by a scenario
    likely: int = 0  # more, for the likely demand
    needed: int = 0  # or for the demand at the risk
    host_cost: float | None
    refreshed: bool  # whether a scenario says which hosts are bought by then


@dataclass(frozen=True, kw_only=True)
class ClusterPlan:
    name: str
    hosts: int  # today
    workloads: int
    spare: int
    binding: str | None  # in the month that needs most hosts
    host_size: frozendict[str, float]  # of a host to buy
    units: frozendict[str, str | None]
    months: tuple[ClusterMonth, ...]
    additions: tuple[Addition, ...]
    run_out: RunOut  # of the hosts in service
    room: frozendict[str, int] = frozendict()  # how many more like a workload fit at the risk
    reason: str | None = None  # why some months, or all, are missing

    @property
    def status(self) -> str:
        """As a series has it: over, at_risk, unknown or ok."""
        if self.run_out.likely and self.run_out.likely.date() == self.months[0].start.date():
            return "over"
        return "at_risk" if self.run_out.early else "unknown" if self.reason else "ok"

    @property
    def to_add(self) -> int:
        """Hosts to buy so that every month has what it needs."""
        return sum(each.needed for each in self.additions)
