"""Each container of each workload, whichever pods ran it.

Use comes from cAdvisor, and owners, requests and limits from kube-state-metrics. Every `max by`
folds copies into one: of a restarted container, or from two replicas of an exporter.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from capcast.core.time.durations import SECOND
from capcast.core.units import BYTES, CORES, PERCENT
from capcast.sources.prometheus.discovery import Exporter, Scope
from capcast.sources.prometheus.matrix import TimeSeries
from capcast.sources.prometheus.naming import NamedSeries, only, without
from capcast.sources.prometheus.presets.owners import POD, WORKLOAD, existing, owners, state
from capcast.sources.prometheus.promql import copy_label, set_label, window

_CPU = "container_cpu_usage_seconds_total"
_MEMORY = "container_memory_working_set_bytes"
_REAL = 'container!~"POD|"'  # neither the pod's own cgroup, which holds them all, nor its sandbox
_UNITS = {"cpu_cores": CORES, "memory": BYTES, "throttled": PERCENT}
_RESOURCES = {"cpu_cores": "cpu", "memory": "memory"}
_KILLED = 'reason="OOMKilled"'


def _read(scope: Scope) -> list[NamedSeries]:
    cadence = scope.cadence
    cpu, memory = (scope.select(metric, _REAL) for metric in (_CPU, _MEMORY))
    cores = _by_container(cadence.rate(cpu))
    peak_bytes = _by_container(cadence.over_step("max", memory))
    running = f"({peak_bytes} or {_by_container(cadence.over_step('count', cpu))})"
    peaks = {"cpu_cores": cadence.peak(cores), "memory": peak_bytes, "throttled": _throttled(scope)}
    _warn_of_orphans(scope, running)
    measures = peaks | _settings(scope, running) | _kills(scope)
    busiest = list(_busiest(scope, measures))
    totals = _all_pods(scope, cpu, memory)
    return [*busiest, *totals, *_autoscaled(scope, busiest), *_workloads(scope)]


def _throttled(scope: Scope) -> str:
    held, periods = (
        _by_container(scope.cadence.rate(scope.select(f"container_cpu_cfs_{counter}_total", _REAL)))
        for counter in ("throttled_periods", "periods")
    )
    return scope.cadence.peak(f"100 * {held} / ({periods} > 0)")


def _settings(scope: Scope, running: str) -> dict[str, str]:
    """Requests and limits, without those of pods that have ended but are still listed."""
    stated = {
        f"{metric}:{kind}": _any_container(scope, f"resource_{kind}s", f'resource="{resource}"')
        for metric, resource in _RESOURCES.items()
        for kind in ("request", "limit")
    }
    inits = (state(scope, f"kube_pod_init_container_{n}") for n in ("info", "resource_requests"))
    init = f"group by({POD}, container)({' or '.join(inits)})"
    stated["init_containers"] = f"{init} * on({POD}) group_left() count by({POD})({init})"
    return {name: f"{vector} and {running}" for name, vector in stated.items()}


def _kills(scope: Scope) -> dict[str, str]:
    """Kills for memory in each step, and the limit at which they happened."""
    earlier = f" offset {scope.cadence.step // SECOND}s"

    def now_and_before(field: str, *matchers: str) -> list[str]:
        return [_any_container(scope, field, *matchers, offset=when) for when in ("", earlier)]

    restarts, restarts_before = now_and_before("status_restarts_total")
    killed, killed_before = now_and_before("status_last_terminated_reason", _KILLED)
    ended, ended_before = now_and_before("status_terminated_reason", _KILLED)
    # A reason stays for as long as the pod does, so only its onset or a restart is a new kill.
    # A Job's container is never restarted.
    again = f"({restarts} - {restarts_before} > 0 and {killed} > 0)"
    first = f"(({killed} > 0 or {ended} > 0) unless ({killed_before} > 0 or {ended_before} > 0))"
    kills = f"({again} or {first})"
    limit = _any_container(scope, "resource_limits", 'resource="memory"')
    return {"oom_kills": kills, "memory:killed": f"{limit} and {kills}"}


def _any_container(scope: Scope, field: str, *matchers: str, offset: str = "") -> str:
    """kube-state-metrics reports on init containers, native sidecars included, separately."""
    metrics = (f"kube_pod_container_{field}", f"kube_pod_init_container_{field}")
    return _by_container(" or ".join(state(scope, m, *matchers, offset=offset) for m in metrics))


def _busiest(scope: Scope, measures: dict[str, str]) -> Iterator[NamedSeries]:
    """Each measure's highest among the pods. A limit becomes the capacity of what it limits."""
    found = scope.fetch("the busiest pods", _by_workload(scope, "max", measures))

    def beside(series: TimeSeries, measure: str) -> TimeSeries | None:
        return found.get(frozenset({**series.labels, "measure": measure}.items()))

    for series in found.values():
        measure = series.labels["measure"]
        if measure in _RESOURCES:
            limit, last = beside(series, f"{measure}:limit"), series.times[-1:]
            capacity = limit.at(last)[0] if limit and limit.times[-1] >= last[0] else None
            if measure == "memory" and (killed := beside(series, "memory:killed")):
                series = _with_peaks(series, killed)
            section = "initContainers" if beside(series, "init_containers") else "containers"
            series = replace(series, labels={**series.labels, "section": section})
            yield replace(_named(series, measure), capacity=capacity, planned=True)
        elif measure == "memory:killed" and not beside(series, "memory"):  # dead before any scrape
            yield replace(_named(series, "memory"), capacity=series.values[-1], planned=True)
        elif measure != "memory:killed":
            yield _named(series, measure)


