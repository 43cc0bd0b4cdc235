"""Hosts and workloads as users list them, and the metrics that add up on a host."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from capcast.core.arrays import Floats
from capcast.core.errors import unknown_name
from capcast.core.history import SeriesIndex
from capcast.core.resources import IS_CPU_SHARE, IS_PERCENT
from capcast.core.units import CORES

CPU_CORES = "cpu_cores"
VCPUS = "vcpus"  # the label that gives a workload's CPUs where its use is not measured in cores
NODE_POOL = "node_pool"  # the label of a Kubernetes node
SPELLINGS = {CPU_CORES: ("cores", "cpus", "vcpus", "vcpu"), "memory": ("ram", "mem")}


@dataclass(frozen=True, eq=False)
class Hosts:
    names: tuple[str, ...]
    metrics: Mapping[str, str | None]  # the unit of each
    capacity: Floats  # [host, metric]
    target: Floats  # [host, metric]: the share of capacity above which a host is overloaded
    cost: Floats | None = None  # None counts hosts
    clusters: tuple[str, ...] | None = None
    cores: Floats | None = None  # where use is not measured in cores, and so they are no metric

    @property
    def sizes(self) -> dict[str, Floats]:
        """[host] for each metric, and then the cores."""
        sizes = dict(zip(self.metrics, self.capacity.T, strict=True))
        return sizes if self.cores is None else sizes | {CPU_CORES: self.cores}

    @property
    def units(self) -> dict[str, str | None]:
        return {name: self.metrics.get(name, CORES) for name in self.sizes}


@dataclass(frozen=True, kw_only=True)
class Declared:
    """What the history cannot say about a workload."""

    like: str | None = None
    times: float = 1
    sizes: Mapping[str, float] = field(default_factory=dict)
    pin: str | None = None
    apart: tuple[str, ...] = ()
    together: tuple[str, ...] = ()


def column_for(word: str, columns: Collection[str]) -> str:
    """The hosts' column that a typed word means. `cpu` is their cores, or else their `cpu_mhz`."""
    folded = {name.casefold(): name for name in columns}
    meant = next((name for name, more in SPELLINGS.items() if word.casefold() in (name, *more)), "")
    spellings = [word.casefold(), meant, *SPELLINGS.get(meant, ())]
    if spellings[0] == "cpu":
        spellings.append(CPU_CORES)
    for pattern in ("{}", "{}[_ ].*"):
        for spelling in filter(None, spellings):
            if found := [n for n in folded if re.fullmatch(pattern.format(re.escape(spelling)), n)]:
                return folded[found[0]]
    raise unknown_name("size of the hosts", word, columns)


def placeable_metrics(history: SeriesIndex) -> list[str]:
    """The history's metrics, and those that its percentages can be turned into."""
    metrics = history.series["metric"].unique().sort().to_list()
    return metrics + [CPU_CORES] * bool(cpu_shares(history) and CPU_CORES not in metrics)


def unit_of(history: SeriesIndex, metric: str) -> str | None:
    """The unit that most of a metric's series have, of those that are not percentages."""
    units = history.series.filter(~IS_PERCENT, metric=metric)["unit"].drop_nulls()
    if len(units):
        return units.mode().sort()[0]
    return CORES if metric == CPU_CORES else None


def is_percent(history: SeriesIndex, metric: str) -> bool:
    return history.series.filter(~IS_PERCENT, metric=metric).is_empty()


def cpu_shares(history: SeriesIndex) -> list[str]:
    """Metrics such as `cpu` or `CPU usage %`, which a number of cores turns into an amount."""
    shares = history.series.filter(IS_CPU_SHARE)
    return shares["metric"].unique().sort().to_list()
