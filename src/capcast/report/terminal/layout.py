"""Blocks as lines for a terminal, where no name is ever cut short."""

import textwrap
from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from capcast.report.blocks import Blocks, Listing, Paragraph, Part
from capcast.report.text import printable

_GAP = "  "


def laid_out(blocks: Blocks, width: int) -> Text:
    """With an empty line between the blocks that have any lines."""
    groups = (block if isinstance(block, list) else [block] for block in blocks)
    lines = ([line for part in parts for line in _lines(part, width)] for parts in groups)
    return Text("\n\n").join(Text("\n").join(each) for each in lines if each)


def _lines(part: Part, width: int) -> Iterator[Text]:
    if isinstance(part, Paragraph):
        yield from _wrapped(part.text, width, part.style)
    elif part.rows:
        yield from _aligned(part, width)
        yield from _wrapped(part.footnote, width, "dim")


def _aligned(listing: Listing, width: int) -> Iterator[Text]:
    """A name that is too long for its column gets a line of its own, as do remarks if need be."""
    heading, everything = listing.heading, [listing.heading, *listing.rows]
    columns = zip(*(row.cells for row in everything), strict=True)
    widths = [max(cell_len(printable(cell)) for cell in column) for column in columns]
    room = width - sum(len(_GAP) + each for each in widths)
    lengths = [cell_len(printable(row.name)) for row in everything]
    names = max((length for length in lengths if length <= room), default=0)
    beside = all(
        not row.advice and names + len(_GAP) + cell_len(row.remark) <= room for row in listing.rows
    )
    for row, length in zip(everything, lengths, strict=True):
        line = Text().append(printable(row.name), "bold" if row is heading else row.style)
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
        yield from _wrapped(row.advice, width, "", indent=_GAP)
        if not beside:
            yield from _wrapped(row.remark, width, "dim", indent=_GAP)


def _wrapped(words: str, width: int, style: str, indent: str = "") -> Iterator[Text]:
    room = max(width - len(indent), 20)
    lines = textwrap.wrap(printable(words), room, break_long_words=False, break_on_hyphens=False)
    return (Text(indent + line, style) for line in lines)
