"""Containers' sizes as strategic merge patches to their workloads."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from capcast.core.errors import CapcastError
from capcast.planning.rightsizing.evidence import LABELS
from capcast.planning.rightsizing.results import PATCHABLE, ContainerSize, Rightsizing
from capcast.report.text import printable
from capcast.runtime.atomic import write_text

_HEADER = "# Sizes from capcast, to merge into each workload's manifest. Nothing was applied.\n"
_RESOURCES = {"cpu_cores": "cpu", "memory": "memory"}
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,239}")
# kustomize knows no custom resource, and would replace its whole list without this comment.
_MERGE_BY_NAME = (
    '# {"type":"array","x-kubernetes-patch-merge-key":"name","x-kubernetes-patch-strategy":"merge"}'
)


class _Workload(NamedTuple):
    namespace: str
    kind: str
    name: str


def write_resources(sizes: Rightsizing, path: Path) -> None:
    """All patches as the documents of one file."""
    write_text(_HEADER + "---\n".join(_patches(sizes, path).values()), path)


def write_patches(sizes: Rightsizing, folder: Path) -> int:
    """A file for each workload, in a kustomize component for each namespace. Says how many.

    The patches of earlier runs stay, because without one a workload would lose its sizes.
    """
    files = {}
    for workload, patch in _patches(sizes, folder).items():
        if not (_NAME.fullmatch(workload.namespace) and _NAME.fullmatch(workload.name)):
            raise CapcastError(f"{workload.namespace}/{workload.name}: is not a Kubernetes name")
        files[folder / workload.namespace / f"{workload.kind.lower()}-{workload.name}.yaml"] = patch
    components = {file.with_name("kustomization.yaml") for file in files}
    for file in (*files, *components):
        if file.exists() and not _is_ours(file):
            raise CapcastError(f"{file}: was not written by capcast; name a folder of its own")
    try:
        for file, patch in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_text(_HEADER + patch, file)
    except OSError as error:
        raise CapcastError(f"{folder}: cannot be written: {error.strerror}") from None
    for file in components:
        write_text(_HEADER + "".join(f"{line}\n" for line in _component(file.parent)), file)
    return len(files)


def _patches(sizes: Rightsizing, path: Path) -> dict[_Workload, str]:
    if len({size.cluster for size in sizes.containers}) > 1:
        raise CapcastError(
            f"{path}: the plan spans clusters; pick one with --match cluster=NAME or --host"
        )
    workloads: dict[_Workload, list[ContainerSize]] = defaultdict(list)
    for size in sizes.containers:
        if size.patched and size.new_request:
            workloads[_Workload(size.namespace, size.kind, size.workload)].append(size)
    if not workloads:
        raise CapcastError(
            f"{path}: the plan sizes no container; read Prometheus with --preset kubernetes, "
            f"or give cpu_cores and memory the labels {', '.join(LABELS)}"
        )
    return {
        workload: "".join(f"{line}\n" for line in _patch(workload, its_sizes))
        for workload, its_sizes in sorted(workloads.items())
    }


def _patch(workload: _Workload, sizes: list[ContainerSize]) -> Iterator[str]:
    """Every name is quoted, since YAML readers differ on whether `y` or `1e3` is text."""
    api_version, way_down = PATCHABLE[workload.kind]
    yield f"apiVersion: {api_version}"
    yield f"kind: {workload.kind}"
    yield "metadata:"
    yield f"  name: {json.dumps(workload.name)}"
    yield f"  namespace: {json.dumps(workload.namespace)}"
    yield from (f"{'  ' * depth}{key}:" for depth, key in enumerate(way_down))
    indent = "  " * len(way_down)
    for section in sorted({size.section for size in sizes}):
        yield f"{indent}{section}: {_MERGE_BY_NAME if workload.kind == 'Rollout' else ''}".rstrip()
        for name in sorted({size.container for size in sizes if size.section == section}):
            its_sizes = [size for size in sizes if size.container == name]
            yield from (indent + line for line in _container(name, its_sizes))


def _container(name: str, sizes: list[ContainerSize]) -> Iterator[str]:
    yield f"- name: {json.dumps(name)}"
    for size in sizes:
        if size.remark:  # without its figures, which would make the file new every day
            gist = re.sub(r"(OOM-killed|throttled) .*? at |uses .*? on a", _gist, size.remark)
            yield f"  # {_RESOURCES[size.metric]}: {printable(gist)}"
    yield "  resources:"
    for section, field in (("limits", "new_limit"), ("requests", "new_request")):
        if stated := [size for size in sizes if getattr(size, field)]:
            yield f"    {section}:"
            for size in stated:
                yield f"      {_RESOURCES[size.metric]}: {spelt(size.metric, getattr(size, field))}"


def _gist(match: re.Match[str]) -> str:
    return f"{match[1]} at " if match[1] else "has outgrown a"


def spelt(metric: str, amount: float) -> str:
    """As a manifest has it, and exactly."""
    if metric == "cpu_cores":
        return f"{amount * 1000:.0f}m"
    for suffix, size in (("Mi", 2**20), ("M", 10**6), ("Ki", 2**10)):
        if amount % size == 0:
            return f"{amount // size:.0f}{suffix}"
    return f"{amount:.0f}"


def _component(folder: Path) -> Iterator[str]:
    """With a target, a patch needs no namespace in the manifest and may find no workload."""
    yield "apiVersion: kustomize.config.k8s.io/v1alpha1"
    yield "kind: Component"
    yield "patches:"
    for kind in PATCHABLE:
        for file in filter(_is_ours, sorted(folder.glob(f"{kind.lower()}-*.yaml"))):
            pattern = file.stem.partition("-")[2].replace(".", "[.]")
            yield f"- path: {file.name}"
            yield f"  target: {{kind: {kind}, name: {json.dumps(pattern)}}}"


def _is_ours(file: Path) -> bool:
    return file.is_file() and file.read_bytes().startswith(_HEADER.rstrip().encode())
