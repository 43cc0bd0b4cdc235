"""Aligned rows for a terminal, where no name is ever cut short."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.text import Text

from capcast.report.text import printable

_GAP = "  "
_INDENT = "  "


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[str] = ()
    remark: str = ""
    style: str = ""


def section(heading: Row, rows: Sequence[Row], width: int) -> Iterator[Text]:
    """A name that is too long for its column gets a line of its own, as do remarks if need be."""
    everything = [heading, *rows]
    columns = zip(*(row.cells for row in everything), strict=True)
    widths = [max(cell_len(printable(cell)) for cell in column) for column in columns]
    room = width - sum(len(_GAP) + each for each in widths)
    lengths = [cell_len(printable(row.name)) for row in everything]
    names = max((length for length in lengths if length <= room), default=0)
    beside = all(names + len(_GAP) + cell_len(row.remark) <= room for row in rows)
    for row, length in zip(everything, lengths, strict=True):
        line = Text().append(printable(row.name), row.style or ("bold" if row is heading else ""))
        if length > names:
            yield line
            line, length = Text(), 0
        figures = " " * (names - length) + "".join(
            _GAP + " " * (each - cell_len(cell)) + cell
            for cell, each in zip(map(printable, row.cells), widths, strict=True)
        )
        line.append(figures, "dim" if row is heading else "")
        if beside:
            line.append(_GAP + printable(row.remark), "dim")
        line.rstrip()
        yield line
        if not beside:
            yield from paragraph(row.remark, width, style="dim", indent=_INDENT)


def joined(blocks: Iterable[Iterable[Text]]) -> Text:
    """Blocks of lines, with an empty line between those that have any."""
    return Text("\n\n").join(Text("\n").join(lines) for lines in map(list, blocks) if lines)


def paragraph(words: str, width: int, *, style: str = "", indent: str = "") -> Iterator[Text]:
    lines = textwrap.wrap(
        printable(words),
        max(width - len(indent), 20),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return (Text(indent + line, style) for line in lines)
