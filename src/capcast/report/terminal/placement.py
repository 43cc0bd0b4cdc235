"""A placement for the terminal."""

from datetime import datetime
from functools import partial

from rich.text import Text

from capcast.core.time.durations import format_duration
from capcast.core.units import format_quantity
from capcast.core.wording import and_more, counted, some_of
from capcast.placement.result import HostLoad, Migration, Move, Placement, Survival, Unplaced
from capcast.report.blocks import Blocks, Listing, Paragraph, Row, listing
from capcast.report.terminal.clusters import BESIDE_PLACE
from capcast.report.terminal.layout import laid_out
from capcast.report.text import clauses, full_date, money, percent
from capcast.report.words import resource_name

_MOST_ROWS, _MOST_NAMES = 40, 12
_HINT = "--out lists them all"


def render(placement: Placement, width: int) -> Text:
    hosts = sorted(placement.hosts, key=lambda host: host.risk <= placement.risk)
    names = map(resource_name, placement.units)
    loads, survival = Row("Host", (*names, "overloaded", "peak")), placement.survival
    unplaced = partial(_unplaced, placement)
    blocks: Blocks = [
        Paragraph(_title(placement), "bold"),
        Listing(Row("Moves, in order", ("from", "to", "by")), _move_rows(placement)),
        listing(loads, hosts, partial(_host, placement), _MOST_ROWS, _HINT),
        Paragraph(survival_words(survival) if survival else ""),
        listing(Row("No place for"), placement.unplaced, unplaced, _MOST_ROWS, _HINT),
        Paragraph("" if placement.migration else BESIDE_PLACE, "dim"),
        Paragraph(summary(placement), "bold"),
    ]
    return laid_out(blocks, width)


def summary(placement: Placement) -> str:
    standby = len(placement.survival.standby) if placement.survival else 0
    line = counted(len(placement.assignment), "workload")
    line += f" on {counted(len(placement.hosts), 'host')}"
    line += f" and {standby:,} on standby" if standby else ""
    line += f", at a cost of {money(placement.cost)}." if placement.priced else "."
    if (bound := placement.lower_bound) is not None and placement.hosts:
        word = "cheaper" if placement.priced else "with fewer"
        least = f"cost under {money(bound)}" if placement.priced else f"use under {bound:,.0f}"
        line += f" No placement can {least}." if bound < placement.cost else f" None {word} exists."
    if placement.migration:
        line += f" {_migration(placement.migration, bool(placement.at_risk))}"
    if placement.at_risk:
        line += f" Still at risk: {some_of([host.host for host in placement.at_risk])}."
    if placement.survival and placement.survival.stranded:
        line += " Not every loss of a host can be survived."
    if placement.unplaced:
        line += f" No place for {some_of([each.workload for each in placement.unplaced])}."
    return line


def _title(placement: Placement) -> str:
    return (
        f"{format_duration(placement.horizon.length)} from {full_date(placement.start)}, with each "
        f"host overloaded at most {percent(placement.risk, 3)} of the time. "
        "The use shown is exceeded for just that long."
    )


def _host(placement: Placement, host: HostLoad) -> Row:
    cells = []
    for name, unit in placement.units.items():
        used, limit = format_quantity(host.demand[name], unit), host.limits.get(name)
        if limit is not None:
            _, space, suffix = (whole := format_quantity(limit, unit)).partition(" ")
            used = f"{used.removesuffix(space + suffix)} of {whole}"
        cells.append(used)
    names = and_more(host.workloads, _MOST_NAMES)
    style = "yellow" if host.risk > placement.risk else ""
    return Row(host.host, (*cells, overload(host.risk), f"{host.peak:.0%}"), names, style)


def overload(share: float) -> str:
    """Never 0%, which no sample of the future can promise."""
    return percent(share or 1e-9, 3)


def _move_rows(placement: Placement) -> list[Row]:
    def when(by: datetime) -> str:
        return "now" if by <= placement.start else f"{by.day} {by:%b %H:%M}"

    return [
        Row(f"{n}. {move.workload}", (move.source or "-", move.target, when(move.by)), why(move))
        for n, move in enumerate(placement.moves, start=1)
    ]


def why(move: Move) -> str:
    """Its reason may begin with a metric."""
    first, _, rest = move.reason.partition(" ")
    return f"{resource_name(first)} {rest}"


def _unplaced(placement: Placement, entry: Unplaced) -> Row:
    needs = (entry.needs or {}).items()
    sizes = ", ".join(
        f"{resource_name(name)} {format_quantity(size, placement.units[name])}"
        for name, size in needs
    )
    remark = clauses(entry.reason, sizes and f"a host with {sizes} would take it")
    return Row(entry.workload, remark=remark, style="yellow")


def survival_words(survival: Survival) -> str:
    line = "When a host is lost, its workloads restart on the others"
    line += f" or on standby {some_of(survival.standby)}." if survival.standby else "."
    if survival.stranded:
        line += f" There would be no room for {some_of(survival.stranded)}."
    if survival.pinned:
        line += f" Pinned, and so lost with their host: {some_of(survival.pinned)}."
    return line


def _migration(migration: Migration, at_risk: bool) -> str:
    count = sum(move.source is not None for move in migration.moves)
    if not count:
        return "No move helps." if at_risk else "Nothing needs to move."
    line = counted(count, "move") + (", the fewest possible." if migration.fewest else ".")
    if (reprieve := migration.reprieve) and reprieve.days >= 1:
        least = "" if reprieve.with_moves else "at least "
        until = full_date(reprieve.with_moves or reprieve.looked_until)
        line += (
            f" That puts off a purchase by {least}{counted(int(reprieve.days), 'day')}, "
            f"from {full_date(reprieve.without_moves)} to {until}."
        )
    elif reprieve:
        line += " That does not put off a purchase."
    return line
