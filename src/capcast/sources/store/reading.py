"""Read a store, also while it is being written."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError, unreadable
from capcast.core.history import KEY, History, with_facts
from capcast.core.resources import IS_CONTEXT
from capcast.core.selectors import matching
from capcast.core.time.clock import from_datetime
from capcast.core.time.durations import DAY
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
    return StoreSelection.of(path, options).read()


@dataclass(frozen=True, eq=False)
class StoreSelection:
    """The days and series of a store that some options may need."""

    store: Store
    days: list[int]
    wanted: pl.Expr
    unsealed: list[pl.DataFrame]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, path: str | Path, options: ReadOptions) -> Self:
        store = Store.open(path)
        # Journals first: one that is sealed meanwhile is in the days before it disappears.
        unsealed, notes = read_journals(store.journals())
        wanted, days = _series_wanted(store, unsealed, options)
        return cls(store, _days_since(days, options), wanted, unsealed, tuple(notes))

    def series(self) -> pl.DataFrame:
        return latest_series(self.store, self.days, self.unsealed).filter(self.wanted)

    def read(self, hosts: tuple[str, str] | None = None) -> History:
        """`hosts` keeps it to those from a first to a last."""
        wanted = self.wanted
        if hosts:
            wanted &= pl.col("host").is_between(pl.lit(hosts[0]), pl.lit(hosts[1]))
        pieces = [piece for day in self.days for piece in read_day(self.store, day, wanted)]
        if not (pieces := pieces + [table.filter(wanted) for table in self.unsealed]):
            cause = self.notes[0] if self.notes else "wait for `capcast collect` to take one"
            raise CapcastError(f"{self.store.path}: the store has no samples; {cause}")
        return replace(join_pieces(pieces), sources=(str(self.store.path),), notes=self.notes)


def latest_series(store: Store, days: Iterable[int], unsealed: list[pl.DataFrame]) -> pl.DataFrame:
    """A row for each series, with the facts and labels of its latest piece."""
    series = pl.DataFrame(schema=dict.fromkeys([*KEY, "unit", "zone"], pl.String))
    sealed = (table for day in days for table in read_day(store, day, samples=False))
    for table in chain(sealed, (table.drop(_LISTS) for table in unsealed)):
        if not table.select(KEY).equals(series.select(KEY)):  # as it is on most days
            table = pl.concat([series.join(table, KEY, "anti"), table], how="diagonal_relaxed")
        series = table
    return series


def _series_wanted(
    store: Store, unsealed: list[pl.DataFrame], options: ReadOptions
) -> tuple[pl.Expr, list[int]]:
    """A test for the series that `--host` and `--metric` select, and the days that have some."""
    wanted, days = pl.lit(True), store.days()
    if not (days and (options.host or options.metric)):
        return wanted, days
    keys = {day: table.select(KEY) for day in days for table in read_day(store, day, samples=False)}
    series = pl.concat(table.select(KEY) for table in (*keys.values(), *unsealed)).unique()
    for column, patterns in zip(KEY, (options.host, options.metric), strict=True):
        names = series.filter(wanted)[column]
        # A pattern that fits nothing rules out nothing, so that its error can suggest a name.
        if patterns and all(matching(names, [pattern]).any() for pattern in patterns):
            fits = pl.col(column).is_in(names.filter(matching(names, patterns)).to_list())
            wanted &= fits | IS_CONTEXT if column == "metric" else fits
    return wanted, [day for day, table in keys.items() if len(table.filter(wanted))]


def _days_since(days: list[int], options: ReadOptions) -> list[int]:
    if options.since is None or not days:
        return days
    first = since(options, min(days[-1] * DAY, time.time_ns() // 1000))
    instant = first if isinstance(first, int) else from_datetime(first, "UTC")
    return [day for day in days if day >= instant // DAY - 1] or days[-1:]  # in any time zone


def read_day(
    store: Store, day: int, wanted: pl.Expr | bool = True, *, samples: bool = True
) -> list[pl.DataFrame]:
    """The day's pieces as one table, or none if it has no file."""
    path = store.day_file(day)
    try:
        # Opened once, so that it cannot be replaced between reading its footer and its pages.
        with path.open("rb") as file:
            pieces = pl.scan_parquet(file)
            schema = pieces.collect_schema()
            if all(schema.get(name) == kind for name, kind in _LISTS.items()):
                # Facts of these names are never text, but a label in an older day may have one.
                labels = {n: f"label_{n}" for n in _NEWER_FACTS if schema.get(n) == pl.String}
                pieces = pieces.filter(wanted).rename(labels)
                return [(pieces if samples else pieces.drop(_LISTS)).collect()]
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
