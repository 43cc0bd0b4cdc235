"""The sizes that a plan gives its containers, and what they free in each namespace."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from capcast.planning.rightsizing.evidence import UNITS

_TEMPLATE = ("spec", "template", "spec")
PATCHABLE = {  # each kind's API version, and the way down to its pods' spec
    "CronJob": ("batch/v1", ("spec", "jobTemplate", *_TEMPLATE)),
    "DaemonSet": ("apps/v1", _TEMPLATE),
    "Deployment": ("apps/v1", _TEMPLATE),
    "Job": ("batch/v1", _TEMPLATE),
    "Pod": ("v1", ("spec",)),
    "ReplicaSet": ("apps/v1", _TEMPLATE),
    "ReplicationController": ("v1", _TEMPLATE),
    "Rollout": ("argoproj.io/v1alpha1", _TEMPLATE),
    "StatefulSet": ("apps/v1", _TEMPLATE),
}


@dataclass(frozen=True, kw_only=True)
class ContainerSize:
    """One resource of one container, in cores or bytes."""

    host: str
    metric: str
    cluster: str | None
    namespace: str
    kind: str
    workload: str
    container: str
    section: str  # of the pod's spec: containers or initContainers
    pods: float  # on average over the last week
    request: float | None
    limit: float | None
    new_request: float | None
    new_limit: float | None
    patched: bool
    remark: str

    @property
    def unit(self) -> str:
        return UNITS[self.metric]

    @property
    def changes(self) -> bool:
        return (self.new_request, self.new_limit) != (self.request, self.limit)

    @property
    def growth(self) -> float:
        """Of what all its pods request."""
        return ((self.new_request or 0) - (self.request or 0)) * self.pods


@dataclass(frozen=True)
class NamespaceSaving:
    """One resource, over all pods of the containers that can be patched."""

    cluster: str | None
    namespace: str
    metric: str
    requested: float
    freed: float
    added: float


@dataclass(frozen=True)
class Rightsizing:
    containers: tuple[ContainerSize, ...] = ()

    @cached_property
    def namespaces(self) -> tuple[NamespaceSaving, ...]:
        groups: dict[tuple[str | None, str, str], list[ContainerSize]] = defaultdict(list)
        for size in self.containers:
            if size.patched:
                groups[size.cluster, size.namespace, size.metric].append(size)
        return tuple(
            NamespaceSaving(
                *key,
                requested=sum((size.request or 0) * size.pods for size in sizes),
                freed=sum(max(-size.growth, 0) for size in sizes),
                added=sum(max(size.growth, 0) for size in sizes),
            )
            for key, sizes in groups.items()
        )

    @property
    def waste(self) -> dict[str, float]:
        """The share of each resource's requests that the patches give back."""
        shares = {}
        for metric in UNITS:
            savings = [each for each in self.namespaces if each.metric == metric]
            if requested := sum(each.requested for each in savings):
                shares[metric] = sum(each.freed for each in savings) / requested
        return shares

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.containers, infer_schema_length=None)
