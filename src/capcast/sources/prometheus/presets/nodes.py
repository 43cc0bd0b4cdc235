"""What each Kubernetes node offers, what its pods request, and which pool it is in."""

from dataclasses import replace

import numpy as np

from capcast.core.units import BYTES, CORES
from capcast.sources.prometheus.discovery import Exporter, Scope
from capcast.sources.prometheus.matrix import Labels, TimeSeries
from capcast.sources.prometheus.naming import NamedSeries, only
from capcast.sources.prometheus.presets.owners import POD, state

_ALLOCATABLE = "kube_node_status_allocatable"
_RESOURCES = 'resource=~"cpu|memory"'
_UNITS = {"cpu": CORES, "memory": BYTES}
_TYPE_LABEL = "label_node_kubernetes_io_instance_type"
_POOL_LABELS = (
    "label_cloud_google_com_gke_nodepool",
    "label_eks_amazonaws_com_nodegroup",
    "label_karpenter_sh_nodepool",
    "label_kubernetes_azure_com_agentpool",
    "label_agentpool",
    "label_alpha_eksctl_io_nodegroup_name",
    "label_kops_k8s_io_instancegroup",
    "label_doks_digitalocean_com_node_pool",
    "label_node_pool",
    "label_nodepool",
    "label_pool",
    _TYPE_LABEL,
)


def _read(scope: Scope) -> list[NamedSeries]:
    by_node = "by(cluster, node, resource)"
    allocatable = f"max {by_node}({_now(scope, _ALLOCATABLE, _RESOURCES)})"
    requests = _requests(scope)
    on_every_node = _now(scope.all_targets, "kube_pod_owner", 'owner_kind=~"DaemonSet|Node"')
    ordinary, daemons = (
        scope.fetch(
            "nodes' requests", f"sum {by_node}({requests} {side} on({POD}) {on_every_node})"
        )
        for side in ("unless", "and")
    )
    pools, named = _pools(scope), []
    for identity, offered in scope.fetch("nodes", allocatable).items():
        host, resource = offered.labels["node"], offered.labels["resource"]
        cluster = only(offered.labels, "cluster")
        pool = pools.get(_node(offered), {"node_pool": "default"})
        offered = replace(offered, labels={**cluster, "kind": "Node", **pool})
        taken, overhead = (_or_zero(each.get(identity), offered) for each in (ordinary, daemons))
        measures = {
            "requests": (taken, offered.values[-1] - overhead.values[-1]),
            "daemonsets": (overhead, None),
            "allocatable": (offered, None),
        }
        named += [
            NamedSeries(
                host,
                f"{resource}_{name}",
                series,
                _UNITS[resource],
                capacity,
                planned=False,
                identity=frozenset(cluster.items()),
            )
            for name, (series, capacity) in measures.items()
        ]
    return named


def _requests(scope: Scope) -> str:
    """Of the containers and native sidecars of pods that have not ended."""
    pods = scope.all_targets  # most of a pod's series do not name its node
    containers = _now(scope, "kube_pod_container_resource_requests", _RESOURCES)
    inits = _now(scope, "kube_pod_init_container_resource_requests", _RESOURCES)
    sidecars = _now(pods, "kube_pod_init_container_info", 'restart_policy="Always"')
    ended = _now(pods, "kube_pod_status_phase", 'phase=~"Succeeded|Failed"')
    stated = f"{containers} or {inits} and on({POD}, container) {sidecars}"
    return f"(max by({POD}, container, node, resource)({stated}) unless on({POD}) {ended} == 1)"


def _pools(scope: Scope) -> dict[tuple[str, ...], Labels]:
    """Each node's latest labels. kube-state-metrics exports only those that it is told to."""
    labels = state(scope, "kube_node_labels")
    found = scope.fetch("node pools", f"max by(cluster, node, {', '.join(_POOL_LABELS)})({labels})")
    pools: dict[tuple[str, ...], Labels] = {}
    for series in sorted(found.values(), key=lambda one: one.times[-1]):
        pool = {"node_pool": next(iter(only(series.labels, *_POOL_LABELS).values()), "default")}
        if _TYPE_LABEL in series.labels:
            pool["instance_type"] = series.labels[_TYPE_LABEL]
        pools[_node(series)] = pool
    return pools


def _now(scope: Scope, metric: str, matcher: str) -> str:
    return f"last_over_time({scope.cadence.recent(scope.select(metric, matcher))})"


def _node(series: TimeSeries) -> tuple[str, ...]:
    return tuple(only(series.labels, "cluster", "node").values())


def _or_zero(sums: TimeSeries | None, node: TimeSeries) -> TimeSeries:
    """A sum over no pods is missing from the server's answer."""
    if sums is None:
        return replace(node, values=np.zeros_like(node.values))
    return replace(node, values=np.where(np.isin(node.times, sums.times), sums.at(node.times), 0))


NODES = Exporter(
    name="kube-state-metrics",
    target="node",
    indicators=[(_ALLOCATABLE, _RESOURCES)],
    read=_read,
    batch=200,  # every query reads the phases of all the cluster's pods
    spoilt_by=("namespace", "pod", "container"),
)
