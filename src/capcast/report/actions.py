"""An action as what to do, by when, at what cost, and on what evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf

from capcast.core.units import PERCENT, base_of
from capcast.core.wording import counted
from capcast.planning.actions import Action
from capcast.planning.clusters.results import ClusterPlan
from capcast.planning.plan import Plan
from capcast.planning.purchasing.unused import IDLE, POWERED_OFF
from capcast.planning.results import SeriesPlan
from capcast.report.size_parts import why_this_size
from capcast.report.text import clauses, listed, opening, without_unit_of
from capcast.report.words import PlanWords, chance, resource_name, run_out, size, use

FIRST_ACTIONS = 10

_IF_UNUSED = {
    IDLE: "retire it, as it is idle; or else",
    POWERED_OFF: "retire it, as it is powered off; or before it is used again,",
}


@dataclass(frozen=True)
class ActionText:
    what: str
    by: str
    cost: str
    evidence: str
    why: str  # the size of its most urgent series, as a sum
    status: str  # of its most urgent series

    @classmethod
    def of(cls, action: Action, say: PlanWords) -> ActionText:
        by, cost = _by(action, say), _cost(action, say)
        if cluster := action.cluster:
            what = f"add {counted(cluster.to_add, 'host')} to this cluster"
            what += f", in {len(action.orders)} orders" if action.orders[1:] else ""
            return cls(what, by, cost, _shortage(cluster, say), "", cluster.status)
        first = action.series[0]
        alarms = [each for each in action.series if each.surplus is None]
        evidence = [
            _evidence(each, say, brief=each is not first) for each in alarms or action.series
        ]
        remedies = (_remedy(each, say) for each in action.series)
        what = clauses(*_by_verb(remedies), _purchase(action))
        if state := say.plan.purchases.unused.get(action.host):
            what = f"{_IF_UNUSED[state]} {what}"
        return cls(what, by, cost, " ".join(evidence), why_this_size(first), first.status)


def is_priced(plan: Plan) -> bool:
    return bool(plan.orders or plan.savings)


def _by_verb(remedies: Iterable[str]) -> Iterator[str]:
    """`raise memory to 8 GiB and CPU to 4 cores`"""
    objects = defaultdict(list)
    for verb, _, rest in (remedy.partition(" ") for remedy in remedies):
        objects[verb].append(rest)
    return (f"{verb} {listed(each)}" for verb, each in objects.items())


def _remedy(series: SeriesPlan, say: PlanWords) -> str:
    """Every alarm has one, even where there is no size to add."""
    name = resource_name(series.metric)
    if series.members and series.hosts_needed and series.shortfall:
        more = counted(series.hosts_needed - len(series.members), "member")
        return f"add {more} to the pool of {len(series.members)}, for {name}"
    if base_of(series.unit)[0] == "s" and series.surplus is None:
        return f"bring {name} down, with less load or more capacity"
    if "inode" in name.lower():  # their number is fixed when a file system is made
        return f"delete files to free {name}, or enlarge that file system"
    if series.surplus or (series.size or 0) > (series.capacity or inf):
        verb = "cut" if series.surplus else "raise"
        if series.size_unit == PERCENT:
            return f"{verb} {name} to {size(series, series.size)} what it has"
        has, needs = size(series, series.capacity), size(series, series.size)
        return f"{verb} {name} from {without_unit_of(has, needs)} to {needs}{say.in_vcpus(series)}"
    if series.metric.startswith("cpu:"):
        return f"spread the work of {name} over other CPUs, or move it to a faster one"
    if "container" in series.labels:  # throttled or killed, with a request that is large enough
        return f"raise its {name} limit"
    return f"free some {name}, or add to it"


def _purchase(action: Action) -> str:
    counts: Counter[str] = Counter()
    for order in action.orders:
        counts[order.item] += order.count
    items = ", ".join(f"{count:,} × {item}" for item, count in counts.items())
    dates = len({order.order_by for order in action.orders})
    return items and f"order {items}" + (f", on {dates} dates" if dates > 1 else "")


def _by(action: Action, say: PlanWords) -> str:
    if action.by is None:
        return "any time"
    return "now" if say.is_due(action.by) else say.day(action.by)


def _cost(action: Action, say: PlanWords) -> str:
    saved = say.sum_of(action.saving, action.monthly_saving)
    return clauses(
        say.sum_of(action.cost, action.monthly_cost), saved and f"saves {saved}", by=", "
    )


def _shortage(cluster: ClusterPlan, say: PlanWords) -> str:
    fullest = max(cluster.months, key=lambda month: month.needed - month.available)
    outlook = "are too few now" if cluster.status == "over" else run_out(cluster, say.day)
    return (
        f"Its hosts {outlook}. In "
        f"{fullest.start:%B %Y} it has {fullest.available:,} and needs {fullest.needed:,} "
        f"(likely {fullest.likely:,}), for {resource_name(fullest.binding)}."
    )


def _evidence(series: SeriesPlan, say: PlanWords, *, brief: bool) -> str:
    if series.status == "over":
        outlook = "at its limit now"
    elif series.status != "at_risk":
        outlook = f"used at most {use(series, series.recent_peak)} last week"
    elif series.run_out.likely:
        outlook = f"likely to run out on {say.likely(series)} (chance {chance(series)})"
    elif series.run_out.early:
        outlook = f"may run out as early as {say.early(series)} (chance {chance(series)})"
    else:  # by what happened to it, such as throttling, and not by its forecast
        outlook = "at risk"
    name = resource_name(series.metric)
    name = opening(name) if name.startswith(("memory", "disk")) else name
    reason = series.reason.partition("; ")[0] if brief else series.reason
    return f"{name}: {clauses(outlook, reason)}."
