"""What a column holds, judged by its cells: numbers, times or text."""

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.times import parse_clocks
from capcast.sources.tables import names
from capcast.sources.tables.numbers import parse_numbers
from capcast.sources.tables.table import Table

_CLOCK = r"(?i)^\s*(1899-12-3\d |1904-01-01 )?\d\d?:\d\d[\d:.,]*\s*([ap]m)?\s*$"
_HOUR = r"^\s*([01]?\d|2[0-4])\s*$"


def is_empty(table: Table, column: str) -> bool:
    return table.sample(column).is_empty()


def holds_numbers(table: Table, column: str) -> bool:
    cells = table.sample(column)
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    if _mostly(cells.cast(pl.Float64, strict=False)):
        return True
    return _mostly(parse_numbers(cells, table.decimal or ".", where=table.name)["value"])


def holds_times(table: Table, column: str) -> bool:
    """Numbers count too, if they can be epochs or a spreadsheet's days."""
    cells = table.sample(column)
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    try:
        return _mostly(parse_clocks(cells, None, where=table.name)["clock"])
    except CapcastError:  # they are dates, in an order that is yet to be settled
        return True


def holds_times_of_day(table: Table, column: str) -> bool:
    cells = table.sample(column).cast(pl.String)
    spelling = _CLOCK + ("|" + _HOUR) * (names.plain(column) == "hour")
    return 2 * cells.str.contains(spelling).sum() > len(cells)


def is_epoch(table: Table, column: str) -> bool:
    cells = table.sample(column).cast(pl.String).str.strip_chars()
    return 2 * cells.str.contains(r"^1\d{9}(\d{3})*(\.|$)").sum() > len(cells)


def _mostly(parsed: pl.Series) -> bool:
    return 2 * parsed.null_count() <= len(parsed) > 0
