"""By when each move must be made and why, and how long the moves put off a purchase."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from capcast.core.arrays import Floats, Ints, Mask
from capcast.forecasting.horizon import MAX_LENGTH, MAX_STEPS
from capcast.placement.audit import Auditor
from capcast.placement.result import Migration, Move, Reprieve
from capcast.placement.solver.bundles import broken_rules
from capcast.placement.solver.moves import Route
from capcast.placement.solver.problem import NONE, Problem

_HORIZONS_AHEAD = 4
_RULE_REASONS = {
    "pin": "it is pinned there",
    "apart": "it shares a host with a workload that it is kept apart from",
    "together": "it joins those that it is kept together with",
}


def urgency(auditor: Auditor, current: Ints) -> Floats:
    """[host]: the instant at which it runs out if nothing moves; inf if not within the horizon."""
    instants = np.full(len(auditor.capacity), np.inf)
    for host, audit in auditor.audits(current).items():
        instants[host] = _runs_out(auditor, audit.spent > auditor.request.risk)
    return instants


def migration(auditor: Auditor, problem: Problem, current: Ints, route: Route) -> Migration:
    hosts = auditor.request.hosts.names
    causes = list(_causes(auditor, problem, current, route))
    # A move may wait on any before it, so none is due later than those that follow.
    due = np.minimum.accumulate([instant for instant, _ in reversed(causes)])[::-1]
    moves = tuple(
        Move(
            workload=auditor.workloads.names[step.workload],
            source=None if step.source == NONE else hosts[step.source],
            target=hosts[step.target],
            by=auditor.date(instant),
            reason=reason,
        )
        for step, instant, (_, reason) in zip(route.steps, due, causes, strict=True)
    )
    pressed = np.isfinite(urgency(auditor, current)).any()
    return Migration(
        before=auditor.host_loads(current),
        moves=moves,
        fewest=route.is_fewest,
        reprieve=_reprieve(auditor, current, route.where) if moves and pressed else None,
    )


def _causes(
    auditor: Auditor, problem: Problem, current: Ints, route: Route
) -> Iterator[tuple[float, str]]:
    """For each step, the latest instant that its own cause allows, and that cause."""
    hosts, risk = auditor.request.hosts.names, auditor.request.risk
    start = auditor.workloads.horizon.start
    before, after = auditor.audits(current), auditor.audits(route.where)
    broken = broken_rules(problem, current)
    end = start + auditor.workloads.horizon.length
    for number, (workload, source, target, lost) in enumerate(route.steps):
        rule = next((rule for rule, breaks in broken.items() if breaks[workload]), None)
        waiting = (step for step in route.steps[number + 1 :] if step.target == source)
        if source == NONE:
            yield end, "it is not running yet"
        elif lost != NONE:
            yield start, f"it makes room to restart what {hosts[lost]} runs, if that host is lost"
        elif rule:
            yield start, _RULE_REASONS[rule]
        elif source == current[workload] and before[source].risk > risk:
            audit = before[source]
            detour = "; this is a stop on its way" if target != route.where[workload] else ""
            # The overload before the move and after it must keep the risk together.
            cured = after.get(source)
            remaining = cured.risk - cured.spent if cured and cured.risk <= risk else 0
            yield (
                _runs_out(auditor, audit.spent + remaining > risk),
                f"{audit.binding} would overload {hosts[source]} "
                f"{100 * audit.risk:.3g}% of the time{detour}",
            )
        elif source != current[workload]:
            yield end, "its place is free now"
        elif arrival := next(waiting, None):
            yield end, f"it makes room for {auditor.workloads.names[arrival.workload]}"
        else:
            yield end, f"{hosts[source]} is too near its limit to be sure of it"


def _runs_out(auditor: Auditor, passed: Mask) -> float:
    """The end of the last kept step before the first that has `passed`."""
    horizon = auditor.workloads.horizon
    safe_until = np.r_[horizon.start, auditor.workloads.sampler.times + horizon.step]
    return float(safe_until[passed.argmax()]) if passed.any() else np.inf


def _reprieve(auditor: Auditor, current: Ints, where: Ints) -> Reprieve:
    """Beyond the horizon, a host runs out once its share of all the time so far passes the risk."""
    horizon, risk = auditor.workloads.horizon, auditor.request.risk
    steps = min(_HORIZONS_AHEAD * horizon.steps, MAX_STEPS, MAX_LENGTH // horizon.step)
    longer, with_moves = replace(horizon, steps=steps), float(urgency(auditor, where).min())
    if np.isinf(with_moves):
        ahead = replace(auditor, workloads=auditor.workloads.over(longer))
        elapsed = ahead.workloads.sampler.steps + 1
        spent = np.max([audit.spent for audit in ahead.audits(where).values()], axis=0)
        passed = (spent > risk * elapsed / steps) & (elapsed > horizon.steps)
        with_moves = max(_runs_out(ahead, passed), horizon.start + horizon.length)
    return Reprieve(
        without_moves=auditor.date(float(urgency(auditor, current).min())),
        with_moves=auditor.date(with_moves) if np.isfinite(with_moves) else None,
        looked_until=auditor.date(longer.start + longer.length),
    )
