"""Each host's risk, measured at sampled times that no search has seen."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.core.time.clock import to_datetime
from capcast.forecasting.sampling.times import SampledTimes
from capcast.placement.guidelines import GuidelineTables
from capcast.placement.request import Request
from capcast.placement.result import HostLoad
from capcast.placement.solver.problem import hosts_in, shares
from capcast.placement.workloads import Workloads
from capcast.runtime.threads import in_parallel

_ALLOWED = 96  # overloaded times that the risk allows a host: the more, the finer it is measured


@dataclass(frozen=True, eq=False)
class Audit:
    spent: Floats  # [kept step]: the share of the whole horizon that is overloaded by its end
    binding: str  # the metric or guideline that is fullest at the risk
    fullness: float  # passed for just the share of time that the risk allows
    peak: float  # the fullness that is passed about once in the horizon
    demand: Floats  # [resource, then guideline]: as `fullness`, each by itself and in its own unit
    enough: Floats  # [resource]: a capacity that keeps the risk in all of them together

    @property
    def risk(self) -> float:
        return float(self.spent[-1])


@dataclass(eq=False)
class Auditor:
    """Remembers its audits, since most hosts stay as they are from one attempt to the next."""

    request: Request
    workloads: Workloads
    tables: GuidelineTables
    capacity: Floats  # [host, resource], with the targets and guidelines applied
    zone: str | None
    _audits: dict[tuple[int, bytes], Audit] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, request: Request, workloads: Workloads, zone: str | None) -> Self:
        hosts, tables = request.hosts, GuidelineTables.of(request.guidelines, list(request.metrics))
        capacity = np.tile(tables.most.min(0, initial=np.inf), (len(hosts.names), 1))
        own = capacity[:, : len(hosts.metrics)]
        np.minimum(own, hosts.capacity * hosts.target, out=own)
        return cls(request, workloads, tables, capacity, zone)

    @cached_property
    def times(self) -> SampledTimes:
        count = int(max(_ALLOWED / self.request.risk, 2**15))
        return self.workloads.sampler.sample_times(count, seed=1)

    def date(self, instant: float) -> datetime:
        return to_datetime(int(instant), self.zone)

    def audits(self, where: Ints) -> dict[int, Audit]:
        """Of each host in use."""
        hosts = hosts_in(where).tolist()

        def work(rows: slice) -> Audit:
            return self.audit(hosts[rows.start], np.flatnonzero(where == hosts[rows.start]))

        return dict(zip(hosts, in_parallel(work, len(hosts), 1), strict=True))

    def audit(self, host: int, members: Ints) -> Audit:
        if (key := (host, members.tobytes())) not in self._audits:
            self._audits[key] = self._measure(host, self.workloads.load(members, self.times))
        return self._audits[key]

    def host_loads(self, where: Ints) -> tuple[HostLoad, ...]:
        hosts, names = self.request.hosts, np.array(self.workloads.names)
        guidelines = {guideline.name: guideline.limit for guideline in self.request.guidelines}
        limits = (hosts.capacity * hosts.target).tolist()
        return tuple(
            HostLoad(
                host=hosts.names[host],
                workloads=tuple(names[where == host].tolist()),
                cost=1.0 if hosts.cost is None else float(hosts.cost[host]),
                risk=audit.risk,
                peak=audit.peak,
                binding=audit.binding,
                demand=frozendict(zip(self.request.units, audit.demand.tolist(), strict=True)),
                limits=frozendict(zip(hosts.metrics, limits[host], strict=True)) | guidelines,
            )
            for host, audit in self.audits(where).items()
        )

    def _measure(self, host: int, load: Floats) -> Audit:
        request, risk = self.request, self.request.risk
        each = shares(load, self.capacity[host], self.tables.gauges)
        fullness, steps = each.max(0), len(self.workloads.sampler.times)
        overloads = np.bincount(self.times.draws.steps[fullness > 1], minlength=steps)
        fullest = int(exceeded(each, risk).argmax())
        if len(request.hosts.metrics) <= fullest < len(load):  # a driver, which a guideline limits
            fullest = len(load) + int(self.tables.most[:, fullest].argmin())
        return Audit(
            spent=overloads.cumsum() / len(self.times),
            binding=list(request.units)[fullest],
            fullness=float(exceeded(fullness, risk)),
            peak=float(exceeded(fullness, 1 / self.workloads.sampler.samples)),
            demand=exceeded(np.r_[load, self.tables.bounds.read(load)], risk),
            enough=exceeded(load, risk / len(load)),
        )


def exceeded(values: Floats, share: float) -> Floats:
    """The level that at most `share` of the values along the last axis pass."""
    rank = values.shape[-1] - 1 - int(share * values.shape[-1])
    return np.partition(values, rank)[..., rank].astype(float)
