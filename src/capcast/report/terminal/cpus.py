"""Single CPUs and partitions for the terminal."""

from collections.abc import Iterator

from rich.text import Text

from capcast.core.durations import format_duration
from capcast.core.wording import counted
from capcast.planning.cpus.imbalance import Cpu, CpuPlan, Processors
from capcast.planning.cpus.partitions import Split, cpuset_list
from capcast.report.terminal.columns import Row, joined, paragraph, section
from capcast.report.text import full_date, probability

_MOST_HOSTS, _MOST_CPUS = 20, 16


def render(plan: CpuPlan, width: int) -> Text:
    title = (
        f"{format_duration(plan.horizon.length)} from {full_date(plan.start)}. Demand is the 99th "
        f"percentile of use, at a risk of {100 * plan.risk:g}%."
    )
    hosts = sorted(plan.hosts, key=lambda host: (not host.at_risk, -host.imbalance))
    more = f"and {len(hosts) - _MOST_HOSTS:,} more hosts; --out lists them all"
    blocks = [
        paragraph(title, width, style="bold"),
        *(_processors(host, plan.limit, width) for host in hosts[:_MOST_HOSTS]),
        paragraph(more * (len(hosts) > _MOST_HOSTS), width, style="dim"),
        *(_split(split, plan.risk, width) for split in plan.splits),
    ]
    return joined(blocks)


def _processors(host: Processors, limit: float, width: int) -> Iterator[Text]:
    pressing = sorted(host.cpus, key=lambda cpu: (cpu.status == "ok", -cpu.mean))[:_MOST_CPUS]
    heading = Row(host.host, ("mean", "demand", f"over {limit:g}%", "early", "likely"))
    yield from section(heading, [_cpu(cpu) for cpu in host.cpus if cpu in pressing], width)
    if len(host.cpus) > _MOST_CPUS:
        yield Text(f"and {len(host.cpus) - _MOST_CPUS:,} more; --out lists them all", "dim")
    yield from paragraph(_verdict(host), width)


def _cpu(cpu: Cpu) -> Row:
    cells = (
        f"{cpu.mean:.0f}%",
        "-" if cpu.demand is None else f"{cpu.demand:.0f}%",
        probability(cpu.chance),
        *(full_date(day) if day else "-" for day in (cpu.early, cpu.likely)),
    )
    return Row(f"cpu:{cpu.cpu}", cells, cpu.reason or "", "yellow" * (cpu.status == "at_risk"))


def _verdict(host: Processors) -> str:
    line = f"The busiest CPU carries {host.imbalance:.1f} times the average."
    if host.needed is None:
        return line
    line += f" Shared evenly, the load needs {counted(host.needed, 'CPU')} of {len(host.cpus)}"
    if host.needed > len(host.cpus):
        return line + f": add {host.needed - len(host.cpus)}."
    if host.at_risk:
        return line + f": move work off CPU {cpuset_list([cpu.cpu for cpu in host.at_risk])}."
    return line + "."


def _split(split: Split, risk: float, width: int) -> Iterator[Text]:
    rows = [
        Row(
            part.workload,
            (
                f"{part.demand:.3g}",
                str(len(part.cpus)),
                probability(part.chance),
                part.cpuset or "-",
            ),
            style="yellow" * (part.chance > risk),
        )
        for part in split.partitions
    ]
    yield from section(Row(split.host, ("demand", "CPUs", "too few", "cpuset")), rows, width)
    if split.needed > len(split.cpus):
        yield from paragraph(
            f"Partitions that keep the risk need {split.needed} CPUs, and there are "
            f"{len(split.cpus)}: let these workloads share them, or move one.",
            width,
        )
