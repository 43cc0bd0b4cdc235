"""From an estate to the hosts that each cluster needs, with any projects and new hardware."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from capcast.planning.clusters.counter import HostCounter
from capcast.planning.clusters.demand import demands
from capcast.planning.clusters.estate import Estate
from capcast.planning.clusters.refresh import check_refresh
from capcast.planning.clusters.results import ClusterPlan
from capcast.planning.clusters.stages import Effect, named, stages_of
from capcast.planning.scenarios.changes import Change

MOST_ROOM = 2**17


def cluster_plans(
    estate: Estate,
    changes: tuple[Change, ...] = (),
    effect: Effect | None = None,
    room_for: Sequence[str] = (),
) -> tuple[ClusterPlan, ...]:
    """Those that run out first come first."""
    clusters = {name: HostCounter(estate, name) for name in estate.hosts.clusters or ()}
    check_refresh(changes, estate.hosts)
    stages = list(demands(estate, stages_of(estate, changes, effect)))
    plans = {name: cluster.plan(stages, changes) for name, cluster in clusters.items()}
    for pattern in room_for:
        copied = estate.members.filter(named(estate, pattern, one=True))
        like, name = copied["host"][0], copied["cluster"][0]
        if not (plan := plans[name]).reason:
            room = 0 if plan.to_add else _room(estate, name, like)
            plans[name] = replace(plan, room=plan.room | {like: room})

    def urgency(plan: ClusterPlan) -> tuple[float, str]:
        return plan.run_out.early.timestamp() if plan.run_out.early else inf, plan.name

    return tuple(sorted(plans.values(), key=urgency))


def _room(estate: Estate, name: str, like: str) -> int:
    """The most copies of a workload with which today's hosts last through the last month."""
    estate = replace(estate, members=estate.members.filter(cluster=name))
    counter, last = HostCounter(estate, name), stages_of(estate, (), None)[-1]

    def is_too_many(count: int) -> bool:
        (demand,) = demands(estate, [replace(last, copies=1.0 + count * named(estate, like))])
        return counter.is_short(demand)

    fitting, too_many = 0, 1
    while too_many <= MOST_ROOM and not is_too_many(too_many):
        fitting, too_many = too_many, 2 * too_many
    untried = range(fitting + 1, min(too_many, MOST_ROOM))
    return fitting + bisect_left(untried, True, key=is_too_many)
