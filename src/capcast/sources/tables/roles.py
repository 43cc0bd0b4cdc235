"""Which columns of a table tell the time, the host, the metric and the value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from capcast.sources.options import ReadOptions
from capcast.sources.tables import names
from capcast.sources.tables.kinds import holds_numbers, holds_times, holds_times_of_day, is_empty
from capcast.sources.tables.table import NotHistory, Table

_TELLING_SHARE = 0.02  # of rows. The hour that a clock repeats in autumn stays below it.


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Column names. A long table has a `metric`; a wide one has a measure for each metric."""

    time: str
    time_of_day: str | None = None  # where `time` holds only the date
    host: str | None = None
    metric: str | None = None
    measures: tuple[str, ...] = ()
    value: str | None = None  # the measure that adds nothing to the metric's name
    unit: str | None = None
    capacity: str | None = None  # of the value, or of the only measure
    parts: tuple[str, ...] = ()  # tell a metric's series apart, as a mount point does
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, options: ReadOptions) -> Self:
        """Judge by names and cells. The first few hosts of a large table are enough."""
        if table.frame.is_empty():
            raise NotHistory(f"{table.name}: has no rows below its header")
        host, metric = (
            table.column(name) if name else None
            for name in (options.host_column, options.metric_column)
        )
        asked = [table.column(name) for name in options.value_column]
        free = [c for c in table.frame.columns if c not in (host, metric, *asked)]
        free = [column for column in free if not is_empty(table, column)]
        time, time_of_day = _time_columns(table, free, options.time_column)
        free = [column for column in free if column not in (time, time_of_day)]

        numeric = {column for column in free if holds_numbers(table, column)}
        host = host or _take(free, names.HOST, among=_can_name(table, free, numeric))
        text = [c for c in free if c not in numeric and not holds_times(table, c)]
        metric = metric or _take(text, names.METRIC)
        if not metric and (host or "name" not in text[:1]) and names.find(free, names.VALUE):
            metric = _take(text, ["name", "key", "type"]) if host else None
        host = host or _take(text, names.HOST_AT_A_PINCH)
        unit = _take(text, names.UNIT)
        numbers = [c for c in free if c in numeric and not _is_bookkeeping(table, c, host)]
        roles = cls(time=time, time_of_day=time_of_day, host=host, metric=metric, unit=unit)
        return roles._with_measures(table, numbers, asked)._with_text(table, text)

    @property
    def keys(self) -> list[str]:
        """The columns that together name a row's series."""
        return [column for column in (self.host, self.metric, *self.parts) if column]

    def _with_measures(self, table: Table, numbers: list[str], asked: Sequence[str]) -> Self:
        numbered = names.find(numbers, names.NUMBERED_PART)
        parts = [numbered] if numbered and self._is_numbered_by(table, numbered) else []
        numbers = [column for column in numbers if column not in parts]
        weak = ("total", "size") if self.metric else ()
        capacity = names.find(numbers, ("capacity", "limit", *weak))
        measures = list(asked) or [column for column in numbers if column != capacity]
        value = names.find(measures, names.VALUE)
        if self.metric and len(measures) == 1:
            value = measures[0]
        if capacity and not value and len(measures) != 1:
            measures, capacity = list(asked) or numbers, None
        if not measures:
            raise NotHistory(
                f"{table.name}: has no column of numbers among {_listed(table)}; "
                "name it with --value-column"
            )
        return replace(self, measures=(*measures,), value=value, capacity=capacity, parts=(*parts,))

    def _with_text(self, table: Table, text: Sequence[str]) -> Self:
        """Other text is part of a series' name if rows of one time differ in it, else a label."""
        roles = self
        if mount := names.find(text, names.MOUNT):
            roles = replace(roles, parts=(mount, *roles.parts))
        varied = {column: table.frame[column].n_unique() for column in text if column != mount}
        for column in sorted(varied, key=lambda column: -varied[column]):
            is_part = not roles.parts and names.find([column], names.PART)
            if is_part or (varied[column] > 1 and roles._is_told_apart_by(table, column)):
                if roles.host or names.find([column], names.PART):
                    roles = replace(roles, parts=(*roles.parts, column))
                else:
                    roles = replace(roles, host=column)
        return replace(roles, labels=tuple(column for column in text if column not in roles.keys))

    def _is_told_apart_by(self, table: Table, column: str) -> bool:
        rows = table.frame.with_columns(table.origins["file"].alias("\0file"))
        keys = self.keys if self.host else ["\0file", *self.keys]
        series, with_it = rows.n_unique(keys), rows.n_unique([*keys, column])
        if with_it == series or with_it > max(rows.height / 2, 8):
            return False
        when = [name for name in (self.time, self.time_of_day) if name]
        gained = rows.n_unique([*keys, *when, column]) - rows.n_unique([*keys, *when])
        takes_turns = pl.col(column).ne_missing(pl.col(column).shift()).over(keys).mean() > 0.9
        return gained > _TELLING_SHARE * rows.height or (
            rows.height >= 8 * with_it and rows.select(takes_turns).item()
        )

    def _is_numbered_by(self, table: Table, column: str) -> bool:
        """Whether a column such as `cpu` counts the processors off, and does not measure them."""
        if not table.sample(column).cast(pl.String).str.contains(r"^\s*(-?\d{1,4}|all)\s*$").all():
            return False
        keys = [name for name in (*self.keys, self.time, self.time_of_day) if name]
        rows = table.frame.head(20_000)
        moments = rows.n_unique(keys)
        per_moment = rows.n_unique([*keys, column]) / moments
        return per_moment >= 1.5 and rows[column].n_unique() <= 4 * per_moment


