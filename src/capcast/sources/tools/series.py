"""What every tool's reader produces, and how that becomes a History."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.clock import Times
from capcast.core.durations import DAY, MINUTE
from capcast.core.errors import CapcastError
from capcast.core.history import History, with_facts
from capcast.sources.files import File
from capcast.sources.notes import no_samples
from capcast.sources.options import ReadOptions
from capcast.sources.tables.zones import localise

Values = NDArray[np.float64]

_FACTS = {
    "host": pl.String,
    "metric": pl.String,
    "unit": pl.String,
    "zone": pl.String,
    "capacity": pl.Float64,
    "planned": pl.Boolean,
}


@dataclass(frozen=True)
class Series:
    """A series or a piece of one, in the order recorded. NaN stands for no sample."""

    host: str
    metric: str
    times: Times
    values: Values
    unit: str | None = None
    zone: str | None = None
    capacity: float | None = None
    planned: bool = False


def assemble(
    pieces: Iterable[Series], files: Sequence[File], options: ReadOptions, notes: Sequence[str]
) -> History:
    """Join the pieces of each series. A host with no resource to plan has all its own planned."""
    by_key = defaultdict(list)
    for piece in pieces:
        if len((piece := _sampled(piece)).times):
            by_key[piece.host, piece.metric].append(_localised(piece, options.timezone))
    if not by_key:
        raise no_samples(files, notes)
    series = [_joined(by_key[key]) for key in sorted(by_key)]
    unlike = [
        f"{host}: {metric} is in different units from file to file; only the latest kind is kept"
        for (host, metric), found in by_key.items()
        if len({piece.unit for piece in found}) > 1
    ]
    facts = pl.DataFrame({name: [getattr(s, name) for s in series] for name in _FACTS}, _FACTS)
    planned = pl.col("planned")
    in_cores = (pl.col("metric") == "cpu_cores").any().over("host") & (pl.col("metric") == "cpu")
    return History(
        with_facts(facts.with_columns((planned & ~in_cores) | ~planned.any().over("host"))),
        np.r_[0, np.cumsum([len(s.times) for s in series])],
        np.concatenate([s.times for s in series]),
        np.concatenate([s.values for s in series]),
        sources=tuple(file.name for file in files),
        notes=tuple(dict.fromkeys([*notes, *unlike])),
    )


def series_of(history: History) -> list[Series]:
    """A table's columns as details, for a reader that adds the resources they stand for."""
    spans = map(slice, history.offsets, history.offsets[1:], strict=False)
    facts = history.series.select("host", "metric", "unit", "zone", "capacity").rows()
    return [
        Series(host, metric, history.times[span], history.values[span], *more)
        for (host, metric, *more), span in zip(facts, spans, strict=True)
    ]


def values_at(series: Series, times: Times) -> Values:
    """Another column's values in the same rows: NaN where it has none."""
    if np.array_equal(series.times, times):
        return series.values
    at = np.searchsorted(series.times, times).clip(max=len(series.times) - 1)
    return np.where(series.times[at] == times, series.values[at], np.nan)


def _sampled(piece: Series) -> Series:
    finite = np.isfinite(piece.values)
    if finite.all():
        return piece
    return replace(piece, times=piece.times[finite], values=piece.values[finite])


def _localised(piece: Series, zone: str | None) -> Series:
    """Done while the samples are in their recorded order, which tells a repeated hour's apart."""
    if piece.zone or not zone:
        return piece
    clock = pl.DataFrame({"time": piece.times, "value": piece.values})
    zoned = localise(clock.cast({"time": pl.Datetime("us")}), zone, by=())
    times = zoned["time"].dt.epoch("us").to_numpy()
    return replace(piece, times=times, values=zoned["value"].to_numpy(), zone=zone)


def _joined(pieces: list[Series]) -> Series:
    """One series in time order, with the facts of its latest piece: today's capacity."""
    series = pieces[0]
    if len({piece.zone is None for piece in pieces}) > 1:
        raise CapcastError(
            f"{series.host}: some of its files tell their zone and others have only clock times; "
            "name the zone of those with --timezone"
        )
    if len(pieces) > 1:
        latest = max(pieces, key=lambda piece: piece.times.max())
        alike = [piece for piece in pieces if piece.unit == latest.unit]
        alike.sort(key=lambda piece: piece.times.min())
        times = np.concatenate([piece.times for piece in alike])
        series = replace(latest, times=times, values=np.concatenate([p.values for p in alike]))
    if (series.times[1:] > series.times[:-1]).all():
        return series
    order = np.argsort(series.times, kind="stable")
    return _without_repeats(replace(series, times=series.times[order], values=series.values[order]))


def _without_repeats(series: Series) -> Series:
    """A time counts once, at its highest value, unless it can be in the hour that autumn repeats.

    That hour is never just after midnight, where two days' files share a record.
    """
    times, values = series.times, series.values
    keep = np.r_[True, times[1:] != times[:-1]]
    firsts, moment = np.flatnonzero(keep), keep.cumsum() - 1
    may_repeat = (times % DAY >= 30 * MINUTE) & (series.zone is None)
    values = np.where(may_repeat, values, np.maximum.reduceat(values, firsts)[moment])
    keep |= (values != values[firsts][moment]) & (values != np.roll(values, 1))
    return replace(series, times=times[keep], values=values[keep])
