"""Read a store, also while it is being written."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from capcast.errors import CapcastError
from capcast.history import History, with_facts
from capcast.sources.options import ReadOptions
from capcast.sources.pieces import join_pieces
from capcast.sources.store.journal import decode
from capcast.sources.store.layout import Store

_LISTS = {"time": pl.List(pl.Int64), "value": pl.List(pl.Float64)}


@dataclass(frozen=True)
class Contents:
    pieces: list[pl.DataFrame]
    damage: tuple[str, ...] = ()


def read_store(path: str | Path, options: ReadOptions) -> History:
    store = Store.open(path)
    # Journals first: one that is sealed meanwhile is in the days before it disappears.
    journals = [read_journal(journal) for journal in store.journals()]
    days = [piece for day in store.days() for piece in read_day(store, day)]
    pieces = days + [piece for journal in journals for piece in journal.pieces]
    notes = tuple(note for journal in journals for note in journal.damage)
    if not pieces:
        cause = notes[0] if notes else "wait for `capcast collect` to take one"
        raise CapcastError(f"{path}: the store has no samples; {cause}")
    return replace(join_pieces(pieces), sources=(str(path),), notes=notes)


def read_day(store: Store, day: int, columns: list[str] | None = None) -> list[pl.DataFrame]:
    """The day's pieces as one table, or none if it has no file."""
    path = store.day_file(day)
    try:
        # Opened once, so that it cannot be replaced between reading its footer and its pages.
        with path.open("rb") as file:
            pieces = pl.read_parquet(file, columns=columns)
        if columns or all(pieces.schema.get(name) == kind for name, kind in _LISTS.items()):
            return [pieces]
    except FileNotFoundError:
        return []
    except PermissionError as error:
        raise CapcastError(f"{path}: cannot be read: {error.strerror}") from None
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        pass
    raise CapcastError(f"{path}: is damaged; restore it, or move it away to go on without that day")


def read_journal(path: Path) -> Contents:
    try:
        header, *records = decode(path) or [{}]
    except FileNotFoundError:
        return Contents([])
    except OSError as error:
        raise CapcastError(f"{path}: cannot be read: {error.strerror}") from None
    if not isinstance(header, dict):
        return Contents([], (f"{path}: skipped, because its first line is damaged",))

    damaged = [str(number) for number, record in enumerate(records, 2) if record is None]
    shown = ", ".join(damaged[:5]) + (", ..." if damaged[5:] else "")
    damage = (f"{path}: skipped damaged line {shown}",) if damaged else ()
    rows = [record for record in records if record]
    return Contents([_pieces(header, rows)] if rows else [], damage)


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
