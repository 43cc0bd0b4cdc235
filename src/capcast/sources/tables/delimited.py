"""CSV, TSV and the like, as a table of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise

import polars as pl

from capcast.core.errors import CapcastError
from capcast.sources import limits
from capcast.sources.files import File
from capcast.sources.tables.blocks import blocks_in
from capcast.sources.tables.header import TOP_ROWS, Header, Row, find_header, is_value
from capcast.sources.tables.numbers import LIKELY_COMMA
from capcast.sources.tables.table import SHEET, NotHistory, Table

_SEPARATORS = "\t;|,"  # in a tie the comma comes last, as it also marks decimals
_SPARE = "\0"  # a column beyond the header's, which catches cells that should not be there


def read_delimited(file: File, *, in_blocks: bool) -> list[Table]:
    """One table or, `in_blocks`, one for each different header or title that the file has."""
    _refuse_long_lines(file.data, file.name)
    text = file.utf8
    if not text or text.isspace() or len(re.findall(rb"[\0-\x08]", text[:1024])) > 8:
        blank = not file.data or file.data.isspace()
        raise NotHistory(
            f"{file.name}: is {'empty' if blank else 'in no format that capcast reads'}"
        )
    top = _top_lines(text)
    separator = _separator(top)
    if starts := _underlined_columns(top):
        text, separator = _cut(text, starts), "\t"
    elif _is_aligned_by_spaces(top, separator):
        text, separator = re.sub(rb"(?m)(?<=\S) +(?=\S)", b"\t", text), "\t"
    first = _header(text, separator, file.name)
    if not (in_blocks and (blocks := blocks_in(text, separator, first[0].columns))):
        return [_table(text, separator, file.name, *first)]
    tables = []
    for block in blocks:
        name = file.name + (block.title and SHEET + block.title)
        table = _table(block.text, separator, name, *_header(block.text, separator, name))
        lines = pl.Series("line", block.lines, pl.UInt32).gather(table.origins["line"] - 1)
        tables.append(replace(table, origins=table.origins.with_columns(lines)))
    return tables


def _header(text: bytes, separator: str, name: str) -> tuple[Header, int]:
    """With the number of lines above the first that holds data."""
    rows, ends = _split(_top_lines(text), separator)
    if not any(cell.strip() for row in rows for cell in row):
        raise NotHistory(f"{name}: has no header in its first {TOP_ROWS} lines")
    header = find_header(rows, name)
    return header, ends[header.body - 1] if header.body else 0


def _table(text: bytes, separator: str, name: str, header: Header, skipped: int) -> Table:
    if (width := len(header.columns)) > 16:  # short lines under a wide header would fill memory
        most = max(limits.MAX_SHEET_CELLS, len(text))
        limits.refuse_over(most, text.count(b"\n") * width, "cells", name, "drop empty lines")

    frame = None
    if f'{separator} "' not in "".join(_top_lines(text)):
        frame = _read_well_quoted(text, separator, header.columns, skipped)
    if frame is None:
        frame = _read(_requoted(text, separator), separator, header.columns, skipped)
    table = Table.of(frame.drop(_SPARE), name, first_line=skipped + 1)
    if separator == ";":  # spreadsheets use it where the comma marks decimals
        table = replace(table, decimal=LIKELY_COMMA)
    return _without_long_rows(table, frame[_SPARE], separator)


def _refuse_long_lines(data: bytes, name: str) -> None:
    start = 0
    while (end := start + limits.MAX_LINE) < len(data):
        last = max(data.rfind(b"\n", start, end + 1), start - 1)
        if (last := max(last, data.rfind(b"\r", last + 1, end + 1))) < start:
            number = data.count(b"\n", 0, start) + 1
            raise NotHistory(
                f"{name}, line {number}: is longer than the limit of "
                f"{limits.MAX_LINE // limits.MIB} MiB; a table has a line for each row"
            )
        start = last + 1


def _top_lines(text: bytes) -> list[str]:
    """The first lines, or fewer where they are long."""
    lines = io.BytesIO(text[: 3 * limits.MAX_LINE]).readlines(limits.MIB // 4)
    if len(lines) < 8:
        lines = list(islice(io.BytesIO(text), 8))
    return [line.decode(errors="replace") for line in lines[: 2 * TOP_ROWS]]


def _split(lines: Sequence[str], separator: str) -> tuple[list[Row], list[int]]:
    """Rows, and the number of each one's last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    ends = []
    with suppress(csv.Error):
        for row in reader:
            rows.append(row[: limits.MAX_COLUMNS + 1])
            ends.append(reader.line_num)
    return rows, ends


