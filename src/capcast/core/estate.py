"""Hosts and workloads as users list them, and the metrics that add up on a host."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from capcast.core.arrays import Floats
from capcast.core.history import History
from capcast.core.resources import IS_CPU_SHARE, IS_PERCENT
from capcast.core.units import CORES

CPU_CORES = "cpu_cores"


@dataclass(frozen=True, eq=False)
class Hosts:
    names: tuple[str, ...]
    metrics: Mapping[str, str | None]  # the unit of each
    capacity: Floats  # [host, metric]
    target: Floats  # [host, metric]: the share of capacity above which a host is overloaded
    cost: Floats | None = None  # None counts hosts


@dataclass(frozen=True, kw_only=True)
class Declared:
    """What the history cannot say about a workload."""

    like: str | None = None
    times: float = 1
    sizes: Mapping[str, float] = field(default_factory=dict)
    pin: str | None = None
    apart: tuple[str, ...] = ()
    together: tuple[str, ...] = ()


def placeable_metrics(history: History) -> list[str]:
    """The history's metrics, and those that its percentages can be turned into."""
    metrics = history.series["metric"].unique().sort().to_list()
    return metrics + [CPU_CORES] * bool(cpu_shares(history) and CPU_CORES not in metrics)


def unit_of(history: History, metric: str) -> str | None:
    """The unit that most of a metric's series have, of those that are not percentages."""
    units = history.series.filter(~IS_PERCENT, metric=metric)["unit"].drop_nulls()
    if len(units):
        return units.mode().sort()[0]
    return CORES if metric == CPU_CORES else None


def is_percent(history: History, metric: str) -> bool:
    return history.series.filter(~IS_PERCENT, metric=metric).is_empty()


def cpu_shares(history: History) -> list[str]:
    """Metrics such as `cpu` or `CPU usage %`, which a number of cores turns into an amount."""
    shares = history.series.filter(IS_CPU_SHARE)
    return shares["metric"].unique().sort().to_list()