def _time_columns(table: Table, free: Sequence[str], asked: str | None) -> tuple[str, str | None]:
    """The column of times, and the one with the time of day if that stands apart."""
    named = [c for name in names.TIME if (c := names.find(free, [name]))]
    hinted = [c for c in free if not set(names.words(c)).isdisjoint(names.TIME[:6])]
    clock = next((c for c in (*named, *hinted, *free[:4]) if holds_times_of_day(table, c)), None)
    candidates = (
        column
        for column in dict.fromkeys((*named, *hinted, *free))
        if column != clock
        and (column in named or not holds_numbers(table, column) or _is_epoch(table, column))
        and holds_times(table, column)
    )
    time = table.column(asked) if asked else next(candidates, None)
    if time is None:
        seen = f" ({named[0]} holds {str(table.sample(named[0])[0])[:40]!r})" if named else ""
        raise NotHistory(
            f"{table.name}: has no column of dates among {_listed(table)}{seen}; write them as "
            "2026-03-04 15:00, or name the column with --time-column"
        )
    has_clock = table.sample(time).cast(pl.String).str.contains(r"\d:\d?[1-9]|[1-9]0?:\d").any()
    return time, None if has_clock or clock == time else clock


def _is_epoch(table: Table, column: str) -> bool:
    """Sizes in bytes look like epochs too, so it takes a telling name or the first place."""
    is_hinted = not set(names.words(column)).isdisjoint(names.TIME[:6])
    is_first = column == table.frame.columns[0] and not names.split_unit(column)[1]
    cells = table.sample(column).cast(pl.String).str.strip_chars()
    return (is_hinted or is_first) and cells.str.contains(r"^[12]\d{9}(\d{3})*(\.|$)").all()


def _can_name(table: Table, columns: Sequence[str], numeric: set[str]) -> list[str]:
    """Hosts may be numbered, but a column `workload` of fractions is a measure."""
    return [
        column
        for column in columns
        if names.plain(column) != "workload" or column not in numeric
        if column not in numeric
        or not table.sample(column).cast(pl.String).str.contains(r"[.,]\d*[1-9]\d*$").any()
        or names.plain(column) in names.HOST[:2]
    ]


def _is_bookkeeping(table: Table, column: str, host: str | None) -> bool:
    """Row numbers, identifiers and parts of the date are numbers, but measure nothing."""
    if column == "column 1":
        return True
    is_identifier = re.search(r"[ _](?i:id)$|[a-z]I[dD]$", column) is not None
    is_numbered_part = names.plain(column) in names.NUMBERED_PART
    return names.plain(column) in (*names.BOOKKEEPING, *names.TIME[:16]) or (
        is_identifier and not is_numbered_part
    )


def _take(free: list[str], wanted: Sequence[str], among: Sequence[str] | None = None) -> str | None:
    if found := names.find(free if among is None else among, wanted):
        free.remove(found)
    return found


def _listed(table: Table) -> str:
    columns = [repr(column[:40]) for column in table.frame.columns]
    return ", ".join(columns[:8]) + (", ..." if len(columns) > 8 else "")
