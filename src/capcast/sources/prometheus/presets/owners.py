"""PromQL that says which workload each pod belongs to, from kube-state-metrics."""

from capcast.core.time.durations import MINUTE
from capcast.sources.prometheus.discovery import Scope
from capcast.sources.prometheus.promql import copy_label, set_label, window

POD = "cluster, namespace, pod"
WORKLOAD = "cluster, namespace, kind, workload"
_OWNER = "cluster, namespace, owner_kind, owner_name"
_NOBODY = '"<none>|Node|"'  # a node owns its static pods
_LISTINGS = (
    ("CronJob", "kube_cronjob_info"),
    ("CronJob", "kube_cronjob_created"),
    ("DaemonSet", "kube_daemonset_status_desired_number_scheduled"),
    ("StatefulSet", "kube_statefulset_replicas"),
)
_CONTROLLERS = {
    "ReplicaSet": ("kube_replicaset_owner", "replicaset"),
    "Job": ("kube_job_owner", "job_name"),
}


def owners(scope: Scope) -> str:
    """1 for each pod, labelled with the `kind` and name (`workload`) of its topmost owner."""
    owned = f"max by(pod, {_OWNER})({state(scope, 'kube_pod_owner', f'owner_kind!~{_NOBODY}')})"
    controllers = " or ".join(_controllers(scope, kind) for kind in _CONTROLLERS)
    through = f"{owned} * on({_OWNER}) group_left(kind, workload) {_one_per(_OWNER, controllers)}"
    alone = [
        set_label(
            copy_label(state(scope, "kube_pod_owner", owner), "workload", "pod"), "kind", kind
        )
        for kind, owner in (("StaticPod", 'owner_kind="Node"'), ("Pod", 'owner_kind=~"<none>|"'))
    ]
    return _one_per(POD, f" or on({POD}) ".join([through, _as_workload(owned), *alone]))


def state(scope: Scope, metric: str, *matchers: str, offset: str = "") -> str:
    """What kube-state-metrics last said. It must outlast the pod's last sample of use."""
    lasting = window(scope.cadence.step + 2 * scope.cadence.scrape + 10 * MINUTE)
    return f"last_over_time({scope.select(metric, *matchers)}{lasting}{offset})"


def existing(scope: Scope) -> str:
    """The workloads that can be without pods for long, by `kind` and `workload`."""
    listed = [
        set_label(
            copy_label(scope.any_of("last", [metric]), "workload", kind.lower()), "kind", kind
        )
        for kind, metric in _LISTINGS
    ]
    scalable = _as_workload(
        scope.any_of("last", ["kube_replicaset_owner"], f"owner_kind!~{_NOBODY}")
    )
    return f"group by({WORKLOAD})({' or '.join([*listed, scalable])})"


def _controllers(scope: Scope, kind: str) -> str:
    """Owners of pods that have an owner themselves, labelled as their pods name them."""
    metric, name = _CONTROLLERS[kind]
    workloads = _as_workload(state(scope, metric, f"owner_kind!~{_NOBODY}"))
    return copy_label(set_label(workloads, "owner_kind", kind), "owner_name", name)


def _as_workload(owned: str) -> str:
    return copy_label(copy_label(owned, "kind", "owner_kind"), "workload", "owner_name")


def _one_per(labels: str, workloads: str) -> str:
    """Just one workload each, as a join demands, even while something changes hands."""
    return f"topk by({labels})(1, max by({labels}, kind, workload)({workloads}))"
