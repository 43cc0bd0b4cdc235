"""Plain tables, in which every row counts: limits, hosts, or the observations of a what-if."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.selectors import without_unit
from capcast.core.units import PERCENT, convert, meant_for
from capcast.settings.reading import ReadOptions
from capcast.settings.values import Source
from capcast.sources.dispatch import TABLE, format_of
from capcast.sources.exports import export_of
from capcast.sources.files import File
from capcast.sources.limits import PastLimit
from capcast.sources.tables.loading import is_frame, plain_tables
from capcast.sources.tables.table import NotHistory, Table
from capcast.sources.tables.typed import typed
from capcast.sources.unread import kind_unread

_AS_FOUND = ReadOptions()


def load_table(
    source: Source, options: ReadOptions = _AS_FOUND, *, text: Sequence[str] = ()
) -> Table:
    """The table with its columns typed. Those in `text` stay text."""
    table = plain_tables(source, options)[0]
    if table.overfull:
        raise CapcastError(table.overfull)
    return typed(table, options, text)


def as_table(source: Source, options: ReadOptions) -> tuple[Source, Table | None]:
    """The source, opened in case it is a pipe, and its table unless a tool's format fits it."""
    if is_frame(source):
        return source, load_table(source, options)
    if not isinstance(source, str | Path):
        return source, None
    if source != "-" and (not os.access(source, os.F_OK) or Path(source).is_dir()):
        return source, None
    file = File.open(source)
    source = source if file.path else file
    with suppress(NotHistory, PastLimit):
        if format_of(file) is TABLE and not kind_unread(file):
            table = plain_tables(file, options)[0]
            return source, None if export_of(table) else typed(table, options)
    return source, None


def read_points(source: Source, units: Mapping[str, str | None]) -> dict[str, Any]:
    """A table's column for each of these drivers, in the driver's unit."""
    table = load_table(source)
    return {driver: _asked(table, driver, unit) for driver, unit in units.items()}


def numbers_in(table: Table, name: str) -> pl.Series:
    column = table.frame[name]
    if column.dtype == pl.String:
        return table.numbers(name)
    if (units := table.units(name).drop_nulls().unique(maintain_order=True)).len() > 1:
        raise CapcastError(f"{table.name}: {name!r} mixes {units[0]} and {units[1]}; use one unit")
    return column


def _asked(table: Table, driver: str, unit: str | None) -> Any:
    name = table.column(driver, without_unit(driver))
    column, own = numbers_in(table, name), table.unit(name)
    if column.has_nulls():
        place = table.place(column.is_null().arg_true()[0])
        raise CapcastError(f"{place}: has no {name}; give every point a value for every driver")
    if own == PERCENT != unit:
        raise CapcastError(f"{table.name}: {name} is in percent; a file of points takes amounts")
    if not (own and unit):
        return column.to_numpy()
    numbers, units = table.quantities(name)
    factors = {
        each: convert(1.0, meant_for(each, unit), unit) for each in units.drop_nulls().unique()
    }
    bare = convert(1.0, own, unit)
    return (numbers * units.replace_strict(factors, default=bare)).to_numpy()
