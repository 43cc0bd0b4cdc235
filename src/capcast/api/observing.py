"""The rows of a what-if, from a plain table or from a history."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl
import polars.selectors as cs

from capcast.api.reading import Source, load_table, read, read_options
from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.provenance import Provenance
from capcast.core.units import PERCENT, convert, meant_for
from capcast.monotone.alignment import align, beside
from capcast.monotone.observations import Observations
from capcast.monotone.relationship import (
    Names,
    Relationship,
    columns_named,
    split_names,
    without_unit,
)
from capcast.monotone.suggestion import Suggestion, suggest
from capcast.sources.dispatch import TABLE, format_of
from capcast.sources.files import File
from capcast.sources.tables.loading import is_frame, largest_table_in
from capcast.sources.tables.table import NotHistory, Table
from capcast.sources.tables.typed import typed

_TABLE_OPTIONS = {"date_order", "decimal", "sheet", "progress"}


@dataclass(frozen=True, eq=False)
class Evidence:
    """What was read: a table that has the response as a column, or else a history."""

    content: Table | History
    response: str

    @classmethod
    def read(cls, source: Source, response: str, **options: Any) -> Self:
        sources = list(source) if isinstance(source, list | tuple) else [source]
        table = None
        if len(sources) == 1 and options.keys() <= _TABLE_OPTIONS:
            sources[0], table = _as_table(sources[0], options)
        if table and (column := table.find(response)):
            return cls(table, column)
        try:
            history = read(sources, **options)
        except NotHistory:
            if table:
                table.column(response)  # it is not a history, so the name is what is wrong
            raise
        return cls(history, _metrics(history, [response])[0])

    @property
    def provenance(self) -> Provenance:
        if isinstance(self.content, History):
            return Provenance.of(self.content)
        times = self.content.frame.select(cs.datetime()).drop_nulls()
        span = (
            times.select(first=pl.first().min(), last=pl.first().max()).row(0)
            if len(times)
            else None
        )
        return Provenance((self.content.name,), span)

    def observations(self, rises_with: Names, falls_with: Names) -> Observations:
        content = self.content
        relationship = Relationship(self.response, *map(self.names, (rises_with, falls_with)))
        if isinstance(content, History):
            seen = Observations.of_history(content, relationship)
        else:
            seen = _observations_in(content, relationship)
        return replace(seen, notes=(*content.notes, *seen.notes), provenance=self.provenance)

    def suggestion(self, among: Names = ()) -> Suggestion:
        names = self.names(among)
        if isinstance(self.content, Table):
            numbers = (_numbers(self.content, name) for name in (*names, self.response))
            return suggest(self.content.frame.with_columns(numbers), self.response, names)
        metrics = [*(names or beside(self.content, self.response)), self.response]
        return suggest(align(self.content, metrics), self.response, names)

    def names(self, given: Names) -> tuple[str, ...]:
        """The columns or metrics that the user's words stand for."""
        if isinstance(self.content, History):
            return _metrics(self.content, given)
        return tuple(map(self.content.column, split_names(given, self.content.frame.columns)))


def points_in(source: Source, seen: Observations, **options: Any) -> dict[str, Any]:
    """The drivers' columns of a table of points, in the units of the observations."""
    table = load_table(source, **options)
    return {name: _asked(table, name, seen.units[name]) for name in seen.relationship.drivers}


def _as_table(source: Source, options: dict[str, Any]) -> tuple[Source, Table | None]:
    """The source, opened in case it is a pipe, and its table unless a tool's format fits it."""
    if is_frame(source):
        return source, load_table(source, **options)
    if not isinstance(source, str | Path):
        return source, None
    if source != "-" and (not os.access(source, os.F_OK) or Path(source).is_dir()):
        return source, None
    file, settled = File.open(source), read_options(**options)
    source = source if file.path else file
    with suppress(NotHistory):
        if format_of(file) is TABLE:
            return source, typed(largest_table_in(file, settled), settled)
    return source, None


def _observations_in(table: Table, relationship: Relationship) -> Observations:
    frame = table.frame.with_columns(_numbers(table, name) for name in relationship.columns)
    units = {name: table.unit(name) for name in relationship.columns}
    try:
        return Observations.of_table(frame, relationship, units=units)
    except CapcastError as error:
        raise CapcastError(f"{table.name}: {error}") from None


def _metrics(history: History, given: Names) -> tuple[str, ...]:
    known: Sequence[str] = history.series["metric"].unique(maintain_order=True).to_list()
    return columns_named(given, known, "metric")


def _numbers(table: Table, name: str) -> pl.Series:
    column = table.frame[name]
    if column.dtype == pl.String:
        return table.numbers(name)
    if (units := table.units(name).drop_nulls().unique(maintain_order=True)).len() > 1:
        raise CapcastError(f"{table.name}: {name!r} mixes {units[0]} and {units[1]}; use one unit")
    return column


def _asked(table: Table, driver: str, unit: str | None) -> Any:
    name = table.column(driver, without_unit(driver))
    column, own = _numbers(table, name), table.unit(name)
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
