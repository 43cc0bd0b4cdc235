"""Markdown in which text from outside stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from capcast.report.blocks import Blocks, Paragraph, Part, parts_of
from capcast.report.text import printable

# The last parts would start a link. An underscore inside a word means nothing.
_MARKUP = re.compile(r"[\\`*\[\]~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+#=]", re.I)
# A word joiner keeps a ticket system from notifying whoever has the name that follows.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&#124;", "@": "@&#8288;"})


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cell if cell == '-' else escaped(cell) for cell in cells)} |"

    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])


def page(title: str, blocks: Blocks) -> str:
    texts = (f"# {escaped(title)}", *(text for part in parts_of(blocks) for text in _texts(part)))
    return "\n\n".join(filter(None, texts)) + "\n"


def _texts(part: Part) -> Iterator[str]:
    if isinstance(part, Paragraph):
        text = escaped(part.text.strip())
        yield f"**{text}**" if text and "bold" in part.style else text
    elif part.rows:
        yield part.heading.name and f"## {escaped(part.heading.name)}"
        lines = [[row.name, row.advice, *row.cells, row.remark] for row in part.rows]
        heading = ["", "action", *part.heading.cells, "why"]
        filled = [any(column) for column in zip(*lines, strict=True)]
        yield table([*compress(heading, filled)], ([*compress(line, filled)] for line in lines))
        yield escaped(part.footnote)
