"""The `kubernetes` preset: each container of each workload, whichever pods ran it.

Use comes from cAdvisor, and owners, requests and limits from kube-state-metrics. Every `max by`
folds copies into one: of a restarted container, or from two replicas of an exporter.
"""

from collections.abc import Iterator
from dataclasses import replace

from capcast.durations import MINUTE
from capcast.sources.prometheus.matrix import Identity, Series
from capcast.sources.prometheus.naming import Named, only
from capcast.sources.prometheus.preset import Preset, Scope
from capcast.sources.prometheus.promql import window
from capcast.units import BYTES, CORES, PERCENT

_CPU = "container_cpu_usage_seconds_total"
_MEMORY = "container_memory_working_set_bytes"
_REAL = 'container!~"POD|"'  # neither the pod's own cgroup, which holds them all, nor its sandbox
_POD = "cluster, namespace, pod"
_CONTAINER = f"{_POD}, container"
_WORKLOAD = "cluster, namespace, kind, workload, container"
_NO_OWNER = '"<none>|Node|"'  # a node owns its static pods


def _read(scope: Scope) -> list[Named]:
    pace = scope.pace
    cpu, memory = (scope.select(metric, _REAL) for metric in (_CPU, _MEMORY))
    cores = f"max by({_CONTAINER})({pace.rate(cpu)})"
    bytes_held = f"max by({_CONTAINER})(last_over_time({pace.recent(memory)}))"
    peak_bytes = f"max by({_CONTAINER})({pace.over_step('max', memory)})"
    running = f"({peak_bytes} or max by({_CONTAINER})({pace.over_step('count', cpu)}))"

    # Pods that ran throughout a step. One that hands over to another makes one, never two.
    alive = f"({bytes_held} or max by({_CONTAINER})(last_over_time({pace.recent(cpu)})))"
    throughout = window(max(pace.step, 2 * pace.glance), pace.glance)
    pods = scope.fetch("pods", f"min_over_time({_by_workload(scope, 'count', alive)}{throughout})")

    _warn_of_strays(scope, running)
    return [
        *_resource(scope, "cpu", cores, pace.peak(cores), running, pods),
        *_resource(scope, "memory", bytes_held, peak_bytes, running, pods),
        *(_named(series, "pods", None) for series in pods.values()),
        *_throttled(scope),
    ]


def _resource(
    scope: Scope, resource: str, use: str, peak: str, running: str, pods: dict[Identity, Series]
) -> Iterator[Named]:
    """The busiest pod against its limit, what all pods use together, and what each requests."""
    metric, unit = ("cpu_cores", CORES) if resource == "cpu" else ("memory", BYTES)

    def setting(kind: str) -> dict[Identity, Series]:
        stated = _state(scope, f"kube_pod_container_resource_{kind}", f'resource="{resource}"')
        of_running = f"(max by({_CONTAINER})({stated}) and {running})"
        return scope.fetch(f"{resource} {kind}", _by_workload(scope, "max", of_running))

    limits = setting("limits")
    for identity, busiest in scope.fetch(metric, _by_workload(scope, "max", peak)).items():
        limit = limits.get(identity)
        in_force = limit is not None and limit.times[-1] >= busiest.times[-1]
        capacity = limit.at(busiest.times[-1:])[0] if limit and in_force else None
        yield replace(_named(busiest, metric, unit), capacity=capacity, planned=True)

    means = scope.fetch(f"{metric} of all pods", scope.pace.peak(_by_workload(scope, "avg", use)))
    for identity, mean in means.items():
        if identity in pods:
            total = replace(mean, values=mean.values * pods[identity].at(mean.times))
            yield _named(total, f"{metric}:all_pods", unit)

    for request in setting("requests").values():
        yield _named(request, f"{metric}:request", unit)


def _throttled(scope: Scope) -> Iterator[Named]:
    held, periods = (
        f"max by({_CONTAINER})({scope.pace.rate(scope.select(metric, _REAL))})"
        for metric in (
            "container_cpu_cfs_throttled_periods_total",
            "container_cpu_cfs_periods_total",
        )
    )
    share = scope.pace.peak(f"100 * {held} / ({periods} > 0)")
    for series in scope.fetch("throttling", _by_workload(scope, "max", share)).values():
        yield _named(series, "throttled", PERCENT)


def _warn_of_strays(scope: Scope, running: str) -> None:
    strays = f"count by(namespace, pod)({running} unless on({_POD}) {_owners(scope)})"
    for series in scope.fetch("pods without an owner", f"max by(namespace)({strays})").values():
        # A new pod is a stray until kube-state-metrics has been scraped.
        if (series.times[1:] - series.times[:-1] == scope.steps.step).any():
            scope.server.warnings.add(
                f"some pods in namespace {series.labels['namespace']} are left out, because "
                "kube_pod_owner (from kube-state-metrics) does not say what they belong to"
            )


def _by_workload(scope: Scope, aggregation: str, by_container: str) -> str:
    joined = f"{by_container} * on({_POD}) group_left(kind, workload) {_owners(scope)}"
    return f"{aggregation} by({_WORKLOAD})({joined})"


def _owners(scope: Scope) -> str:
    """1 for each pod, labelled with the `kind` and name (`workload`) of its topmost owner."""
    owner = "cluster, namespace, owner_kind, owner_name"
    owned = _state(scope, "kube_pod_owner", f"owner_kind!~{_NO_OWNER}")
    owned = f"max by(pod, {owner})({owned})"
    middlemen = " or ".join(
        _copy(
            _set(
                _as_workload(_state(scope, metric, f"owner_kind!~{_NO_OWNER}")), "owner_kind", kind
            ),
            "owner_name",
            label,
        )
        for kind, metric, label in (
            ("ReplicaSet", "kube_replicaset_owner", "replicaset"),
            ("Job", "kube_job_owner", "job_name"),
        )
    )
    through = f"{owned} * on({owner}) group_left(kind, workload) {_one_per(owner, middlemen)}"
    bare = _state(scope, "kube_pod_owner", f"owner_kind=~{_NO_OWNER}")
    alone = _set(_copy(bare, "workload", "pod"), "kind", "Pod")
    return _one_per(_POD, f"{through} or on({_POD}) {_as_workload(owned)} or on({_POD}) {alone}")


def _state(scope: Scope, metric: str, matcher: str) -> str:
    """What kube-state-metrics last said. It must outlast the pod's last sample of use."""
    lasting = window(scope.pace.step + 2 * scope.pace.scrape + 10 * MINUTE)
    return f"last_over_time({scope.select(metric, matcher)}{lasting})"


def _one_per(labels: str, owners: str) -> str:
    """Just one owner each, as a join demands, even while something changes hands."""
    return f"topk by({labels})(1, max by({labels}, kind, workload)({owners}))"


def _as_workload(owners: str) -> str:
    return _copy(_copy(owners, "kind", "owner_kind"), "workload", "owner_name")


def _copy(vector: str, label: str, source: str) -> str:
    return f'label_replace({vector}, "{label}", "$1", "{source}", "(.*)")'


def _set(vector: str, label: str, value: str) -> str:
    return f'label_replace({vector}, "{label}", "{value}", "namespace", ".*")'


def _named(series: Series, metric: str, unit: str | None) -> Named:
    host = "/".join(only(series.labels, "namespace", "workload", "container").values())
    identity = frozenset(only(series.labels, "cluster", "kind").items())
    return Named(host, metric, series, unit, planned=False, identity=identity)


KUBERNETES = Preset(
    exporter="cAdvisor",
    target="namespace",
    signs=[(_MEMORY, _REAL), (_CPU, _REAL)],
    read=_read,
)
