"""The sheets of an xlsx workbook, as tables of text."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError

import polars as pl
lazy import fastexcel

from capcast.core.errors import CapcastError, unknown_name
from capcast.sources import limits
from capcast.sources.files import File
from capcast.sources.tables import names
from capcast.sources.tables.header import TOP_ROWS, find_header
from capcast.sources.tables.table import SHEET, NotHistory, Table

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError)
_FILLED_CELL = r'<(?:\w+:)?c\b[^>]*\br="[A-Za-z]+\d+"(?:[^>]*[^/>])?>'
_STYLES = "xl/styles.xml"
_BUILT_IN = ("9", "10")  # 0% and 0.00%
_LITERAL = r'"[^"]*"|[\\_*].'  # a percent sign in these is printed, but does not scale
_NUMBER_CELL = (
    r'<(?P<ns>(?:\w+:)?)c(?P<facts> [^>]*\bs="(?:{styles})"[^>]*(?<!/))>'
    r"\s*(?:<(?P=ns)f\b[^<]*(?:</(?P=ns)f>)?)?\s*"
    r"<(?P=ns)v>(?P<number>-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)<"
)


def read_workbook(file: File, sheet: str | None) -> list[Table]:
    """The sheet that is asked for, or else every visible one that is not empty."""
    try:
        _refuse_oversize(file)
        book = fastexcel.read_excel(_with_percents_as_text(file.data))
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


def _refuse_oversize(file: File) -> None:
    """A sheet is loaded as a full rectangle, so two far corners alone can fill the memory."""
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise NotHistory(f"{file.name}: is an archive but no xlsx workbook; unpack it first")
        limit = min(limits.unpacked_limit(len(file.data)), limits.MAX_WORKBOOK)
        size = sum(member.file_size for member in archive.infolist())
        limits.refuse_over(limit, size, "bytes unpacked", file.name, "save it as CSV")
        for member in archive.infolist():
            if member.filename.startswith("xl/worksheets/"):
                xml = archive.read(member).decode(errors="replace")
                cure = "delete the cells far from the table, or save it as CSV"
                limits.refuse_over(limits.MAX_SHEET_CELLS, _area(xml), "cells", file.name, cure)


def _area(xml: str) -> int:
    """The number of cells from A1 to the last row and column in use."""
    cells = pl.Series([xml]).str.extract_all(_FILLED_CELL).explode().drop_nulls()
    corners = cells.str.extract_groups(r'\br="([A-Za-z]+)(\d+)"').struct.unnest()
    letters = max(corners["1"].unique(), key=lambda name: (len(name), name.upper()), default="")
    width = sum((ord(c) - 64) * 26**power for power, c in enumerate(letters.upper()[:-9:-1]))
    return width * int(corners["2"].str.head(12).cast(pl.Int64).max() or 0)  # type: ignore[arg-type]


def _with_percents_as_text(workbook: bytes) -> bytes:
    """A cell that shows 45% holds 0.45, and only its style tells. Give it the text instead."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        styles = _percent_styles(archive.read(_STYLES)) if _STYLES in archive.namelist() else []
        if not styles:
            return workbook
        cell = re.compile(_NUMBER_CELL.format(styles="|".join(styles)).encode())
        with zipfile.ZipFile(rewritten := io.BytesIO(), "w") as copy:
            for name in dict.fromkeys(archive.namelist()):
                xml = archive.read(name)
                is_sheet = name.startswith("xl/worksheets/")
                copy.writestr(name, cell.sub(_as_text, xml) if is_sheet else xml)
    return rewritten.getvalue()


def _percent_styles(xml: bytes) -> list[str]:
    styles = ElementTree.fromstring(xml)
    formats = {
        each.get("numFmtId"): "%" in re.sub(_LITERAL, "", each.get("formatCode", ""))
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return [str(at) for at, number in enumerate(used) if formats.get(number, number in _BUILT_IN)]


def _as_text(cell: re.Match[bytes]) -> bytes:
    facts = re.sub(rb' t="n"', b"", cell["facts"])
    if b' t="' in facts:  # the number stands for a text, or for true or false
        return cell[0]
    percent = 100 * float(cell["number"])
    return b'<%sc%s t="str"><%sv>%.12g%%<' % (cell["ns"], facts, cell["ns"], percent)