def _with_peaks(memory: TimeSeries, killed: TimeSeries) -> TimeSeries:
    """A container that was killed had reached its limit, though no scrape may have seen that."""
    values = memory.values.copy()
    steps = (memory.times.searchsorted(killed.times, "right") - 1).clip(0)
    np.maximum.at(values, steps, killed.values)
    return replace(memory, values=values)


def _autoscaled(scope: Scope, containers: list[NamedSeries]) -> Iterator[NamedSeries]:
    """The share of a request at which a HorizontalPodAutoscaler holds each container."""
    autoscaler = "cluster, namespace, horizontalpodautoscaler"
    info = state(scope, "kube_horizontalpodautoscaler_info")
    scaled = copy_label(info, "kind", "scaletargetref_kind")
    scaled = copy_label(scaled, "workload", "scaletargetref_name")
    targets = scope.any_of(
        "last",
        ["kube_horizontalpodautoscaler_spec_target_metric"],
        'metric_name=~"cpu|memory"',
        'metric_target_type=~"utilization|"',
    )
    query = (
        f"max by({WORKLOAD}, metric_name)({targets} * on({autoscaler}) group_left(kind, workload) "
        f"topk by({autoscaler})(1, {scaled}))"
    )
    found = scope.fetch("autoscalers", query)
    for use in containers:
        workload = without(use.series.labels, "container", "section")
        identity = frozenset({**workload, "metric_name": _RESOURCES.get(use.metric, "")}.items())
        if target := found.get(identity):
            target = replace(target, labels=without(use.series.labels, "section"))
            yield replace(_named(target, f"{use.metric}:hpa_target"), unit=PERCENT)


def _workloads(scope: Scope) -> Iterator[NamedSeries]:
    """What tells a workload that is idle from one that was deleted."""
    for series in scope.fetch("workloads", existing(scope)).values():
        named = _named(series, f"exists:{series.labels['kind']}")
        yield replace(named, identity=frozenset(only(series.labels, "cluster").items()))


def _all_pods(scope: Scope, cpu: str, memory: str) -> Iterator[NamedSeries]:
    """The peak of the mean pod, times the pods that ran throughout the step.

    A plain sum would count both a pod's last sample and its replacement's first.
    """
    cadence = scope.cadence
    counter, held = (_by_container(f"last_over_time({cadence.recent(s)})") for s in (cpu, memory))
    alive = _by_workload(scope, "count", {"pods": f"{held} or {counter}"})
    throughout = window(max(cadence.step, 2 * cadence.subquery_step), cadence.subquery_step)
    counts = scope.fetch("pods", f"min_over_time({alive}{throughout})")
    yield from (_named(series, "pods") for series in counts.values())

    means = _by_workload(
        scope, "avg", {"cpu_cores": _by_container(cadence.rate(cpu)), "memory": held}
    )
    for mean in scope.fetch("the mean pods", cadence.peak(means)).values():
        if pods := counts.get(frozenset({**mean.labels, "measure": "pods"}.items())):
            total = replace(mean, values=mean.values * pods.at(mean.times))
            yield _named(total, f"{mean.labels['measure']}:all_pods")


def _warn_of_orphans(scope: Scope, running: str) -> None:
    known = state(scope, "kube_pod_owner", 'pod!=""')
    orphans = f"count by(namespace)({running} unless on({POD}) {known})"
    for series in scope.fetch("pods without an owner", orphans).values():
        # For one step, a new pod may have no known owner until kube-state-metrics has been scraped.
        if (series.times[1:] - series.times[:-1] == scope.steps.step).any():
            scope.server.warnings.add(
                f"some pods in namespace {series.labels['namespace']} are left out, because "
                "kube_pod_owner (from kube-state-metrics) does not say what they belong to"
            )


def _by_container(vector: str) -> str:
    return f"max by({POD}, container)({vector})"


def _by_workload(scope: Scope, aggregation: str, measures: dict[str, str]) -> str:
    """Several measures in one query, because working out the owners costs more than they do."""
    labelled = " or ".join(set_label(vector, "measure", name) for name, vector in measures.items())
    joined = f"({labelled}) * on({POD}) group_left(kind, workload) {owners(scope)}"
    return f"{aggregation} by({WORKLOAD}, container, measure)({joined})"


def _named(series: TimeSeries, metric: str) -> NamedSeries:
    labels = without(series.labels, "measure")
    return NamedSeries(
        "/".join(only(labels, "namespace", "workload", "container").values()),
        metric,
        replace(series, labels=labels),
        _UNITS.get(metric.partition(":")[0]),
        planned=False,
        identity=frozenset(only(labels, "cluster", "kind").items()),
    )


CONTAINERS = Exporter(
    name="cAdvisor",
    target="namespace",
    indicators=[(_MEMORY, _REAL), (_CPU, _REAL), ("kube_cronjob_info",), ("kube_cronjob_created",)],
    read=_read,
)
