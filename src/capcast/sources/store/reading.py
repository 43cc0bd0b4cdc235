"""Read a store, also while it is being written."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from capcast.core.clock import from_datetime
from capcast.core.durations import DAY
from capcast.core.errors import CapcastError, unreadable
from capcast.core.history import KEY, History, with_facts
from capcast.core.selectors import matching
from capcast.settings.reading import ReadOptions
from capcast.sources.notes import damage_notes
from capcast.sources.pieces import join_pieces
from capcast.sources.selection import since
from capcast.sources.store.journal import decode
from capcast.sources.store.layout import Store

_LISTS = {"time": pl.List(pl.Int64), "value": pl.List(pl.Float64)}
_NEWER_FACTS = ("resource", "additive", "capped")


def read_store(path: str | Path, options: ReadOptions) -> History:
    """At least what the options select. Years of samples that they rule out stay on the disk."""
    store = Store.open(path)
    # Journals first: one that is sealed meanwhile is in the days before it disappears.
    unsealed, notes = read_journals(store.journals())
    wanted, days = _series_wanted(store, unsealed, options)
    sealed = (piece for day in _days_since(days, options) for piece in read_day(store, day))
    if not (chosen := [table.filter(wanted) for table in chain(sealed, unsealed)]):
        cause = notes[0] if notes else "wait for `capcast collect` to take one"
        raise CapcastError(f"{path}: the store has no samples; {cause}")
    return replace(join_pieces(chosen), sources=(str(path),), notes=tuple(notes))


def _series_wanted(
    store: Store, unsealed: list[pl.DataFrame], options: ReadOptions
) -> tuple[pl.Expr, list[int]]:
    """A test for the series that `--host` and `--metric` select, and the days that have some."""
    wanted, days = pl.lit(True), store.days()
    if not (days and (options.host or options.metric)):
        return wanted, days
    keys = {day: table for day in days for table in read_day(store, day, KEY)}
    series = pl.concat(table.select(KEY) for table in (*keys.values(), *unsealed)).unique()
    for column, patterns in zip(KEY, (options.host, options.metric), strict=True):
        names = series.filter(wanted)[column]
        # A pattern that fits nothing rules out nothing, so that its error can suggest a name.
        if patterns and all(matching(names, [pattern]).any() for pattern in patterns):
            wanted &= pl.col(column).is_in(names.filter(matching(names, patterns)).to_list())
    return wanted, [day for day, table in keys.items() if len(table.filter(wanted))]


def _days_since(days: list[int], options: ReadOptions) -> list[int]:
    if options.since is None or not days:
        return days
    first = since(options, min(days[-1] * DAY, time.time_ns() // 1000))
    instant = first if isinstance(first, int) else from_datetime(first, "UTC")
    return [day for day in days if day >= instant // DAY - 1] or days[-1:]  # in any time zone


def read_day(store: Store, day: int, columns: list[str] | None = None) -> list[pl.DataFrame]:
    """The day's pieces as one table, or none if it has no file."""
    path = store.day_file(day)
    try:
        # Opened once, so that it cannot be replaced between reading its footer and its pages.
        with path.open("rb") as file:
            pieces = pl.read_parquet(file, columns=columns)
        if columns or all(pieces.schema.get(name) == kind for name, kind in _LISTS.items()):
            # Facts of these names are never text, but a label in an older day may have one.
            labels = [name for name in _NEWER_FACTS if pieces.schema.get(name) == pl.String]
            return [pieces.rename({name: f"label_{name}" for name in labels})]
    except FileNotFoundError:
        return []
    except PermissionError as error:
        raise unreadable(path, error) from None
    except OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException:
        pass
    raise CapcastError(f"{path}: is damaged; restore it, or move it away to go on without that day")


def read_journals(paths: Iterable[Path]) -> tuple[list[pl.DataFrame], list[str]]:
    """Their pieces, and a note on each damage."""
    pieces, damage = [], []
    for path in paths:
        header, *records = decode(path) or [{}]
        if not isinstance(header, dict):
            damage.append(f"{path}: skipped, because its first line is damaged")
            continue
        damage += damage_notes(str(path), (n for n, row in enumerate(records, 1) if row is None))
        if rows := [record for record in records if record]:
            pieces.append(_pieces(header, rows))
    return pieces, damage


def _pieces(header: dict[str, Any], rows: list[list[Any]]) -> pl.DataFrame:
    series = pl.DataFrame(header["series"], infer_schema_length=None)
    capacities = np.full(len(series), np.nan)
    for changed in (np.array(row[2], dtype=float) for row in rows if len(row) > 2):
        capacities = np.where(np.isnan(changed), capacities, changed)
    series = series.with_columns(
        host=pl.lit(header["host"]),
        zone=pl.lit(header["zone"]),
        capacity=pl.Series(capacities, nan_to_null=True),
    )
    rows = sorted(rows, key=lambda row: row[0])  # the clock may have been put back
    samples = pl.DataFrame(
        {
            "metric": series["metric"].gather(np.arange(len(series)).repeat(len(rows))),
            "time": np.tile([row[0] for row in rows], len(series)),
            "value": np.array([row[1] for row in rows], dtype=float).T.ravel(),
        }
    )
    lists = samples.drop_nans().group_by("metric").all()
    return with_facts(series).join(lists, on="metric")
