"""Delimited text whose lines differ in width, with every cell read as a number at once."""

import csv
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from capcast.core.arrays import Rows
from capcast.sources.files import File
from capcast.sources.tables.numbers import decimal_mark
from capcast.sources.tools.pieces import Values

BREAK = "\x1f"  # between the cells of an `unquoted` line

_NO_VALUE = r"^(-|N/A|-?NaNQ|-?inf|INF|1\.#INF|-1\.#IND|-nan\(ind\))?$"


class Cells:
    """An empty cell reads as NaN. One that holds anything but a number reads as infinity."""

    def __init__(self, lines: pl.Series, separator: str) -> None:
        self.lines = lines.str.strip_chars().str.strip_chars_end(separator)
        self._fields = self.lines.str.split(separator)
        self.widths: Rows = self._fields.list.len().to_numpy().astype(np.int64)
        self._starts = self.widths.cumsum() - self.widths
        cell = pl.col("cell").str.strip_chars()
        cells = self._fields.explode().to_frame("cell")
        ungrouped = cell if separator == "," else _without_thousands_marks(cell, cells["cell"])
        number = ungrouped.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        read = (
            pl.when(cell.str.contains(_NO_VALUE)).then(np.nan).otherwise(number.fill_null(np.inf))
        )
        self._numbers = cells.lazy().select(read).collect().to_series().to_numpy()

    def field(self, index: int) -> pl.Series:
        """One field of every line; null where the line is shorter."""
        return self._fields.list.get(index, null_on_oob=True).str.strip_chars()

    def numbers(self, rows: Rows, first: int, count: int) -> Values:
        """`count` cells from the `first` on, of lines that have that many."""
        if not len(rows):
            return np.empty((0, count))
        return sliding_window_view(self._numbers, count)[self._starts[rows] + first]


def _without_thousands_marks(cell: pl.Expr, cells: pl.Series) -> pl.Expr:
    """A spreadsheet may have added them. The other cells show which mark is the decimal one."""
    sample = cells.gather_every(len(cells) // 5000 | 1)
    if sample.str.contains(r"^\d{1,3}(\s\d{3})+\b").any():
        cell = cell.str.replace_all(r"\s(\d{3})\b", "$1")
    if not (sample.str.contains(r"\d,\d").any() and (decimal := decimal_mark(sample))):
        return cell
    mark = "[,]" if decimal == "." else "[.]"
    is_grouped = cell.str.contains(rf"^-?[1-9]\d{{0,2}}({mark}\d{{3}})+([{decimal}]\d*)?$")
    return pl.when(is_grouped).then(cell.str.replace_all(mark, "")).otherwise(cell)


def lines_of(text: bytes) -> pl.Series:
    return pl.Series(
        "line", with_plain_spaces(text).decode(errors="replace").split("\n"), pl.String
    )


def plain_lines(text: bytes) -> pl.Series:
    """Lines without colours, with one space between words, and with colons in a CJK clock."""
    lines = lines_of(text).str.replace_all(r"\x1b\[[\d;]*m", "")
    lines = lines.str.replace(r"(\d\d)[时時시] ?(\d\d)[分분] ?(\d\d)[秒초]", "$1:$2:$3")
    return lines.str.replace_all(r"\s+", " ").str.strip_chars()


def without_suffixes(text: bytes) -> bytes:
    """sysstat's `--human` writes 12.5% and 7.5M. Sizes become KiB."""

    def plain(found: re.Match[bytes]) -> bytes:
        size = 1 if found[2] == b"%" else 1024.0 ** (b"BkMGTP".index(found[2]) - 1)
        return b"%.3f" % (float(found[1].replace(b",", b".")) * size)

    is_human = re.search(rb"\s\d+[.,]\d+[%BkMGTP]\s", text[:65536])
    return re.sub(rb"(?<=\s)(\d+[.,]\d+)([%BkMGTP])(?=\s)", plain, text) if is_human else text


def unquoted(file: File, separator: str) -> pl.Series:
    """Lines of plain cells, each closed by one more so that blank cells at the end stay."""

    def cells(line: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return [line]

    return pl.Series([BREAK.join([*cells(line), "end"]) for line in lines_of(file.utf8)])


def with_plain_spaces(text: bytes) -> bytes:
    """Text copied from a web page or a ticket has no-break spaces."""
    return text if text.isascii() else text.replace("\N{NO-BREAK SPACE}".encode(), b" ")


def groups(keys: pl.DataFrame, rows: Rows) -> Iterator[tuple[Any, ...]]:
    """Each distinct row of `keys` among `rows`, followed by the rows that have it, in order."""
    grouped = keys[rows].with_columns(row=rows).group_by(keys.columns, maintain_order=True)
    table = grouped.agg("row")
    ends = table["row"].list.len().to_numpy().cumsum()
    members = np.split(table["row"].explode().to_numpy(), ends[:-1])
    for key, member in zip(table.drop("row").rows(), members, strict=False):
        yield (*key, member)
