"""What every tool's reader produces, and how that becomes a History."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History, label_named
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY, MINUTE
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File
from capcast.sources.layout.room import is_leftover
from capcast.sources.notes import no_samples
from capcast.sources.tables.zones import localise

type Values = NDArray[np.float64]

_FACTS = ("host", "metric", "unit", "zone", "capacity", "planned", "capped")
UNNAMED = "\0"
"""Stands for the file's name in a host, until all the files are read."""


@dataclass(frozen=True)
class Piece:
    """A series or a piece of one, in the order recorded. NaN stands for no sample."""

    host: str
    metric: str
    times: Times
    values: Values
    unit: str | None = None
    zone: str | None = None
    capacity: float | None = None
    planned: bool = False
    capped: bool = True
    labels: Mapping[str, str | None] = frozendict()
    alias: str | None = None  # a shorter name for the host


def assemble(
    found: Iterable[Piece], files: Sequence[File], options: ReadOptions, notes: Sequence[str]
) -> History:
    """The history of these files, on the clock that the user named if they tell none."""
    pieces = [_localised(p, options.timezone) for p in map(_sampled, found) if len(p.times)]
    if not pieces:
        raise no_samples(files, notes)
    history = joined(pieces)
    sources = tuple(file.name for file in files)
    return replace(history, sources=sources, notes=(*dict.fromkeys([*notes, *history.notes]),))


def joined(pieces: Sequence[Piece]) -> History:
    """A host with no resource to plan has its other series planned, but for what is left."""
    pieces = sorted(map(_in_order, pieces), key=lambda p: (p.host, p.metric, p.times[-1]))
    runs = pl.DataFrame({name: [getattr(p, name) for p in pieces] for name in _FACTS}, strict=False)
    for label in dict.fromkeys(label for piece in pieces for label in piece.labels):
        words = pl.Series([piece.labels.get(label) for piece in pieces], dtype=pl.String)
        if words.count():
            runs = runs.with_columns(words.alias(label_named(label)))
    if len(mixed := runs.filter(pl.col("zone").is_null().n_unique().over(KEY) > 1)["host"]):
        raise CapcastError(
            f"{mixed[0]}: some of its files tell their zone and others have only clock times; "
            "name the zone of those with --timezone"
        )
    alike = runs.select(pl.col("unit").eq_missing(pl.last("unit").over(KEY))).to_series()
    unlike = [
        f"{host}: {metric} is in different units from file to file; only the latest kind is kept"
        for host, metric in runs.filter(~alike).select(KEY).rows()
    ]
    pieces, planned = list(compress(pieces, alike)), pl.col("planned")
    in_cores = (pl.col("metric") == "cpu_cores").any().over("host") & (pl.col("metric") == "cpu")
    is_left = pl.col("metric").is_in(list(filter(is_leftover, runs["metric"].unique())))
    has_none = ~planned.any().over("host")
    history = History.from_runs(
        runs.filter(alike).with_columns((planned & ~in_cores) | (has_none & ~is_left)),
        np.array([len(piece.times) for piece in pieces]),
        np.concatenate([piece.times for piece in pieces]),
        np.concatenate([piece.values for piece in pieces]),
    )
    return _without_ties(history).noting(*unlike)


def pieces_of(history: History) -> list[Piece]:
    """A table's columns as details, for a reader that adds the resources they stand for."""
    labels = history.labels
    spans = map(slice, history.offsets[:-1], history.offsets[1:], strict=True)
    return [
        Piece(
            times=history.times[span],
            values=history.values[span],
            labels={name: row[name] for name in labels},
            **{name: row[name] for name in ("host", "metric", "unit", "zone", "capacity")},
        )
        for row, span in zip(history.series.iter_rows(named=True), spans, strict=True)
    ]


def values_at(series: Piece, times: Times) -> Values:
    """Another column's values in the same rows: NaN where it has none."""
    if np.array_equal(series.times, times):
        return series.values
    at = np.searchsorted(series.times, times).clip(max=len(series.times) - 1)
    return np.where(series.times[at] == times, series.values[at], np.nan)


def _sampled(piece: Piece) -> Piece:
    finite = np.isfinite(piece.values)
    if finite.all():
        return piece
    return replace(piece, times=piece.times[finite], values=piece.values[finite])


def _localised(piece: Piece, zone: str | None) -> Piece:
    """Done while the samples are in their recorded order, which tells a repeated hour's apart."""
    if piece.zone or not zone:
        return piece
    clock = pl.DataFrame({"time": piece.times, "value": piece.values})
    zoned = localise(clock.cast({"time": pl.Datetime("us")}), zone, by=())
    times = zoned["time"].dt.epoch("us").to_numpy()
    return replace(piece, times=times, values=zoned["value"].to_numpy(), zone=zone)


def _in_order(piece: Piece) -> Piece:
    """Whole days that are out of order sort far quicker here than among all the samples."""
    if (piece.times[1:] >= piece.times[:-1]).all():
        return piece
    order = np.argsort(piece.times, kind="stable")
    return replace(piece, times=piece.times[order], values=piece.values[order])


def _without_ties(history: History) -> History:
    """A time counts once, at its highest value, unless it can be in the hour that autumn repeats.

    That hour is never just after midnight, where two days' files share a record.
    """
    if not len(ties := history.ties):
        return history
    zoned = history.series["zone"].is_not_null().to_numpy()[history.owners[ties]]
    kept = np.ones(len(history.times), np.bool_)
    kept[ties[zoned | (history.times[ties] % DAY < 30 * MINUTE)] - 1] = False
    return history.keep(kept)
