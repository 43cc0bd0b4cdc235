"""From a history and a request to a placement whose risk holds at freshly sampled times."""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.arrays import Ints
from capcast.core.history import History
from capcast.core.time.clock import shared_zone, time_column
from capcast.forecasting.forecast import Model
from capcast.forecasting.horizon import Horizon
from capcast.placement.audit import Auditor, exceeded
from capcast.placement.request import Request
from capcast.placement.result import Placement, Survival, TypicalUse
from capcast.placement.rules import host_numbers, rules_of
from capcast.placement.schedule import migration, urgency
from capcast.placement.solver.bundles import bundled, homes
from capcast.placement.solver.cheapest import cheapest, cheapest_surviving
from capcast.placement.solver.failover import failover
from capcast.placement.solver.making_room import with_room_for_failover
from capcast.placement.solver.moves import fewest_moves
from capcast.placement.solver.problem import NONE, Problem, hosts_in
from capcast.placement.solver.search import mended, polished
from capcast.placement.unplaced import unplaced
from capcast.placement.workloads import Workloads

_CHECKS = 12
# Overloaded times that the risk allows a host in the search: more are finer, and slower.
_FEWEST_ALLOWED, _MOST_ALLOWED = 24, 128
_QUICK_CELLS, _MOST_CELLS = 8_000_000, 128_000_000


def place(history: History, horizon: Horizon, model: Model, request: Request) -> Placement:
    running, hosts = request.current or {}, request.hosts.names
    workloads = Workloads.of(history, horizon, model, request.metrics, request.declared, running)
    auditor = Auditor.of(request, workloads, shared_zone(history.series["zone"]))
    moved, bound = None, None
    if request.current is None:
        problem, where, bound = _afresh(auditor)
    else:
        current = host_numbers([running.get(name) for name in workloads.names], hosts)
        problem = _problem(auditor)
        problem = _corrected(auditor, problem, current) or problem
        for _ in range(_CHECKS):
            route = fewest_moves(problem, current, urgency(auditor, current))
            if request.survive_host_loss:
                route = with_room_for_failover(problem, route)
            if not (corrected := _corrected(auditor, problem, route.where)):
                break
            problem = corrected
        where, moved = route.where, migration(auditor, problem, current, route)
    survival, standby = None, where[:0]
    if request.survive_host_loss:
        survival, standby = _survival(auditor, problem, where)
    cost = float(problem.cost[np.r_[hosts_in(where), standby]].sum())
    starts, typical = workloads.typical()
    times = time_column(starts, pl.Series([auditor.zone], dtype=pl.String))
    return Placement(
        start=auditor.date(horizon.start),
        horizon=horizon,
        risk=request.risk,
        units=request.units,
        hosts=auditor.host_loads(where),
        unplaced=unplaced(auditor, problem, where),
        priced=request.hosts.cost is not None,
        cost=cost,
        lower_bound=None if bound is None else min(bound, cost),
        migration=moved,
        survival=survival,
        typical_use=TypicalUse(workloads.names, tuple(request.metrics), times, typical),
        notes=workloads.notes,
    )


def _problem(auditor: Auditor) -> Problem:
    """With as many sampled times as are quick to search, but enough for the risk if they fit."""
    workloads, hosts, risk = auditor.workloads, auditor.request.hosts, auditor.request.risk
    rules, series = rules_of(workloads.names, auditor.request), max(workloads.rows.size, 1)
    quick = np.clip(_QUICK_CELLS / series, _FEWEST_ALLOWED / risk, _MOST_ALLOWED / risk)
    count = int(min(max(quick, 4096), _MOST_CELLS / series))
    use = workloads.use(workloads.sampler.sample_times(count, seed=0))
    cost = np.ones(len(hosts.names)) if hosts.cost is None else hosts.cost
    return Problem(use, auditor.capacity, cost, int(risk * count), *rules, auditor.tables.gauges)


def _afresh(auditor: Auditor) -> tuple[Problem, Ints, float]:
    problem = _problem(auditor)
    if not len(problem):
        return problem, np.zeros(0, np.int64), 0
    solve = cheapest_surviving if auditor.request.survive_host_loss else cheapest
    where, bound = solve(bundled(problem))
    for _ in range(_CHECKS):
        if not (corrected := _corrected(auditor, problem, where[problem.bundles])):
            break
        problem, hosts = corrected, len(hosts_in(where))
        where = mended(bundled(problem), where)
        if len(hosts_in(where)) > 1.02 * hosts:
            where = polished(bundled(problem), where)
    return problem, where[problem.bundles], bound


def _corrected(auditor: Auditor, problem: Problem, where: Ints) -> Problem | None:
    """Where a host passes the search but fails its audit, scale its workloads up to match."""
    risk, factors = auditor.request.risk, np.ones(len(problem), np.float32)
    for host, audit in auditor.audits(where).items():
        if audit.risk > risk:
            fullness = problem.fullness(problem.use[where == host].sum(0), host)
            if (searched := float(exceeded(fullness, risk))) <= 1:
                factors[where == host] = 1.005 * audit.fullness / max(searched, 0.5)
    unchanged = (factors == 1).all()
    return None if unchanged else replace(problem, use=problem.use * factors[:, None, None])


def _survival(auditor: Auditor, problem: Problem, where: Ints) -> tuple[Survival, Ints]:
    hosts, names = auditor.request.hosts.names, np.array(auditor.workloads.names)
    merged, bundles = bundled(problem), problem.bundles
    plan = failover(merged, homes(problem, where))
    restarts = zip(names.tolist(), plan.targets[bundles], strict=True)
    survival = Survival(
        standby=tuple(hosts[host] for host in np.sort(plan.standby)),
        refuges=frozendict((name, hosts[host]) for name, host in restarts if host != NONE),
        stranded=tuple(names[np.isin(bundles, plan.stranded)].tolist()),
        pinned=tuple(names[(merged.pins[bundles] != NONE) & (where != NONE)].tolist()),
    )
    return survival, plan.standby
