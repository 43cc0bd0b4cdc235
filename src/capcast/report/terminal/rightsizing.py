"""The changes to containers' requests and limits, and what they free in each namespace."""

from collections.abc import Iterator
from itertools import groupby

from capcast.planning.rightsizing.evidence import UNITS
from capcast.planning.rightsizing.results import ContainerSize, NamespaceSaving, Rightsizing
from capcast.report.blocks import Listing, Row, listing
from capcast.report.export.kubernetes import spelt
from capcast.report.text import percent, quantity


def rightsizing_blocks(sizes: Rightsizing, most: int, hint: str) -> Iterator[Listing]:
    shares = sizes.waste
    totals = {m: sum(n.requested for n in sizes.namespaces if n.metric == m) or 1 for m in UNITS}
    changed = [size for size in sizes.containers if size.changes or (size.remark and size.patched)]
    changed.sort(key=lambda size: (not size.changes, -abs(size.growth) / totals[size.metric]))
    heading = Row("Containers", ("pods", "request", "new", "limit", "new"))
    yield listing(heading, changed, _container, most, hint)

    def weight(savings: list[NamespaceSaving]) -> float:
        return -sum(each.freed / totals[each.metric] for each in savings)

    by_name = groupby(sorted(sizes.namespaces, key=_name), _name)
    namespaces = sorted((list(savings) for _, savings in by_name), key=weight)
    heading = Row("By namespace", ("CPU freed", "added", "memory freed", "added"))
    table = listing(heading, namespaces, _namespace, most, hint)
    waste = " and ".join(f"{percent(share)} of {metric}" for metric, share in shares.items())
    footnote = "; ".join(filter(None, [table.footnote, waste and f"the patches free {waste}"]))
    yield Listing(heading, table.rows, footnote)


def _container(size: ContainerSize) -> Row:
    amounts = (size.request, size.new_request, size.limit, size.new_limit)
    cells = (spelt(size.metric, amount) if amount else "-" for amount in amounts)
    return Row(
        f"{size.host} {size.metric}",
        (f"{size.pods:,.2g}" if size.pods < 10 else f"{size.pods:,.0f}", *cells),
        size.remark,
    )


def _name(saving: NamespaceSaving) -> str:
    return f"{saving.namespace} ({saving.cluster})" if saving.cluster else saving.namespace


def _namespace(savings: list[NamespaceSaving]) -> Row:
    amounts = {each.metric: (each.freed, each.added) for each in savings}
    cells = [
        quantity(amount or None, unit)
        for metric, unit in UNITS.items()
        for amount in amounts.get(metric, (0, 0))
    ]
    return Row(_name(savings[0]), cells)
