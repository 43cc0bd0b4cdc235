"""Containers that a webhook adds. A patch for one would add a container without an image."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

type Container = tuple[str | None, ...]  # its cluster, namespace, kind, workload and name

_KNOWN = (
    *("istio-proxy", "istio-init", "istio-validation", "linkerd-proxy", "linkerd-init"),
    *("linkerd-network-validator", "consul-dataplane", "consul-connect-inject-init"),
    *("envoy-sidecar", "kuma-sidecar", "kuma-init", "daprd", "vault-agent", "vault-agent-init"),
    *("otc-container", "opentelemetry-auto-instrumentation*", "gke-gcsfuse-sidecar"),
    *("datadog-init*", "datadog-lib-*", "queue-proxy", "debugger-?????"),
)
_FEWEST_MAINS = 3


def injected_containers(
    memory: Mapping[Container, float], named: Sequence[str]
) -> dict[Container, str]:
    """The reason for each, given all containers' peaks. Names from the user end all guessing."""
    pods: dict[Container, dict[str, float]] = defaultdict(dict)
    for container, peak in memory.items():
        pods[container[:-1]][str(container[-1])] = peak
    suspects = set() if named else _beside_unrelated_containers(pods.values())
    reasons = {}
    for container in memory:
        name, is_alone = str(container[-1]), len(pods[container[:-1]]) == 1
        # A gateway's proxy is its only container, and is not injected.
        if _fits(name, named) or (not is_alone and _fits(name, _KNOWN)):
            reasons[container] = "it is injected, so set its resources where it is injected"
        elif name in suspects and not is_alone:
            reasons[container] = "it seems to be injected; if it is not, pass --injected none"
    return reasons


def _beside_unrelated_containers(pods: Iterable[dict[str, float]]) -> set[str]:
    """Names that run beside several different main containers, and are seldom the main one."""
    mains = defaultdict(list)
    for pod in pods:
        own = sorted((name for name in pod if not _fits(name, _KNOWN)), key=lambda n: (-pod[n], n))
        for name in own:
            mains[name].append(own[0])
    return {
        name
        for name, found in mains.items()
        if len({*found} - {name}) >= _FEWEST_MAINS and 2 * found.count(name) < len(found)
    }


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
