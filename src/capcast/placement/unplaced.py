"""What fits nowhere: why, and what size of host would take it."""

from collections.abc import Iterator

import numpy as np

from capcast.core.arrays import Ints
from capcast.placement.case import Case
from capcast.placement.result import Unplaced
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE
from capcast.placement.solver.search import one_of_each_kind


def unplaced(case: Case, where: Ints) -> tuple[Unplaced, ...]:
    """Those left out, and those that stay on a host at risk or against a rule for want of room."""
    unknown = case.futures.workloads.unknown
    found = [Unplaced(workload=name, reason=reason) for name, reason in unknown.items()]
    problem, bundles = case.bundles.merged(case.problem), case.bundles
    homes = bundles.homes(where)
    empty, packing = Packing(problem), Packing(problem, homes)
    stuck = dict.fromkeys(np.flatnonzero(homes == NONE).tolist(), "")
    for rule, broken in bundles.broken_rules(case.problem, where).items():
        stuck |= dict.fromkeys(bundles.of[broken].tolist(), f"; it stays against its {rule} rule")
    stuck |= dict.fromkeys(_must_leave(case, where, packing), "; it stays on a host at risk")
    for bundle, remark in stuck.items():
        found += _explained(case, bundle, empty, packing, remark)
    return tuple(sorted(found, key=lambda entry: entry.workload))


def _must_leave(case: Case, where: Ints, packing: Packing) -> Iterator[int]:
    """From each host at risk, the fewest and smallest bundles whose leaving would cure it."""
    before = packing.where.copy()
    for host, audit in case.auditor.of_all(where).items():
        while audit.risk > case.request.risk and packing.scores()[0][host]:
            yield (bundle := packing.best_to_evict(host))
            packing.put(bundle, NONE)
    packing.become(before)


def _explained(
    case: Case, bundle: int, empty: Packing, packing: Packing, remark: str
) -> Iterator[Unplaced]:
    problem, hosts = empty.problem, case.request.hosts
    members, pin = np.flatnonzero(case.bundles.of == bundle), problem.pins[bundle]
    kinds = one_of_each_kind(problem, np.arange(len(problem.cost))) if pin == NONE else pin[None]
    breach, strain = empty.trial(kinds, bundle)
    roomiest = int(kinds[np.lexsort((-problem.worth[kinds], strain, breach))[0]])
    audit = case.auditor.of(roomiest, members)
    binding, others = case.binding(audit), packing.used[packing.used != packing.where[bundle]]
    where = "any host" if pin == NONE else f"{hosts.names[pin]}, to which it is pinned"
    if breach.min() > 0:
        reason = f"{binding} is too high for {where}, even alone"
    elif pin == NONE and len(others) and not packing.admits(others, bundle).any():
        reason = "every host has a workload that it is kept apart from"
    else:
        crowded = others if pin == NONE and len(others) else kinds
        nearest = int(crowded[packing.trial(crowded, bundle)[0].argmin()])
        sharing = np.isin(case.bundles.of, np.r_[packing.members(nearest), bundle])
        binding = case.binding(case.auditor.of(nearest, np.flatnonzero(sharing)))
        reason = f"no room for its {binding} is left on {where}"
    reason += " (with those it is kept together with)" if len(members) > 1 else ""
    sizes = audit.enough[: len(hosts.metrics)] / hosts.target[roomiest]
    bigger_helps = binding in hosts.metrics or not breach.min()
    needs = dict(zip(hosts.metrics, sizes.tolist(), strict=True)) if bigger_helps else None
    for member in members:
        yield Unplaced(
            workload=case.names[member], reason=reason + remark, binding=binding, needs=needs
        )
