"""The `kubernetes` preset: each container of each workload, whichever pods ran it.

Use comes from cAdvisor, and owners, requests and limits from kube-state-metrics. Every `max by`
folds copies into one: of a restarted container, or from two replicas of an exporter.
"""

from collections.abc import Iterator
from dataclasses import replace

from capcast.core.units import BYTES, CORES, PERCENT
from capcast.sources.prometheus.discovery import Preset, Scope
from capcast.sources.prometheus.matrix import TimeSeries
from capcast.sources.prometheus.naming import NamedSeries, only, without
from capcast.sources.prometheus.owners import POD, owners, state
from capcast.sources.prometheus.promql import set_label, window

_CPU = "container_cpu_usage_seconds_total"
_MEMORY = "container_memory_working_set_bytes"
_REAL = 'container!~"POD|"'  # neither the pod's own cgroup, which holds them all, nor its sandbox
_UNITS = {"cpu_cores": CORES, "memory": BYTES, "throttled": PERCENT, "pods": None}


def _read(scope: Scope) -> list[NamedSeries]:
    cadence = scope.cadence
    cpu, memory = (scope.select(metric, _REAL) for metric in (_CPU, _MEMORY))
    cores = _by_container(cadence.rate(cpu))
    peak_bytes = _by_container(cadence.over_step("max", memory))
    running = f"({peak_bytes} or {_by_container(cadence.over_step('count', cpu))})"
    peaks = {"cpu_cores": cadence.peak(cores), "memory": peak_bytes, "throttled": _throttled(scope)}
    _warn_of_orphans(scope, running)
    return [*_busiest(scope, peaks | _settings(scope, running)), *_all_pods(scope, cpu, memory)]


def _throttled(scope: Scope) -> str:
    held, periods = (
        _by_container(scope.cadence.rate(scope.select(f"container_cpu_cfs_{counter}_total", _REAL)))
        for counter in ("throttled_periods", "periods")
    )
    return scope.cadence.peak(f"100 * {held} / ({periods} > 0)")


def _settings(scope: Scope, running: str) -> dict[str, str]:
    """Requests and limits, without those of pods that have ended but are still listed."""
    stated = {
        f"{metric}:{kind}": state(scope, f"kube_pod_container_resource_{kind}s", matcher)
        for metric, matcher in (("cpu_cores", 'resource="cpu"'), ("memory", 'resource="memory"'))
        for kind in ("request", "limit")
    }
    return {name: f"{_by_container(vector)} and {running}" for name, vector in stated.items()}


def _busiest(scope: Scope, measures: dict[str, str]) -> Iterator[NamedSeries]:
    """Each measure's highest among the pods. A limit becomes the capacity of what it limits."""
    found = scope.fetch("the busiest pods", _by_workload(scope, "max", measures))
    for series in found.values():
        measure = series.labels["measure"]
        if measure in ("cpu_cores", "memory"):
            limit = found.get(frozenset({**series.labels, "measure": f"{measure}:limit"}.items()))
            last = series.times[-1:]
            capacity = limit.at(last)[0] if limit and limit.times[-1] >= last[0] else None
            yield replace(_named(series, measure), capacity=capacity, planned=True)
        elif not measure.endswith(":limit"):
            yield _named(series, measure)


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
    return f"{aggregation} by(cluster, namespace, kind, workload, container, measure)({joined})"


def _named(series: TimeSeries, metric: str) -> NamedSeries:
    labels = without(series.labels, "measure")
    return NamedSeries(
        "/".join(only(labels, "namespace", "workload", "container").values()),
        metric,
        replace(series, labels=labels),
        _UNITS[metric.partition(":")[0]],
        planned=False,
        identity=frozenset(only(labels, "cluster", "kind").items()),
    )


KUBERNETES = Preset(
    exporter="cAdvisor",
    target="namespace",
    indicators=[(_MEMORY, _REAL), (_CPU, _REAL)],
    read=_read,
)
