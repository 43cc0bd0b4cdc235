"""Where a table keeps its times: in one column, in two, or in its header."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from capcast.sources.tables import names
from capcast.sources.tables.kinds import holds_numbers, holds_times, holds_times_of_day, is_epoch
from capcast.sources.tables.table import NotHistory, Table

_DATE = r"^(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{4}-\d\d$|[A-Za-z]{3,9}[ -]\d{4}$)"


def time_columns(table: Table, free: Sequence[str], asked: str | None) -> tuple[str, str | None]:
    """The column of times, and the one with the time of day if that stands apart."""
    ranks = {names.plain(name): rank for rank, name in reversed(list(enumerate(names.TIME)))}
    named = sorted((c for c in free if _bare(c) in ranks), key=lambda c: ranks[_bare(c)])
    likely = [*named, *filter(names.speaks_of_time, free)]
    clock = next((c for c in (*likely, *free[:4]) if holds_times_of_day(table, c)), None)
    candidates = (
        column
        for column in dict.fromkeys((*likely, *free))
        if column != clock
        and (column in named or not holds_numbers(table, column) or _may_be_epoch(table, column))
        and holds_times(table, column)
    )
    time = table.column(asked) if asked else next(candidates, None)
    if time is None:
        seen = f" ({named[0]} holds {str(table.sample(named[0])[0])[:40]!r})" if named else ""
        raise NotHistory(
            f"{table.name}: has no column of dates among {table.listing}{seen}; write them as "
            "2026-03-04 15:00, or name the column with --time-column"
        )
    has_clock = table.sample(time).cast(pl.String).str.contains(r"\d:\d?[1-9]|[1-9]0?:\d|^\d{9}")
    return time, None if has_clock.any() or clock == time else clock


def with_times_in_rows(table: Table) -> Table:
    """A sheet with a column for each date is turned into one with a row for each."""
    columns = pl.Series(table.frame.columns, dtype=pl.String)
    dates = columns.filter(columns.str.contains(_DATE)).to_list()
    if len(dates) < 3 or table.find("time", "value"):
        return table
    dated = set(dates)
    others = [column for column in columns if column not in dated]
    frame = table.frame.unpivot(dates, index=others, variable_name="time", value_name="value")
    origins = table.origins[np.tile(np.arange(table.frame.height), len(dates))]
    return replace(table, frame=frame, origins=origins).keep(frame["value"].is_not_null())


def _bare(column: str) -> str:
    return names.plain(names.without_brackets(column))


def _may_be_epoch(table: Table, column: str) -> bool:
    """Sizes in bytes look like epochs too, so it takes a telling name or the first place."""
    is_first = column == table.frame.columns[0] and not names.split_unit(column)[1]
    return (is_first or names.speaks_of_time(column)) and is_epoch(table, column)
