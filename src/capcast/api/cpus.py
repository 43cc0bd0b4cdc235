"""`capcast.cpus`."""

from collections.abc import Mapping

from capcast.api.placing_tables import read_current, read_hosts, read_workloads
from capcast.api.reading import Source, read
from capcast.core.clock import shared_zone, to_datetime
from capcast.core.durations import Duration
from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.units import CORES
from capcast.forecasting.classical import model_named
from capcast.forecasting.fitting import calibrated
from capcast.forecasting.forecast import Model
from capcast.placement.metrics import CPU_CORES, horizon_for, placeable_metrics
from capcast.placement.rules import host_numbers
from capcast.placement.workloads import Workloads
from capcast.planning.cpus.imbalance import CpuPlan, per_cpu, processors
from capcast.planning.cpus.partitions import MAX_CPUS, PERCENTILE, Split, parse_cpuset, splits
from capcast.planning.settings import share

_ONE_HOST = "host"


def cpus(
    source: Source,
    *,
    horizon: Duration = "30d",
    risk: float | str = 0.05,
    limit: float | str = 0.9,
    split: str | None = None,
    hosts: Source | None = None,
    current: Source | Mapping[str, str] | None = None,
    workloads: Source | None = None,
    model: str | Model = "default",
) -> CpuPlan:
    """Show imbalance and coming saturation in the series `cpu:0`, `cpu:1`, ..., or partition CPUs.

    `split` is a list of CPUs, such as "0-15", to share among all the history's workloads. With
    `hosts` and `current`, each host's CPUs are split among its own workloads.
    """
    accepted, busy = share(risk, "a risk") or 0, share(limit, "a limit") or 0
    if not 0 < accepted <= 0.5:
        raise CapcastError(f"--risk is above 0 and at most 0.5, such as 0.05, not {risk}")
    if not 0 < busy <= 1:
        raise CapcastError(f"--limit is a share up to 100%, such as 0.9 or 90%, not {limit}")
    if (hosts is None) != (current is None):
        raise CapcastError("to split each host's CPUs, give both --hosts and --current")
    chosen, history = model_named(model), read(source)
    singles, splitting = per_cpu(history), split is not None or hosts is not None
    if not splitting and (workloads is not None or not len(singles)):
        raise CapcastError(
            "--workloads is for partitions; add --split"
            if len(singles)
            else "no series is named cpu:0, cpu:1, ...; record single CPUs, as with "
            "`sar -P ALL`, or partition a host with --split 0-15"
        )
    ahead = horizon_for(history, [CPU_CORES, *singles.series["metric"].unique()], horizon)

    parts: tuple[Split, ...] = ()
    notes: tuple[str, ...] = ()
    if splitting:
        if CPU_CORES not in placeable_metrics(history):
            raise CapcastError(
                f"partitions need each workload's {CPU_CORES} or cpu; none has either"
            )
        metrics = {CPU_CORES: CORES}
        declared = {} if workloads is None else read_workloads(workloads, history, metrics)[0]
        homes = None if current is None else read_current(current)
        learnt = calibrated(chosen, history, ahead)
        users = Workloads.of(history, ahead, learnt, metrics, declared, homes or ())
        homes = dict.fromkeys(users.names, _ONE_HOST) if homes is None else homes
        usable = _cpus_of(hosts, history, homes, split)
        parts = splits(users.names, users.demand(PERCENTILE)[:, 0], homes, usable, accepted)
        notes = (
            *users.notes,
            *(f"{name} is left out: {why}." for name, why in users.unknown.items()),
        )
    return CpuPlan(
        start=to_datetime(ahead.start, shared_zone(history.series["zone"])),
        horizon=ahead,
        risk=accepted,
        limit=100 * busy,
        hosts=processors(singles, ahead, chosen, risk=accepted, limit=100 * busy),
        splits=parts,
        notes=notes,
    )


def _cpus_of(
    source: Source | None, history: History, homes: Mapping[str, str], split: str | None
) -> dict[str, list[int]]:
    """Each host's CPUs, numbered from 0, as far as `split` lists them."""
    usable = range(MAX_CPUS) if split is None else parse_cpuset(str(split))
    if source is None:
        return {_ONE_HOST: list(usable)}
    hosts, _ = read_hosts(source, history)
    if CPU_CORES not in hosts.metrics:
        raise CapcastError(f"the hosts need a {CPU_CORES} column, to say how many CPUs each has")
    counts = hosts.capacity[:, list(hosts.metrics).index(CPU_CORES)]
    occupied = sorted({*host_numbers(list(homes.values()), hosts.names)})
    return {hosts.names[h]: [cpu for cpu in usable if cpu + 1 <= counts[h]] for h in occupied}