def _separator(lines: Sequence[str]) -> str:
    text = "".join(lines)
    if text.count("\t") == text.count(",\t") + text.count(";\t"):  # tabs that only line cells up
        text = text.replace("\t", "")
    seen = [separator for separator in _SEPARATORS if separator in text] or [","]
    return seen[0] if len(seen) == 1 else max(seen, key=lambda s: _fit(_split(lines, s)[0]))


def _fit(rows: Sequence[Row]) -> tuple[int, int, int]:
    """How well a separator splits: the rows it gives one width, and the values it lays bare."""
    split = [row for row in rows if len(row) > 1]
    alike = max(Counter(map(len, split)).values(), default=0)
    values = sum(is_value(cell) for row in split[-40:] for cell in row[:20])
    return round(4 * alike / max(sum(map(any, rows)), 1)), values, alike


def _is_aligned_by_spaces(lines: Sequence[str], separator: str) -> bool:
    widths = {len(line.split()) for line in lines if line.strip()}
    return len(widths) == 1 and widths != {1} and not any(separator in line for line in lines)


def _underlined_columns(lines: Sequence[str]) -> list[int]:
    """Where each column starts, if a header is underlined as SQL*Plus and PowerShell do it."""
    for header, rule in pairwise(lines):
        if re.fullmatch(r" *-+(?: +-+)+\s*", rule) and re.fullmatch(r"\s*\w[^,;|]*", header):
            return [dashes.start() for dashes in re.finditer("-+", rule)]
    return []


def _cut(text: bytes, starts: Sequence[int]) -> bytes:
    """Fixed columns as TSV. A right-aligned number may start before its header does."""

    def cut(line: str) -> str:
        line = line.expandtabs().ljust(starts[-1])
        cuts = [line.rfind(" ", 0, start) + 1 for start in starts[1:]]
        return "\t".join(line[a:b].strip() for a, b in pairwise([0, *cuts, len(line)]))

    lines = text.decode().split("\n")
    return "\n".join(cut(line) if line.strip("- \r") else "" for line in lines).encode()


def _read(text: bytes, separator: str, columns: Sequence[str], skipped: int) -> pl.DataFrame:
    return pl.read_csv(
        text,
        has_header=False,
        separator=separator,
        skip_lines=skipped,
        schema=dict.fromkeys([*columns, _SPARE], pl.String),
        missing_columns="insert",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )


def _read_well_quoted(
    text: bytes, separator: str, columns: Sequence[str], skipped: int
) -> pl.DataFrame | None:
    """None if a stray quote breaks the table or swallows rows."""
    try:
        frame = _read(text, separator, columns, skipped)
    except pl.exceptions.ComputeError:
        return None
    if b'"' in text and frame.height + skipped < text.count(b"\n"):
        swallowed = pl.all().str.contains(f"\n.*[{separator}].*\n|[{separator}].*\n.*[{separator}]")
        if frame.select(pl.any_horizontal(swallowed).any()).item():
            return None
    return frame


def _requoted(text: bytes, separator: str) -> bytes:
    """The same lines with proper quotes, none of which reaches past the end of its line."""

    def mended(line: str) -> str:
        cells = next(iter(_split([line], separator)[0]), [])
        return separator.join('"' + cell.replace('"', '""') + '"' if cell else "" for cell in cells)

    lines = text.decode().replace("\r\n", "\n").split("\n")
    return "\n".join(mended(line) if '"' in line else line for line in lines).encode()


def _without_long_rows(table: Table, spare: pl.Series, separator: str) -> Table:
    """A cell too many shifts the others, so the row cannot be trusted."""
    if not spare.count():
        return table
    long = spare.str.strip_chars().fill_null("") != ""
    long &= ~table.frame.to_series().str.starts_with("#").fill_null(False)
    if not long.any():
        return table
    complaint = (
        f"{table.place(long.arg_true()[0])}: has more cells than the header's "
        f"{table.frame.width}; name every column, and quote cells that hold {separator!r}"
    )
    if long.sum() > max(len(long) / 20, 1):
        raise CapcastError(complaint)
    table = replace(table, overfull=complaint)
    return table.noting_skipped(long, "row", "with more cells than the header").keep(~long)
