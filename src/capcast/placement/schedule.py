"""By when each move must be made and why, and how long the moves put off a purchase."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from capcast.core.arrays import Floats, Ints, Mask
from capcast.forecasting.horizon import MAX_LENGTH, MAX_STEPS
from capcast.placement.audit import Audit, Auditor
from capcast.placement.case import Case
from capcast.placement.futures import Futures
from capcast.placement.result import Migration, Move, Reprieve
from capcast.placement.solver.moves import Route
from capcast.placement.solver.problem import NONE
from capcast.placement.workloads import forecast_of

_HORIZONS_AHEAD = 4
_RULE_REASONS = {
    "pin": "it is pinned there",
    "apart": "it shares a host with a workload that it is kept apart from",
    "together": "it joins those that it is kept together with",
}


def urgency(case: Case, current: Ints) -> Floats:
    """[host]: the instant at which it runs out if nothing moves; inf if not within the horizon."""
    instants = np.full(len(case.problem.cost), np.inf)
    for host, audit in case.auditor.of_all(current).items():
        instants[host] = _runs_out(case.futures, audit.spent > case.request.risk)
    return instants


def migration(case: Case, current: Ints, route: Route) -> Migration:
    hosts = case.request.hosts.names
    causes = list(_causes(case, current, route))
    # A move may wait on any before it, so none is due later than those that follow.
    due = np.minimum.accumulate([instant for instant, _ in reversed(causes)])[::-1]
    moves = tuple(
        Move(
            workload=case.names[step.workload],
            source=None if step.source == NONE else hosts[step.source],
            target=hosts[step.target],
            by=case.date(instant),
            reason=reason,
        )
        for step, instant, (_, reason) in zip(route.steps, due, causes, strict=True)
    )
    pressed = np.isfinite(urgency(case, current)).any()
    return Migration(
        before=case.host_loads(current),
        moves=moves,
        fewest=route.is_fewest,
        reprieve=_reprieve(case, current, route.where) if moves and pressed else None,
    )


def _causes(case: Case, current: Ints, route: Route) -> Iterator[tuple[int, str]]:
    """For each step, the latest instant that its own cause allows, and that cause."""
    horizon, hosts, risk = case.futures.sampler.horizon, case.request.hosts.names, case.request.risk
    before, after = case.auditor.of_all(current), case.auditor.of_all(route.where)
    broken = case.bundles.broken_rules(case.problem, current)
    end = horizon.start + horizon.length
    for number, (workload, source, target) in enumerate(route.steps):
        rule = next((rule for rule, breaks in broken.items() if breaks[workload]), None)
        waiting = (step for step in route.steps[number + 1 :] if step.target == source)
        if source == NONE:
            yield end, "it is not running yet"
        elif rule:
            yield horizon.start, _RULE_REASONS[rule]
        elif source == current[workload] and before[source].risk > risk:
            audit = before[source]
            detour = "; this is a stop on its way" if target != route.where[workload] else ""
            yield (
                _last_chance(case, audit, after.get(source)),
                f"{case.binding(audit)} would overload {hosts[source]} "
                f"{100 * audit.risk:.3g}% of the time{detour}",
            )
        elif source != current[workload]:
            yield end, "its place is free now"
        elif arrival := next(waiting, None):
            yield end, f"it makes room for {case.names[arrival.workload]}"
        else:
            yield end, f"{hosts[source]} is too near its limit to be sure of it"


def _last_chance(case: Case, before: Audit, after: Audit | None) -> int:
    """The last instant at which overload before the move and after it still keeps the risk."""
    remaining = after.risk - after.spent if after and after.risk <= case.request.risk else 0
    return int(_runs_out(case.futures, before.spent + remaining > case.request.risk))


def _runs_out(futures: Futures, passed: Mask) -> float:
    """The end of the last kept step before the first that has `passed`."""
    horizon = futures.sampler.horizon
    safe_until = np.r_[horizon.start, futures.times + horizon.step]
    return float(safe_until[passed.argmax()]) if passed.any() else np.inf


def _reprieve(case: Case, current: Ints, where: Ints) -> Reprieve:
    """Beyond the horizon, a host runs out once its share of all the time so far passes the risk."""
    auditor, risk = case.auditor, case.request.risk
    horizon, workloads = case.futures.sampler.horizon, case.futures.workloads
    steps = min(_HORIZONS_AHEAD * horizon.steps, MAX_STEPS, MAX_LENGTH // horizon.step)
    longer, with_moves = replace(horizon, steps=steps), urgency(case, where).min()
    if np.isinf(with_moves):
        forecast = workloads.forecast and forecast_of(
            workloads.forecast.past.history, longer, case.model
        )
        futures = Futures.of(workloads, longer, forecast)
        ahead = Auditor(futures, futures.to_check(risk), auditor.capacity, auditor.tables, risk)
        elapsed = futures.sampler.steps + 1
        spent = np.max([audit.spent for audit in ahead.of_all(where).values()], axis=0)
        passed = (spent > risk * elapsed / steps) & (elapsed > horizon.steps)
        with_moves = max(_runs_out(futures, passed), horizon.start + horizon.length)
    return Reprieve(
        without_moves=case.date(int(urgency(case, current).min())),
        with_moves=case.date(int(with_moves)) if np.isfinite(with_moves) else None,
        looked_until=case.date(longer.start + longer.length),
    )
