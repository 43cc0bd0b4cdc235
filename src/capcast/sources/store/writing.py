"""Add to the files of days. Each is replaced whole, so a reader sees the old one or the new."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History
from capcast.core.time.durations import DAY
from capcast.sources.namesakes import contradicts, named_apart
from capcast.sources.pieces import join_pieces, pieces_by_day
from capcast.sources.store.layout import Store, durably
from capcast.sources.store.reading import latest_series, read_day, read_journals

_MEANING = [*KEY, "unit", "zone"]
_ROW_GROUP = 2_000  # series, so that a reader can skip the hosts that it does not want


def append(history: History, path: str | Path) -> int:
    """Add the samples at times that their series does not have yet, and say how many."""
    store, added = Store.create(path), 0
    with store.writing_days():
        journals, _ = read_journals(store.journals())
        known, shared = latest_series(store, store.days(), journals), _shared_days(store, history)
        history = named_apart(history, known, shared)
        _refuse_other_meanings(store, known, history)
        if contradicts(history, shared):
            raise CapcastError(
                f"{store.path}: holds other values for the same hosts and times, so this is "
                "another fleet or another --resolution; append it to another store"
            )
        unsealed = pieces_by_day(join_pieces(journals)) if journals else {}
        for day, pieces in sorted(pieces_by_day(history).items()):
            stored = read_day(store, day)
            new = _not_among(pieces, [*stored, unsealed.get(day, pieces.clear())])
            if len(new):
                write_day(store, day, [*stored, new])
                added += int(new["time"].list.len().sum())
    return added


def write_day(store: Store, day: int, pieces: Sequence[pl.DataFrame]) -> None:
    parquet = BytesIO()
    table = pieces_by_day(join_pieces(pieces))[day]
    table.write_parquet(parquet, compression_level=9, row_group_size=_ROW_GROUP)
    with durably(store.day_file(day)) as scratch:
        scratch.write_bytes(parquet.getbuffer())


def _shared_days(store: Store, history: History) -> History | None:
    """The last two of the history's days that the store has: enough to compare the two."""
    spanned = range(history.firsts.min() // DAY, history.lasts.max() // DAY + 1)
    days = [day for day in store.days() if day in spanned][-2:]
    pieces = [piece for day in days for piece in read_day(store, day)]
    return join_pieces(pieces) if pieces else None


def _not_among(pieces: pl.DataFrame, known: Sequence[pl.DataFrame]) -> pl.DataFrame:
    held = pl.concat(table.select(*KEY, "time") for table in known).explode("time")
    samples = pieces.select(*KEY, "time", "value").explode("time", "value")
    new = samples.join(held, on=[*KEY, "time"], how="anti", maintain_order="left")
    return pieces.drop("time", "value").join(new.group_by(KEY).all(), on=KEY)


def _refuse_other_meanings(store: Store, known: pl.DataFrame, history: History) -> None:
    """A series must not go on in another unit, or on clock times where it had instants."""
    clashes = (
        history.series.select(_MEANING)
        .join(known.select(_MEANING), on=KEY)
        .filter(
            (pl.col("unit") != pl.col("unit_right"))
            | (pl.col("zone").is_null() != pl.col("zone_right").is_null())
        )
    )
    if clashes.is_empty():
        return
    host, metric, unit, zone, stored_unit, stored_zone = clashes.sort(pl.all()).row(0)
    if stored_zone and not zone:
        clash = "with a time zone; pass --timezone"
    elif zone and not stored_zone:
        clash = "without a time zone; append to another store"
    else:
        clash = f"in {stored_unit}, not in {unit}; append to another store"
    raise CapcastError(f"{store.path}: holds {metric} of {host} {clash}")
