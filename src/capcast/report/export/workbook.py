"""Tables as the sheets of an Excel workbook, in which text is never a formula or a link."""

from collections.abc import Mapping
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl
lazy from xlsxwriter import Workbook

from capcast.core.errors import CapcastError
from capcast.runtime.atomic import replacing

MOST_ROWS, MOST_COLUMNS = 1_048_575, 16_384  # Excel's, less the header

_WIDEST = 60
_CREATED = datetime(2000, 1, 1)  # fixed, so that the same tables give the same file


def write_workbook(sheets: Mapping[str, pl.DataFrame], path: Path) -> None:
    for table in sheets.values():
        if table.height > MOST_ROWS or table.width > MOST_COLUMNS:
            raise CapcastError(
                f"{path}: {table.height:,} rows of {table.width:,} columns do not fit a sheet; "
                "write .csv or .parquet"
            )
    content = BytesIO()
    with Workbook(content, {"in_memory": True, "remove_timezone": True}) as book:
        book.set_properties({"created": _CREATED})
        for name, table in sheets.items():
            _fill(book, book.add_worksheet(name), table)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getvalue())


def _fill(book: Any, sheet: Any, table: pl.DataFrame) -> None:
    bold = book.add_format({"bold": True, "bottom": 1})
    for place, column in enumerate(table):
        zone = getattr(column.dtype, "time_zone", None)
        header = f"{column.name} ({zone})" if zone else column.name
        sheet.write_string(0, place, header, bold)
        write, look, width = _cells(sheet, column)
        style = book.add_format({"num_format": look})
        sheet.set_column(place, place, min(max(width, len(header) + 2), _WIDEST) + 2)
        for row, value in enumerate(column, 1):
            if value is not None and value == value:  # a missing number is an empty cell
                write(row, place, value, style)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, table.height, max(table.width - 1, 0))


def _cells(sheet: Any, column: pl.Series) -> tuple[Any, str, int]:
    """How a column is written, its number format, and its width."""

    def text(row: int, place: int, value: object, style: Any) -> None:
        # XlsxWriter would take text that is wrapped in <r> for markup of its own.
        words = str(value)
        sheet.write_string(row, place, f"{words} " if words.endswith("</r>") else words, style)

    def number(row: int, place: int, value: float, style: Any) -> None:
        (text if abs(value) == float("inf") else sheet.write_number)(row, place, value, style)

    if column.dtype == pl.Boolean:
        return sheet.write_boolean, "General", 6
    if column.dtype.is_numeric():
        return number, "General", 10
    if column.dtype == pl.Date:
        return sheet.write_datetime, "yyyy-mm-dd", 10
    if column.dtype == pl.Datetime:
        return sheet.write_datetime, "yyyy-mm-dd hh:mm", 16
    return text, "@", max(map(len, column.cast(pl.String).drop_nulls()), default=0)
