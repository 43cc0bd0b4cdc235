"""Where a table keeps its times, and the instant and zone of each row."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.time.durations import MINUTE
from capcast.core.time.spellings import parse_clocks, within_years
from capcast.settings.reading import ReadOptions
from capcast.sources.tables import names
from capcast.sources.tables.table import EPOCH, NotHistory, Table
from capcast.sources.tables.zones import localise, zone_named, zones_of

_CLOCK = r"(?i)^(1899-12-3\d |1904-01-01 )?\d\d?:\d\d[\d:.,]*\s*([ap]m)?$"
_HOUR = r"^([01]?\d|2[0-4])$"
_ZONE_IN_HEADER = re.compile(r"[(\[](UTC|(?:A[fmnrstu][a-z]+|Europe|Pacific|Etc)/[\w/+-]+)[)\]]")
_YEARLESS = r"^(\d\d?[-/. ]+\w{1,3}|[A-Za-z]{3} +\d\d?)\.? +\d\d?:\d\d"
_DATE = r"^(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\d{4}-\d\d$|[A-Za-z]{3,9}[ -]\d{4}$)"


def time_columns(table: Table, free: Sequence[str], asked: str | None) -> tuple[str, ...]:
    """The column of times, and the one with the time of day if that stands apart."""
    ranks = {names.plain(name): rank for rank, name in reversed(list(enumerate(names.TIME)))}
    named = sorted((c for c in free if names.bare(c) in ranks), key=lambda c: ranks[names.bare(c)])
    likely = [*named, *filter(names.speaks_of_time, free)]
    clock = next((c for c in (*likely, *free[:4]) if _holds_times_of_day(table, c)), None)
    candidates = (
        column
        for column in dict.fromkeys((*likely, *free))
        if column != clock
        and (column in named or not table.holds_numbers(column) or _may_be_epoch(table, column))
        and table.holds_times(column)
    )
    time = table.column(asked) if asked else next(candidates, None)
    if time is None:
        seen = f" ({named[0]} holds {str(table.sample(named[0])[0])[:40]!r})" if named else ""
        if yearless := next((c for c in (*likely, *free[:1]) if table.holds(c, _YEARLESS)), None):
            raise CapcastError(
                f"{table.name}: times such as {table.sample(yearless)[0]!r} have no year; "
                "write them as 2026-03-04 15:00"
            )
        raise NotHistory(
            f"{table.name}: has no column of dates among {table.listing}{seen}; write them as "
            "2026-03-04 15:00, or name the column with --time-column"
        )
    has_clock = table.sample(time).cast(pl.String).str.contains(r"\d:\d?[1-9]|[1-9]0?:\d|^\d{9}")
    when = (time,) if has_clock.any() or clock in (None, time) else (time, str(clock))
    after = free[free.index(when[-1]) + 1 :][:1] if when[-1] in free else []
    return (*when, *(column for column in after if table.holds(column, "(?i)^[ap]m$")))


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


def _holds_times_of_day(table: Table, column: str) -> bool:
    name = names.plain(column)
    if name in ("hour", "hr"):
        return table.holds(column, f"{_CLOCK}|{_HOUR}")
    if name == "time" and table.has("date") and _is_clock_in_figures(table.sample(column)):
        return True
    return table.holds(column, _CLOCK)


def _is_clock_in_figures(cells: pl.Series) -> bool:
    """`0930` or `093000`, of which a number may have lost its leading zeros."""
    text = cells.cast(pl.String).str.strip_chars()
    fits = text.str.contains(r"^(\d{1,2}|([01]?\d|2[0-3])?([0-5]?\d)?[0-5]\d)$")
    return fits.all() and (text.str.len_chars() > 3).any()


def _may_be_epoch(table: Table, column: str) -> bool:
    """Sizes in bytes look like epochs too, so it takes a telling name or the first place."""
    is_first = column == table.frame.columns[0] and not names.split_unit(column)[1]
    return (is_first or names.speaks_of_time(column)) and table.holds(column, EPOCH)


def instants_of(
    table: Table, columns: Sequence[str], keys: pl.DataFrame, options: ReadOptions
) -> pl.DataFrame:
    """Columns `time`, null where a row has none, and `zone`. `keys` name each row's series."""
    cells = time_cells(table, *columns)
    if zone := getattr(cells.dtype, "time_zone", None):
        return _in_zone(within_years(cells).dt.epoch("us"), options.timezone or zone_named(zone))
    clock, offset = parse_clocks(cells, options.date_order, where=table.name)
    instants = clock.dt.epoch("us")
    if offset.null_count() == len(offset) and (stated := _ZONE_IN_HEADER.search(columns[0])):
        local = localise(
            keys.with_columns(time=clock), zone := zone_named(stated[1]), by=keys.columns
        )
        return _in_zone(local["time"].dt.epoch("us"), options.timezone or zone)
    if offset.null_count() == len(offset) and not options.timezone:
        return _in_zone(instants, None)
    instants -= offset.cast(pl.Int64) * MINUTE
    if instants.null_count() > clock.null_count():
        if not options.timezone:
            raise _mixed_clocks(table, cells, clock.is_not_null() & offset.is_null())
        local = localise(keys.with_columns(time=clock), options.timezone, by=keys.columns)
        instants = instants.fill_null(local["time"].dt.epoch("us"))
    if options.timezone or not (offset.min() or offset.max()):
        return _in_zone(instants, options.timezone or "UTC")
    zones = zones_of(keys.select("host", offset=offset, instant=instants))
    return keys.select(time=instants, zone=pl.col("host").replace_strict(zones, default=None))


def time_cells(table: Table, time: str, *more: str) -> pl.Series:
    """Each row's date, joined to its time of day and its AM or PM where those stand apart."""
    cells = table.frame[time]
    # A workbook stores a date as its midnight, and a time of day as one on the first of its days.
    for column in more:
        date = cells.cast(pl.String).str.replace(r"[ T]00:00[:.0]*\s*$", "")
        clock = table.frame[column].cast(pl.String).str.strip_chars()
        if _is_clock_in_figures(table.sample(column)):
            clock = clock.str.zfill(6 if (clock.str.len_chars() > 4).any() else 4)
            clock = clock.str.replace_all(r"(\d\d)\B", "$1:")
        cells = date + " " + clock.str.replace(r"^\d{4}-\d\d-\d\d ", "")
    return cells


def _in_zone(instants: pl.Series, zone: str | None) -> pl.DataFrame:
    return instants.to_frame("time").with_columns(zone=pl.lit(zone, pl.Categorical))


def _mixed_clocks(table: Table, cells: pl.Series, zoneless: pl.Series) -> CapcastError:
    row = zoneless.arg_true()[0]
    return CapcastError(
        f"{table.place(row)}: {cells[row]} has no offset from UTC, while other times have one; "
        "name its zone with --timezone"
    )


def with_seconds_restored(rows: pl.DataFrame) -> pl.Series | None:
    """A spreadsheet saves 08:00:05 as 08:00. Rows that share a minute are spread over it again.

    `rows` has `time`, and columns that name the series. None unless that is what happened.
    """
    time, series = pl.col("time"), rows.drop("time").columns
    gap = time.diff().abs().over(series)
    lost = (
        (time % MINUTE == 0).all()
        & ((gap == 0).mean() > 0.2)
        & (gap.filter(gap > 0).median() == MINUTE)
    )
    if not rows.head(20_000).select(lost).item():
        return None
    into = (pl.int_range(pl.len()) * MINUTE // pl.len()).over("minute", *series)
    return rows.with_columns(minute=time.rle_id().over(series)).select(time + into).to_series()
