"""The hosts that clusters need, in words and tables."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from capcast.core.units import format_quantity
from capcast.core.wording import counted
from capcast.planning.clusters.results import ClusterMonth, ClusterPlan
from capcast.report.blocks import Listing, Paragraph, Part, Row, listing
from capcast.report.text import full_date
from capcast.report.words import resource_name, run_out

BESIDE_PLACE = (
    "capcast plan --hosts counts hosts for the workloads' sum, as if they were moved when load "
    "shifts. capcast place keeps each workload on one host, so the two counts can differ."
)
_MOST_BY_MONTH, _MOST_ROWS = 4, 40


def blocks(clusters: Sequence[ClusterPlan], every: bool, hint: str) -> Iterator[list[Part]]:
    """Month by month for a few clusters, and a row each for many."""
    if every or len(clusters) <= _MOST_BY_MONTH:
        yield from map(_by_month, clusters)
    else:
        heading = Row("Cluster's fullest month", ("has", "likely", "needs", "bound by"))
        yield [listing(heading, clusters, _row, _MOST_ROWS, hint)]


def scenario_blocks(
    baseline: Sequence[ClusterPlan], clusters: Sequence[ClusterPlan], every: bool, hint: str
) -> list[list[Part]]:
    """Of the clusters whose answers differ from the baseline's."""
    usual = {cluster.name: (cluster.months, cluster.run_out) for cluster in baseline}
    changed = [each for each in clusters if (each.months, each.run_out) != usual[each.name]]
    if clusters and not changed:
        return [[Paragraph("Every cluster needs the same hosts as without it.")]]
    return [*blocks(changed, every, hint)]


def verdict(cluster: ClusterPlan) -> str:
    hosts, add = counted(cluster.hosts, "host"), f"add {cluster.to_add:,}"
    if not cluster.months:
        return f"Cannot tell: {cluster.reason}."
    if not cluster.run_out.early:
        line = f"Its hosts last through {cluster.months[-1].start:%b %Y}."
    elif cluster.status == "over":
        line = f"It has outgrown its {hosts}; {add}."
    else:
        line = f"Its hosts {run_out(cluster, full_date)}; {add}."
    rooms = (
        f" {f'{count:,}' if count else 'No'} more like {like} would fit."
        for like, count in cluster.room.items()
    )
    return line + "".join(rooms) + (f" After that, {cluster.reason}." if cluster.reason else "")


def _by_month(cluster: ClusterPlan) -> list[Part]:
    sizes = (format_quantity(size, cluster.units[name]) for name, size in cluster.host_size.items())
    spare = f", {cluster.spare:,} kept spare" if cluster.spare else ""
    title = (
        f"Cluster {cluster.name}: {counted(cluster.workloads, 'workload')} on "
        f"{counted(cluster.hosts, 'host')} ({', '.join(sizes)}){spare}"
    )
    heading = Row("Hosts by month", ("has", "likely", "needs", "bound by"))
    rows = [_months([*same]) for _, same in groupby(cluster.months, _cells)]
    return [Paragraph(title, "bold"), Listing(heading, rows), Paragraph(verdict(cluster))]


def _months(same: Sequence[ClusterMonth]) -> Row:
    first, last = same[0], same[-1]
    name = f"{first.start:%b %Y}" + (f" to {last.start:%b %Y}" if same[1:] else "")
    if first.start.day > 1 and not same[1:]:  # a few days may need far fewer than a month
        name = f"The rest of {name}"
    return Row(name, _cells(first), style="yellow" if first.needed > first.available else "")


def _row(cluster: ClusterPlan) -> Row:
    if not cluster.months:
        return Row(cluster.name, remark=verdict(cluster))
    fullest = max(cluster.months, key=lambda month: month.needed - month.available)
    return Row(cluster.name, _cells(fullest), verdict(cluster), "yellow" if cluster.to_add else "")


def _cells(month: ClusterMonth) -> tuple[str, ...]:
    return (
        f"{month.available:,}",
        f"{month.likely:,}",
        f"{month.needed:,}",
        resource_name(month.binding),
    )
