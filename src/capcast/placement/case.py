"""One request made ready for the solvers, and their numbers turned back into names."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np

from capcast.core.arrays import Ints
from capcast.core.clock import shared_zone, to_datetime
from capcast.core.history import History
from capcast.forecasting.forecast import Model
from capcast.forecasting.horizon import Horizon
from capcast.placement.audit import Audit, Auditor
from capcast.placement.bundles import Bundles
from capcast.placement.futures import Futures
from capcast.placement.guidelines import Tables
from capcast.placement.request import Request
from capcast.placement.result import HostLoad
from capcast.placement.rules import rules_of
from capcast.placement.solver.problem import Problem
from capcast.placement.workloads import Workloads


@dataclass(frozen=True, eq=False)
class Case:
    request: Request
    model: Model
    zone: str | None
    problem: Problem  # of single workloads
    bundles: Bundles
    auditor: Auditor

    @classmethod
    def of(cls, history: History, horizon: Horizon, model: Model, request: Request) -> Self:
        hosts, risk = request.hosts, request.risk
        tables = Tables.of(request.guidelines, list(request.metrics))
        capacity = np.tile(tables.most.min(0, initial=np.inf), (len(hosts.names), 1))
        own = capacity[:, : len(hosts.metrics)]
        np.minimum(own, hosts.capacity * hosts.target, out=own)
        cost = np.ones(len(capacity)) if hosts.cost is None else hosts.cost

        running = request.current or ()
        workloads = Workloads.of(
            history, horizon, model, request.metrics, request.declared, running
        )
        pins, apart, bundles = rules_of(workloads.names, request)
        futures = Futures.of(workloads, horizon, workloads.forecast)
        use = futures.use(futures.to_search(risk))
        problem = Problem(use, capacity, cost, int(risk * use.shape[2]), pins, apart, tables.gauges)
        auditor = Auditor(futures, futures.to_check(risk), capacity, tables, risk)
        return cls(request, model, shared_zone(history.series["zone"]), problem, bundles, auditor)

    @property
    def futures(self) -> Futures:
        return self.auditor.futures

    @property
    def names(self) -> tuple[str, ...]:
        return self.futures.workloads.names

    @cached_property
    def measures(self) -> dict[str, str | None]:
        """The unit of each resource, then of each guideline's response."""
        responses = {g.name: g.response.observations.unit or None for g in self.request.guidelines}
        return {**self.request.metrics, **responses}

    def date(self, instant: int) -> datetime:
        return to_datetime(instant, self.zone)

    def binding(self, audit: Audit) -> str:
        """The name of what has least room. A mere driver is held back by its guideline."""
        request = self.request
        if len(request.hosts.metrics) <= audit.binding < len(request.metrics):
            return request.guidelines[self.auditor.tables.most[:, audit.binding].argmin()].name
        return list(self.measures)[audit.binding]

    def host_loads(self, where: Ints) -> tuple[HostLoad, ...]:
        hosts, names = self.request.hosts, np.array(self.names)
        guidelines = {guideline.name: guideline.limit for guideline in self.request.guidelines}
        limits = (hosts.capacity * hosts.target).tolist()
        return tuple(
            HostLoad(
                host=hosts.names[host],
                workloads=tuple(names[where == host].tolist()),
                cost=float(self.problem.cost[host]),
                risk=audit.risk,
                binding=self.binding(audit),
                demand=dict(zip(self.measures, audit.demand.tolist(), strict=True)),
                limits=dict(zip(hosts.metrics, limits[host], strict=True)) | guidelines,
            )
            for host, audit in self.auditor.of_all(where).items()
        )
