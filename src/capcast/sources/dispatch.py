"""Hand each source to its reader, and make one history of what they give."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import History, SeriesIndex
from capcast.runtime.fleet import Fleet
from capcast.runtime.local import Local
from capcast.runtime.runner import CannotRun, Runner
from capcast.settings.reading import ReadOptions
from capcast.sources import limits
from capcast.sources.files import File, Format
from capcast.sources.layout.reading import read_frame, read_tables
from capcast.sources.locations import is_url, paths_of
from capcast.sources.notes import passed_over
from capcast.sources.selection import select
from capcast.sources.shards.csv import head_of_large_csv, read_csv
from capcast.sources.shards.parquet import is_large, parquet_files, read_parquet, refuse_long_series
from capcast.sources.strays import noting_fast_clocks, without_strays
from capcast.sources.tables.loading import is_binary_table, is_frame
from capcast.sources.tables.table import NotHistory
from capcast.sources.tables.zones import localise
from capcast.sources.unread import kind_unread
lazy from capcast.sources.formats import FORMATS
lazy from capcast.sources.inputs.inventory import with_inventory
lazy from capcast.sources.namesakes import joinable
lazy from capcast.sources.prometheus.reading import read_server
lazy from capcast.sources.shards.prometheus import read_prometheus
lazy from capcast.sources.shards.store import read_store_in_shards
lazy from capcast.sources.store.layout import is_store
lazy from capcast.sources.store.reading import read_store

TABLE = Format("table", lambda _: True, read_tables)


def read_sources(
    sources: Sequence[object], options: ReadOptions, cluster: Runner | None = None
) -> Fleet:
    if not sources:
        raise CapcastError("name a SOURCE: a file, a folder, a Prometheus URL, or - for stdin")
    if not any(is_url(source) or isinstance(source, SeriesIndex) for source in sources):
        options.refuse_those_for_servers()
    if len({source for source in sources if is_url(source)}) > 1:
        options = replace(options, withhold_credentials=True)
    fleet = _divided(sources, options, cluster)
    if not len(fleet):
        raise CapcastError(f"{next(iter(fleet.sources), 'the history')}: holds no samples")
    is_new = not all(isinstance(source, SeriesIndex) for source in sources)
    if is_new:
        _refuse_oversize(fleet)
        fleet = without_strays(fleet)
    if options.inventory is not None:
        fleet = with_inventory(fleet, options)
    fleet = select(fleet, options)
    return noting_fast_clocks(fleet) if is_new else fleet


def _divided(sources: Sequence[object], options: ReadOptions, cluster: Runner | None) -> Fleet:
    """Whatever cannot be read in shards is read at once, which also words any error best."""
    if len(sources) == 1 and isinstance(sources[0], Fleet):
        return sources[0]
    notes = []
    try:
        if (sharded := _in_shards(sources, options, cluster)) is not None:
            return sharded
    except CannotRun, limits.PastLimit:
        raise
    except CapcastError as error:
        notes = [f"read here and sent to the workers, which could not read it apart: {error}"]
    fleet = Fleet.of(_at_once(sources, options))
    return replace(fleet.noting(*notes), runner=cluster) if cluster else fleet


def _in_shards(
    sources: Sequence[object], options: ReadOptions, cluster: Runner | None
) -> Fleet | None:
    if cluster and len(sources) == 1 and is_url(sources[0]):
        return read_prometheus(str(sources[0]), options, cluster)
    if any(is_url(source) or not isinstance(source, str | os.PathLike) for source in sources):
        return None
    paths = [path for source in sources for path, _ in paths_of(source)]
    if len(paths) == 1 and is_store(paths[0]) and not cluster:
        fleet = read_store_in_shards(Path(paths[0]), options, Local())
        return (
            fleet.changed(partial(_in_zone, zone=options.timezone)) if options.timezone else fleet
        )
    if len(paths) == 1 and not cluster and (head := head_of_large_csv(paths[0])):
        return read_csv(head, options) if format_of(head) is TABLE else None
    files = parquet_files(paths)
    refuse_long_series(files, options)
    if files and (cluster or is_large(files)):
        return read_parquet(files, options, cluster or Local())
    return None


def _at_once(sources: Sequence[object], options: ReadOptions) -> History:
    parts, monitored, files = [], [], []
    for source in sources:
        if isinstance(source, History | Fleet):
            parts.append(source.whole() if isinstance(source, Fleet) else source)
        elif isinstance(source, File):
            files.append(source)
        elif is_frame(source):
            parts.append(read_frame(source, options))
        elif is_url(source):
            monitored.append(read_server(str(source), options))
        else:
            for path, named in paths_of(source):
                if isinstance(path, Path) and path.is_dir():
                    monitored.append(read_store(path, options))
                else:
                    files.append(File.open(path, named=named))
    parts += [*joinable(monitored), *_read_files(files, options)]
    return History.join([_in_zone(part, options.timezone) for part in parts])


def _read_files(files: Sequence[File], options: ReadOptions) -> list[History]:
    by_format: dict[Format, list[File]] = defaultdict(list)
    for file in files:
        by_format[format_of(file)].append(file)
    tables = by_format.pop(TABLE, [])
    parts = [format_.read(its_files, options) for format_, its_files in by_format.items()]
    if not tables:
        return parts
    try:
        return [*parts, read_tables(tables, options)]
    except NotHistory as error:
        if not parts or any(file.named for file in tables):
            raise
        return [parts[0].noting(passed_over(error)), *parts[1:]]


def format_of(file: File) -> Format:
    if is_binary_table(file) or kind_unread(file):
        return TABLE
    return next(format_ for format_ in (*FORMATS, TABLE) if format_.recognises(file))


def _in_zone(history: History, zone: str | None) -> History:
    """Put every host in the zone that the user named. Instants stay; clock times become them."""
    zones = history.series["zone"]
    if zone is None or zones.eq_missing(zone).all():
        return history
    times, series = history.times, history.series.with_columns(zone=pl.lit(zone))
    if not zones.has_nulls():
        return replace(history, series=series)
    owners = history.owners
    local = localise(pl.DataFrame({"series": owners, "time": times}), zone, by=["series"])
    times = np.where(zones.is_null().to_numpy()[owners], local["time"].dt.epoch("us"), times)
    zoned = History.from_runs(series, history.counts, times, history.values)
    return replace(zoned, sources=history.sources, notes=history.notes)


def _refuse_oversize(history: SeriesIndex) -> None:
    where = next(iter(history.sources), "the history")
    limits.refuse_over(limits.MAX_SERIES, len(history), "series", where, "split the fleet")
    limits.refuse_long_series(int(history.counts.max()), where)
