"""`capcast.cpus`."""

from collections.abc import Mapping

from capcast.api.reading import read_fleet
from capcast.api.verbs import verb
from capcast.core.errors import CapcastError
from capcast.core.estate import CPU_CORES, placeable_metrics
from capcast.core.history import History
from capcast.core.time.clock import shared_zone, to_datetime
from capcast.core.units import CORES
from capcast.forecasting.classical import model_named
from capcast.placement.rules import host_numbers
from capcast.placement.workloads import Workloads
from capcast.planning.clusters.metrics import horizon_for
from capcast.planning.cpus.imbalance import CpuPlan, per_cpu, processors
from capcast.planning.cpus.partitions import MAX_CPUS, PERCENTILE, Split, parse_cpuset, splits
from capcast.settings.place import CpusSpec
from capcast.settings.values import Source
from capcast.sources.inputs.estate import read_current, read_hosts, read_workloads

_ONE_HOST = "host"


@verb(CpusSpec, "source")
def cpus(spec: CpusSpec) -> CpuPlan:
    """Show imbalance and coming saturation in the series `cpu:0`, `cpu:1`, ..., or partition CPUs.

    `split` is a list of CPUs, such as "0-15", to share among all the history's workloads. With
    `hosts` and `current`, each host's CPUs are split among its own workloads.
    """
    return plan_cpus(read_fleet(spec).whole(), spec)


def plan_cpus(history: History, spec: CpusSpec) -> CpuPlan:
    chosen, split, hosts, workloads = (
        model_named(spec.model),
        spec.split,
        spec.hosts,
        spec.workloads,
    )
    singles, splitting = per_cpu(history), split is not None or hosts is not None
    if not splitting and (workloads is not None or not len(singles)):
        raise CapcastError(
            "--workloads is for partitions; add --split"
            if len(singles)
            else "no series is named cpu:0, cpu:1, ...; record single CPUs, as with "
            "`sar -P ALL`, or partition a host with --split 0-15"
        )
    ahead = horizon_for(history, [CPU_CORES, *singles.series["metric"].unique()], spec.horizon)

    parts: tuple[Split, ...] = ()
    notes: tuple[str, ...] = ()
    if splitting:
        if CPU_CORES not in placeable_metrics(history):
            raise CapcastError(
                f"partitions need each workload's {CPU_CORES} or cpu; none has either"
            )
        metrics = {CPU_CORES: CORES}
        declared = {} if workloads is None else read_workloads(workloads, history, metrics)[0]
        homes = None if spec.current is None else read_current(spec.current)
        users = Workloads.of(history, ahead, chosen, metrics, declared, homes or ())
        homes = dict.fromkeys(users.names, _ONE_HOST) if homes is None else homes
        usable = _cpus_of(hosts, history, homes, split)
        parts = splits(users.names, users.demand(PERCENTILE)[:, 0], homes, usable, spec.risk)
        notes = (
            *users.notes,
            *(f"{name} is left out: {why}." for name, why in users.unknown.items()),
        )
    return CpuPlan(
        start=to_datetime(ahead.start, shared_zone(history.series["zone"])),
        horizon=ahead,
        risk=spec.risk,
        limit=100 * spec.limit,
        hosts=processors(singles, ahead, chosen, risk=spec.risk, limit=100 * spec.limit),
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
