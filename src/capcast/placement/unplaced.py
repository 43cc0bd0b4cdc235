"""What fits nowhere: why, and what size of host would take it."""

from collections.abc import Iterator

import numpy as np

from capcast.core.arrays import Ints
from capcast.placement.audit import Auditor
from capcast.placement.result import Unplaced
from capcast.placement.solver.bundles import broken_rules, bundled, homes
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Problem


def unplaced(auditor: Auditor, problem: Problem, where: Ints) -> tuple[Unplaced, ...]:
    """Those left out, and those that stay on a host at risk or against a rule for want of room."""
    unknown, bundles = auditor.workloads.unknown, problem.bundles
    found = [Unplaced(workload=name, reason=reason) for name, reason in unknown.items()]
    packing = Packing(bundled(problem), homes(problem, where))
    stuck = dict.fromkeys(np.flatnonzero(packing.where == NONE).tolist(), "")
    for rule, broken in broken_rules(problem, where).items():
        stuck |= dict.fromkeys(bundles[broken].tolist(), f"; it stays against its {rule} rule")
    stuck |= dict.fromkeys(_must_leave(auditor, where, packing), "; it stays on a host at risk")
    for bundle, remark in stuck.items():
        found += _explained(auditor, packing, bundles, bundle, remark)
    return tuple(sorted(found, key=lambda entry: entry.workload))


def _must_leave(auditor: Auditor, where: Ints, packing: Packing) -> Iterator[int]:
    """From each host at risk, the fewest and smallest bundles whose leaving would cure it."""
    before = packing.where.copy()
    for host, audit in auditor.audits(where).items():
        while audit.risk > auditor.request.risk and packing.scores()[0][host]:
            yield (bundle := packing.best_to_evict(host))
            packing.put(bundle, NONE)
    packing.become(before)


def _explained(
    auditor: Auditor, packing: Packing, bundles: Ints, bundle: int, remark: str
) -> Iterator[Unplaced]:
    problem, hosts = packing.problem, auditor.request.hosts
    members, pin = np.flatnonzero(bundles == bundle), problem.pins[bundle]
    kinds = problem.one_of_each_kind(problem.hosts) if pin == NONE else pin[None]
    breach, strain = Packing(problem).trial(kinds, bundle)
    roomiest = int(kinds[np.lexsort((-problem.worth[kinds], strain, breach))[0]])
    audit = auditor.audit(roomiest, members)
    binding, others = audit.binding, packing.used[packing.used != packing.where[bundle]]
    where = "any host" if pin == NONE else f"{hosts.names[pin]}, to which it is pinned"
    if breach.min() > 0:
        reason = f"{binding} is too high for {where}, even alone"
    elif pin == NONE and len(others) and not packing.admits(others, bundle).any():
        reason = "every host has a workload that it is kept apart from"
    else:
        crowded = others if pin == NONE and len(others) else kinds
        nearest = int(crowded[packing.trial(crowded, bundle)[0].argmin()])
        sharing = np.isin(bundles, np.r_[packing.members(nearest), bundle])
        binding = auditor.audit(nearest, np.flatnonzero(sharing)).binding
        reason = f"no room for its {binding} is left on {where}"
    reason += " (with those it is kept together with)" if len(members) > 1 else ""
    sizes = audit.enough[: len(hosts.metrics)] / hosts.target[roomiest]
    bigger_helps = binding in hosts.metrics or not breach.min()
    needs = frozendict(zip(hosts.metrics, sizes.tolist(), strict=True)) if bigger_helps else None
    for name in (auditor.workloads.names[member] for member in members):
        yield Unplaced(workload=name, reason=reason + remark, binding=binding, needs=needs)
