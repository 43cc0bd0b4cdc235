"""A placement for the terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.text import Text

from capcast.core.durations import format_duration
from capcast.core.units import format_quantity
from capcast.core.wording import and_more, counted, some_of
from capcast.placement.result import HostLoad, Migration, Placement, Survival, Unplaced
from capcast.report.terminal.columns import Row, joined, paragraph, section
from capcast.report.text import full_date, money

_MOST_ROWS, _MOST_NAMES = 40, 12
_LEAST_SHOWN = 1e-5


def render(placement: Placement, width: int) -> Text:
    def listing(heading: Row, rows: Sequence[Row], most: int = _MOST_ROWS) -> Iterator[Text]:
        if rows:
            yield from section(heading, rows[:most], width)
        if len(rows) > most:
            yield Text(f"and {len(rows) - most:,} more; --out lists them all", "dim")

    hosts = sorted(placement.hosts, key=lambda host: host.risk <= placement.risk)
    moves, survival = _move_rows(placement), placement.survival
    blocks = [
        paragraph(_title(placement), width, style="bold"),
        listing(Row("Moves, in order", ("from", "to", "by")), moves, len(moves)),
        listing(
            Row("Host", (*placement.units, "overloaded")), [_host(placement, h) for h in hosts]
        ),
        paragraph(survival_words(survival) if survival else "", width),
        listing(Row("No place for"), [_unplaced(placement, each) for each in placement.unplaced]),
        paragraph(summary(placement), width, style="bold"),
    ]
    return joined(blocks)


def summary(placement: Placement) -> str:
    standby = len(placement.survival.standby) if placement.survival else 0
    line = counted(len(placement.assignment), "workload")
    line += f" on {counted(len(placement.hosts), 'host')}"
    line += f" and {standby:,} on standby" * bool(standby)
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
        f"host overloaded at most {_share(placement.risk)} of the time. "
        "The use shown is passed that seldom."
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
    style = "yellow" * (host.risk > placement.risk)
    return Row(host.host, (*cells, _share(host.risk)), names, style)


def _move_rows(placement: Placement) -> list[Row]:
    def when(by: datetime) -> str:
        return "now" if by <= placement.start else f"{by.day} {by:%b %H:%M}"

    return [
        Row(f"{n}. {move.workload}", (move.source or "-", move.target, when(move.by)), move.reason)
        for n, move in enumerate(placement.moves, start=1)
    ]


def _unplaced(placement: Placement, entry: Unplaced) -> Row:
    needs = (entry.needs or {}).items()
    sizes = ", ".join(
        f"{name} {format_quantity(size, placement.units[name])}" for name, size in needs
    )
    remark = entry.reason + f"; a host with {sizes} would take it" * bool(sizes)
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
        least = "at least " * (reprieve.with_moves is None)
        until = full_date(reprieve.with_moves or reprieve.looked_until)
        line += (
            f" That puts off a purchase by {least}{counted(int(reprieve.days), 'day')}, "
            f"from {full_date(reprieve.without_moves)} to {until}."
        )
    elif reprieve:
        line += " That does not put off a purchase."
    return line


def _share(share: float) -> str:
    return f"<{100 * _LEAST_SHOWN:g}%" if share < _LEAST_SHOWN else f"{100 * share:.3g}%"
