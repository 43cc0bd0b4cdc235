"""Single CPUs and partitions for the terminal."""

from rich.text import Text

from capcast.core.time.durations import format_duration
from capcast.core.wording import counted
from capcast.planning.cpus.imbalance import Cpu, CpuPlan, Processors
from capcast.planning.cpus.partitions import Partition, Split, cpuset_list
from capcast.report.blocks import Blocks, Listing, Paragraph, Part, Row, left_out
from capcast.report.terminal.layout import laid_out
from capcast.report.text import full_date, probability

_MOST_HOSTS, _MOST_CPUS = 20, 16
_HINT = "--out lists them all"


def render(plan: CpuPlan, width: int) -> Text:
    title = (
        f"{format_duration(plan.horizon.length)} from {full_date(plan.start)}. Demand is the 99th "
        f"percentile of use, at a risk of {100 * plan.risk:g}%."
    )
    hosts = sorted(plan.hosts, key=lambda host: (not host.at_risk, -host.imbalance))
    blocks: Blocks = [
        Paragraph(title, "bold"),
        *(_processors(host, plan.limit) for host in hosts[:_MOST_HOSTS]),
        Paragraph(left_out(len(hosts) - _MOST_HOSTS, _HINT, "hosts"), "dim"),
        *(_split(split, plan.risk) for split in plan.splits),
    ]
    return laid_out(blocks, width)


def _processors(host: Processors, limit: float) -> list[Part]:
    pressing = sorted(host.cpus, key=lambda cpu: (cpu.status == "ok", -cpu.mean))[:_MOST_CPUS]
    heading = Row(host.host, ("mean", "demand", f"over {limit:g}%", "early", "likely"))
    rows = [_cpu(cpu) for cpu in host.cpus if cpu in pressing]
    more = left_out(len(host.cpus) - _MOST_CPUS, _HINT)
    return [Listing(heading, rows, more), Paragraph(_verdict(host))]


def _cpu(cpu: Cpu) -> Row:
    demand = "-" if cpu.demand is None else f"{cpu.demand:.0f}%"
    dates = full_date(cpu.early), full_date(cpu.likely)
    cells = f"{cpu.mean:.0f}%", demand, probability(cpu.chance), *dates
    style = "yellow" if cpu.status == "at_risk" else ""
    return Row(f"cpu:{cpu.cpu}", cells, cpu.reason or "", style)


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


def _split(split: Split, risk: float) -> list[Part]:
    def row(part: Partition) -> Row:
        cells = f"{part.demand:.3g}", str(len(part.cpus)), probability(part.chance)
        style = "yellow" if part.chance > risk else ""
        return Row(part.workload, (*cells, part.cpuset or "-"), style=style)

    heading = Row(split.host, ("demand", "CPUs", "too few", "cpuset"))
    advice = (
        f"Partitions that keep the risk need {split.needed} CPUs, and there are "
        f"{len(split.cpus)}: let these workloads share them, or move one."
    )
    is_short = split.needed > len(split.cpus)
    return [Listing(heading, [*map(row, split.partitions)]), Paragraph(advice if is_short else "")]
