"""The rows of a what-if, from a plain table or from a history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl
import polars.selectors as cs

from capcast.api.reading import read_fleet
from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.provenance import Provenance
from capcast.monotone.alignment import align, beside
from capcast.monotone.methods import check_method
from capcast.monotone.observations import Observations
from capcast.monotone.relationship import (
    Names,
    Relationship,
    columns_named,
    split_names,
)
from capcast.monotone.suggestion import Suggestion, suggest
from capcast.settings.whatif import WhatIfSpec
from capcast.sources.inputs.tables import as_table, numbers_in
from capcast.sources.tables.table import NotHistory, Table

_TABLE_OPTIONS = {"date_order", "decimal", "sheet", "timezone", "progress"}


@dataclass(frozen=True, eq=False)
class Evidence:
    """What was read: a table that has the response as a column, or else a history."""

    content: Table | History
    response: str

    @classmethod
    def read(cls, spec: WhatIfSpec) -> Self:
        check_method(spec.method, spec.neighbours)
        sources, response, table = list(spec.sources), spec.response, None
        if len(sources) == 1 and spec.read.given.keys() <= _TABLE_OPTIONS:
            sources[0], table = as_table(sources[0], spec.read)
        if table and (column := table.find(response)):
            return cls(table, column)
        try:
            history = read_fleet(replace(spec, sources=tuple(sources))).whole()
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

    def observe(self, spec: WhatIfSpec, among: Names = ()) -> Observations:
        """The relationship's rows. If none is stated, it is suggested, `among` these if any."""
        if spec.rises_with or spec.falls_with:
            seen = self.observations(spec.rises_with, spec.falls_with)
        else:
            guess = self.suggestion(among).relationship
            seen = self.observations(guess.rises_with, guess.falls_with)
            seen = replace(
                seen, notes=(*seen.notes, f"No directions were given; guessed: {guess}.")
            )
        return seen.within(*spec.range) if spec.range else seen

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
            numbers = (numbers_in(self.content, name) for name in (*names, self.response))
            return suggest(self.content.frame.with_columns(numbers), self.response, names)
        metrics = [*(names or beside(self.content, self.response)), self.response]
        return suggest(align(self.content, metrics), self.response, names)

    def names(self, given: Names) -> tuple[str, ...]:
        """The columns or metrics that the user's words stand for."""
        if isinstance(self.content, History):
            return _metrics(self.content, given)
        return tuple(map(self.content.column, split_names(given, self.content.frame.columns)))


def _observations_in(table: Table, relationship: Relationship) -> Observations:
    frame = table.frame.with_columns(numbers_in(table, name) for name in relationship.columns)
    units = {name: table.unit(name) for name in relationship.columns}
    try:
        return Observations.of_table(frame, relationship, units=units)
    except CapcastError as error:
        raise CapcastError(f"{table.name}: {error}") from None


def _metrics(history: History, given: Names) -> tuple[str, ...]:
    known: Sequence[str] = history.series["metric"].unique(maintain_order=True).to_list()
    return columns_named(given, known, "metric")
