"""The sheets of an xlsx workbook, as tables of text."""

import zipfile
import zlib
from xml.etree.ElementTree import ParseError

import polars as pl
lazy import fastexcel

from capcast.core.errors import CapcastError, unknown_name
from capcast.sources.files import File
from capcast.sources.tables import names
from capcast.sources.tables.header import TOP_ROWS, find_header
from capcast.sources.tables.table import SHEET, NotHistory, Table
from capcast.sources.tables.xlsx import prepared

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError)


def read_workbook(file: File, sheet: str | None) -> list[Table]:
    """The sheet that is asked for, or else every visible one that is not empty."""
    try:
        book = fastexcel.read_excel(prepared(file))
        titles = book.sheet_names
        if sheet is not None:
            if not (title := names.find(titles, [sheet])):
                raise CapcastError(f"{file.name}: {unknown_name('sheet', sheet, titles)}")
            titles = [title]
        sheets = [book.load_sheet(t, header_row=None, skip_rows=0, dtypes="string") for t in titles]
        cells = {s.name: s.to_polars() for s in sheets if sheet or s.visible == "visible"}
    except (fastexcel.FastExcelError, *_DAMAGE):
        raise CapcastError(f"{file.name}: is a damaged workbook; save it again as xlsx") from None
    cells = {title: frame for title, frame in cells.items() if any(map(any, _top(frame)))}
    if not cells:
        raise NotHistory(f"{file.name}: is empty")
    if len(cells) == 1:
        return [_table(*cells.values(), name=file.name)]
    return [_table(frame, name=file.name + SHEET + title) for title, frame in cells.items()]


def _top(frame: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in frame.head(2 * TOP_ROWS).rows()]


def _table(frame: pl.DataFrame, *, name: str) -> Table:
    header = find_header(_top(frame), name)
    body = frame.slice(header.body).rename(dict(zip(frame.columns, header.columns, strict=True)))
    return Table.of(body, name, first_line=header.body + 1)
