"""A table that need not be a history, such as a list of limits: its columns get their types."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
import polars.selectors as cs

from capcast.core.errors import CapcastError
from capcast.core.time.spellings import parse_times
from capcast.core.unit_columns import bases
from capcast.settings.reading import ReadOptions
from capcast.sources.tables import names
from capcast.sources.tables.numbers import is_missing, parse_numbers
from capcast.sources.tables.table import EPOCH, Table

_NAMES = (*names.HOST, "metric", "name")


def typed(table: Table, options: ReadOptions, text: Sequence[str] = ()) -> Table:
    """Numbers become Float64 and dates Datetime. Names stay text, so that host 007 survives.

    A column with a cell that is no number stays text too, for `Table.numbers` to point at.
    """
    table = _data_rows(table)
    if table.frame.is_empty():
        raise CapcastError(f"{table.name}: has no rows below its header")
    kept_as_text = {table.find(name) for name in (*_NAMES, *text)}
    columns, units = [], {}
    for cells in table.frame:
        name = cells.name
        if name in kept_as_text:
            columns.append(names.tidy(cells))
        elif names.speaks_of_time(name) and table.holds(name, EPOCH):
            columns.append(parse_times(cells, where=table.name))
        elif cells.dtype != pl.String:
            columns.append(cells.cast(pl.Float64) if cells.dtype.is_numeric() else cells)
        elif table.is_empty(name) or table.holds_numbers(name):
            numbers = parse_numbers(cells, table.decimal, where=table.name)
            values, units[name] = _in_one_multiple(numbers)
            clean = (values.is_not_null() | is_missing(cells)).all()
            columns.append(values.fill_nan(None).alias(name) if clean else cells)
        elif table.holds_times(name):
            try:
                columns.append(parse_times(cells, options.date_order, where=table.name))
            except CapcastError as error:  # a plain table seldom needs its dates
                columns.append(cells)
                table = replace(table, notes=(*table.notes, f"{error}; {name} stays text"))
        else:
            columns.append(names.tidy(cells))
    texts = {name: table.frame[name] for name in units if units[name].count()}
    return replace(table, frame=pl.DataFrame(columns), cell_units=units, cell_texts=texts)


def _in_one_multiple(numbers: pl.DataFrame) -> pl.DataFrame:
    """`900 ms` above `1.2 s`, as dashboards write them, become seconds."""
    if numbers["unit"].drop_nulls().n_unique() < 2:
        return numbers
    base, size = bases(pl.col("unit"), numbers["unit"])
    return numbers.select(value=pl.col("value") * size, unit=base)


def _data_rows(table: Table) -> Table:
    """Without empty rows, comments, repeats of the header, and a total below."""
    text = table.frame.select(cs.string().str.strip_chars().replace("", None))
    if not text.width:
        return table
    frame = table.frame.with_columns(text)
    first = pl.coalesce(cs.string())
    filled = pl.sum_horizontal(pl.all().is_not_null())
    comment = first.str.contains("^(#( |$)|```)") | (first.str.starts_with("#") & (filled == 1))
    header = pl.all_horizontal(pl.nth(i).cast(pl.String) == c for i, c in enumerate(frame.columns))
    blank = (filled == 0) | (comment | header).fill_null(False)
    table = replace(table, frame=frame).keep(frame.select(~blank).to_series())
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    total = is_last & first.str.contains(r"(?i)^((grand )?totals?|sum|summe):?$").fill_null(False)
    totals = table.frame.select(total).to_series()
    return table.noting_skipped(totals, "row", "of totals").keep(~totals)
