"""Markdown in which text from outside stays text."""

import re
from collections.abc import Iterable, Sequence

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
