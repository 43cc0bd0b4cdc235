"""What a result says, as paragraphs and tables that a terminal, Markdown or a page lays out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

type Part = Paragraph | Listing
type Blocks = Iterable[Part | list[Part]]  # the parts of a list have no gap between them


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""  # one of Rich's


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[str] = ()
    remark: str = ""
    style: str = ""
    advice: str = ""  # a sentence that matters more than the remark
    series: tuple[str, str] | None = None  # the host and metric whose chart a page opens
    due: date | None = None  # after which a page marks its "order by" late


@dataclass(frozen=True)
class Listing:
    """Without rows, it is left out."""

    heading: Row
    rows: Sequence[Row]
    footnote: str = ""


def listing[Item](
    heading: Row, items: Sequence[Item], row: Callable[[Item], Row], most: int | None, hint: str
) -> Listing:
    """A row for each of the first items, or for all. `hint` says where to find the rest."""
    rows = [row(item) for item in items[:most]]
    return Listing(heading, rows, left_out(len(items) - len(rows), hint))


def parts_of(blocks: Blocks) -> Iterator[Part]:
    for block in blocks:
        yield from block if isinstance(block, list) else [block]


def is_empty(blocks: Blocks) -> bool:
    return not any(p.rows if isinstance(p, Listing) else p.text for p in parts_of(blocks))


def left_out(count: int, hint: str, things: str = "") -> str:
    return f"and {count:,} more {things}".rstrip() + f"; {hint}" if count > 0 else ""
