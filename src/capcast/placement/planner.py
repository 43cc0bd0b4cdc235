"""From a history and a request to a placement whose risk holds on fresh moments."""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.arrays import Ints
from capcast.core.clock import time_column
from capcast.core.history import History
from capcast.forecasting.forecast import Model
from capcast.forecasting.horizon import Horizon
from capcast.placement.audit import exceeded
from capcast.placement.case import Case
from capcast.placement.request import Request
from capcast.placement.result import Placement, Survival, TypicalUse
from capcast.placement.rules import host_numbers
from capcast.placement.schedule import migration, urgency
from capcast.placement.solver.cheapest import cheapest, cheapest_surviving
from capcast.placement.solver.failover import failover
from capcast.placement.solver.moves import Route, fewest_moves
from capcast.placement.solver.problem import NONE, hosts_in
from capcast.placement.solver.search import mended, polished
from capcast.placement.unplaced import unplaced

_CHECKS = 12


def place(history: History, horizon: Horizon, model: Model, request: Request) -> Placement:
    case = Case.of(history, horizon, model, request)
    moved, bound = None, None
    if request.current is None:
        where, bound = _afresh(case)
    else:
        current = host_numbers([request.current.get(n) for n in case.names], request.hosts.names)
        route = _from_current(case, current)
        where, moved = route.where, migration(case, current, route)
    survival, standby = _survival(case, where) if request.survive_host_loss else (None, where[:0])
    cost = float(case.problem.cost[np.r_[hosts_in(where), standby]].sum())
    times = time_column(case.futures.times, pl.Series([case.zone], dtype=pl.String))
    return Placement(
        start=case.date(horizon.start),
        horizon=horizon,
        risk=request.risk,
        units=case.measures,
        hosts=case.host_loads(where),
        unplaced=unplaced(case, where),
        priced=request.hosts.cost is not None,
        cost=cost,
        lower_bound=None if bound is None else min(bound, cost),
        migration=moved,
        survival=survival,
        typical_use=TypicalUse(case.names, tuple(request.metrics), times, case.futures.typical()),
        notes=case.futures.workloads.notes,
    )


def _afresh(case: Case) -> tuple[Ints, float]:
    if not case.names:
        return np.zeros(0, np.int64), 0
    solve = cheapest_surviving if case.request.survive_host_loss else cheapest
    solution = solve(case.bundles.merged(case.problem))
    where = solution.where
    for _ in range(_CHECKS):
        if not _learn_from_check(case, where[case.bundles.of]):
            break
        problem, hosts = case.bundles.merged(replace(case.problem)), len(hosts_in(where))
        where = mended(problem, where)
        if len(hosts_in(where)) > 1.02 * hosts:
            where = polished(problem, where)
    return where[case.bundles.of], solution.bound


def _from_current(case: Case, current: Ints) -> Route:
    _learn_from_check(case, current)
    for _ in range(_CHECKS):
        route = fewest_moves(replace(case.problem), case.bundles, current, urgency(case, current))
        if not _learn_from_check(case, route.where):
            break
    return route


def _learn_from_check(case: Case, where: Ints) -> bool:
    """Where a host fails only on fresh moments, swell its workloads' searched ones to match."""
    problem, learnt = case.problem, False
    for host, audit in case.auditor.of_all(where).items():
        if audit.risk > case.request.risk:
            members = np.flatnonzero(where == host)
            fullness = problem.fullness(problem.use[members].sum(0), host)
            searched = float(exceeded(fullness, case.request.risk))
            if searched <= 1:
                problem.use[members] *= 1.005 * audit.fullness / max(searched, 0.5)
                learnt = True
    return learnt


def _survival(case: Case, where: Ints) -> tuple[Survival, Ints]:
    problem, bundles, hosts = (
        case.bundles.merged(case.problem),
        case.bundles,
        case.request.hosts.names,
    )
    plan, names = failover(problem, bundles.homes(where)), np.array(case.names)
    refuges = zip(case.names, plan.refuges[bundles.of], strict=True)
    survival = Survival(
        standby=tuple(hosts[host] for host in np.sort(plan.standby)),
        refuges={name: hosts[host] for name, host in refuges if host != NONE},
        stranded=tuple(names[np.isin(bundles.of, plan.stranded)].tolist()),
        pinned=tuple(names[(problem.pins[bundles.of] != NONE) & (where != NONE)].tolist()),
    )
    return survival, plan.standby
