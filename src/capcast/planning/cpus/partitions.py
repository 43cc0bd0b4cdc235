"""A host's processors, split among its workloads as whole CPUs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.core.errors import CapcastError
from capcast.forecasting.levels import level_of, quantiles_at

PERCENTILE = 99
MAX_CPUS = 8192


@dataclass(frozen=True, kw_only=True)
class Partition:
    workload: str
    cpus: tuple[int, ...]
    demand: float  # cores that its 99th percentile stays under, with probability 1 - risk
    chance: float  # that its 99th percentile passes the partition

    @property
    def cpuset(self) -> str:
        return cpuset_list(self.cpus)


@dataclass(frozen=True, kw_only=True)
class Split:
    host: str
    cpus: tuple[int, ...]
    partitions: tuple[Partition, ...]  # without CPUs, if there are too few for one each
    needed: int  # CPUs that would give every workload its demand


def parse_cpuset(text: str) -> tuple[int, ...]:
    """`0-3,8` as (0, 1, 2, 3, 8)."""
    spans = [re.fullmatch(r"\s*(\d{1,5})(?:-(\d{1,5}))?\s*", part) for part in text.split(",")]
    ends = [(int(span[1]), int(span[2] or span[1])) for span in spans if span]
    if len(ends) < len(spans) or not all(first <= last < MAX_CPUS for first, last in ends):
        raise CapcastError(f"{text!r} is not a list of CPUs under {MAX_CPUS}; write 0-15 or 2-7,10")
    return tuple(sorted({cpu for first, last in ends for cpu in range(first, last + 1)}))


def cpuset_list(cpus: Sequence[int]) -> str:
    """(0, 1, 2, 3, 8) as `0-3,8`, which cpuset.cpus and `taskset -c` take."""
    runs = (
        [cpu for _, cpu in run] for _, run in groupby(enumerate(cpus), lambda at: at[1] - at[0])
    )
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def splits(
    workloads: Sequence[str],
    demands: Floats,
    hosts: Mapping[str, str],
    cpus: Mapping[str, Sequence[int]],
    risk: float,
) -> tuple[Split, ...]:
    """Split each host's `cpus` among its workloads, which need `demands[workload, LEVELS]`."""
    names, homes = np.array(workloads), np.array([hosts.get(name, "") for name in workloads])
    return tuple(
        _split(host, tuple(own), names[homes == host].tolist(), demands[homes == host], risk)
        for host, own in cpus.items()
        if host in homes
    )


def _split(
    host: str, cpus: tuple[int, ...], names: list[str], demands: Floats, risk: float
) -> Split:
    sizes = quantiles_at(demands, [1 - risk])[:, 0]
    counts = _dealt(len(cpus), demands, sizes, risk)
    ends, chances = counts.cumsum(), 1 - level_of(demands, counts.astype(float))
    partitions = tuple(
        Partition(workload=name, cpus=cpus[end - count : end], demand=size, chance=chance)
        for name, count, end, size, chance in zip(
            names, counts, ends, sizes.tolist(), chances.tolist(), strict=True
        )
    )
    return Split(
        host=host, cpus=cpus, partitions=partitions, needed=int(np.ceil(sizes).clip(1).sum())
    )


def _dealt(available: int, demands: Floats, sizes: Floats, risk: float) -> Ints:
    """One CPU each, then the next to whoever is likeliest to run short, or has least to spare."""
    counts = np.full(len(sizes), int(available >= len(sizes)))
    for _ in range(available - len(sizes)):
        chances = np.maximum(1 - level_of(demands, counts), risk).round(3)
        counts[np.lexsort((-sizes / counts, -chances, sizes <= counts))[0]] += 1
    return counts
