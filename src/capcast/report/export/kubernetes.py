"""Containers' sizes as patches to their workloads' `resources`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

lazy import yaml

from capcast.core.errors import CapcastError
from capcast.core.units import BYTES, CORES, base_of
from capcast.planning.plan import Plan
from capcast.planning.results import SeriesPlan
from capcast.runtime.atomic import write_text

_LABELS = ("kind", "namespace", "workload", "container")
_TEMPLATE = ("spec", "template", "spec")
# Each kind's API version, and the way down to its pods' spec.
_KINDS = {
    "CronJob": ("batch/v1", ("spec", "jobTemplate", *_TEMPLATE)),
    "Job": ("batch/v1", _TEMPLATE),
    "Pod": ("v1", ("spec",)),
    "ReplicationController": ("v1", _TEMPLATE),
    **dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), ("apps/v1", _TEMPLATE)
    ),
}
_HEADER = "# Sizes from capcast, to merge into each workload's manifest. Nothing was applied.\n"

type Resources = dict[str, dict[str, str]]


def write_resources(plan: Plan, path: Path) -> None:
    """A document for each workload. A series that got no size is left out, so it stays as it is."""
    containers = [series for series in plan.series if set(_LABELS) <= series.labels.keys()]
    if len({series.labels.get("cluster") for series in containers}) > 1:
        raise CapcastError(f"{path}: the plan spans clusters; pick one with --match cluster=NAME")
    workloads: dict[tuple[str, ...], dict[str, Resources]] = defaultdict(dict)
    for series in containers:
        *workload, container = (series.labels[name] for name in _LABELS)
        for section, values in _resources(series).items():
            resources = workloads[tuple(workload)].setdefault(container, {})
            resources[section] = resources.get(section, {}) | values
    if not workloads:
        raise CapcastError(
            f"{path}: the plan sizes no container; read Prometheus with --preset kubernetes, "
            f"or give cpu_cores and memory the labels {', '.join(_LABELS)}"
        )
    patches = [_patch(*workload, containers=each) for workload, each in sorted(workloads.items())]
    write_text(_HEADER + yaml.safe_dump_all(patches), path)


def _resources(series: SeriesPlan) -> Resources:
    """Memory's limit is its request, so that the node always has what the container may take."""
    base, scale = base_of(series.size_unit)
    if series.size is not None and (series.metric, base) == ("cpu_cores", CORES):
        return {"requests": {"cpu": f"{series.size * scale * 1000:.0f}m"}}
    if series.size is not None and (series.metric, base) == ("memory", BYTES):
        memory = f"{series.size * scale / 2**20:.0f}Mi"
        return {"requests": {"memory": memory}, "limits": {"memory": memory}}
    return {}


def _patch(*workload: str, containers: dict[str, Resources]) -> dict[str, Any]:
    kind, namespace, name = workload
    api_version, way_down = _KINDS.get(kind, (None, _TEMPLATE))
    patch: dict[str, Any] = {
        "containers": [{"name": n, "resources": each} for n, each in sorted(containers.items())]
    }
    for key in reversed(way_down):
        patch = {key: patch}
    known = {"apiVersion": api_version} if api_version else {}
    return {**known, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **patch}
