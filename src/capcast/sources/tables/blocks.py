"""Delimited text with several headers, each above a block of rows."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from capcast.core.arrays import Rows
from capcast.sources.tables import names
from capcast.sources.tables.header import is_annotation, is_value

_MOST_TITLE_LINES = 20
_MOST_FALSE_LEADS = 1000


@dataclass(frozen=True, eq=False)
class TextBlock:
    """The rows under all the headers that are alike and have the same title."""

    title: str
    text: bytes  # a header and rows
    lines: Rows  # the number in the file of each of its lines


def blocks_in(text: bytes, separator: str, columns: Sequence[str]) -> list[TextBlock]:
    """None unless the name of the column of times heads more than one block."""
    time = names.find(columns, names.TIME)
    headers = list(_headers(text, separator, time)) if time else []
    if len(headers) < 2:
        return []
    openings = [_opening(text, start, separator) for start, _ in headers]
    ends = [*(start for start, _ in openings[1:]), len(text)]
    found = defaultdict(list)
    line, counted = 1, 0
    for (start, body), (_, title), end in zip(headers, openings, ends, strict=True):
        line, counted = line + text.count(b"\n", counted, start), start
        found[title, text[start:body].rstrip()].append((line + 1, text[body:end]))
    return [
        _block(title if len(found) > 1 else "", header, stretches)
        for (title, header), stretches in found.items()
    ]


def _headers(text: bytes, separator: str, time: str) -> Iterator[tuple[int, int]]:
    """Where each line starts and ends that has this cell and no data."""
    misses, end = 0, 0
    while misses < _MOST_FALSE_LEADS and (at := text.find(time.encode(), end)) >= 0:
        start, end = text.rfind(b"\n", 0, at) + 1, text.find(b"\n", at) + 1 or len(text)
        cells = _cells(text[start:end], separator)
        if time in cells and sum(map(bool, cells)) > 1 and not _is_data(cells):
            yield start, end
        else:
            misses += 1


def _opening(text: bytes, start: int, separator: str) -> tuple[int, str]:
    """Where the lines without data above a header start, and the title among them."""
    title = ""
    for _ in range(_MOST_TITLE_LINES):
        before = text.rfind(b"\n", 0, max(start - 1, 0)) + 1
        cells = _cells(text[before:start], separator)
        if not start or _is_data(cells):
            break
        if any(cells) and not is_annotation(cells):
            title = title or " ".join(filter(None, cells))
        start = before
    return start, re.sub(r"^\W*(\w+ ?[:=] *)?|[-=# ]+$", "", title)[:80]


def _cells(line: bytes, separator: str) -> list[str]:
    words = line.decode(errors="replace").strip("\r\n").replace("\r", " ")[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([words], delimiter=separator), [])]


def _is_data(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if is_value(cell) and not cell.endswith("%")]
    return bool(values) and sum(map(bool, cells)) > 1 and not cells[0].startswith("#")


def _block(title: str, header: bytes, stretches: list[tuple[int, bytes]]) -> TextBlock:
    bodies = [body.removesuffix(b"\n") for _, body in stretches]
    numbers = [
        first + np.arange(body.count(b"\n") + 1)
        for (first, _), body in zip(stretches, bodies, strict=True)
    ]
    text = b"\n".join([header, *bodies, b""])
    return TextBlock(title, text, np.concatenate([numbers[0][:1] - 1, *numbers]))
