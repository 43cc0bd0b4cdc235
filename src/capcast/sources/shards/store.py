"""A large store as shards of neighbouring hosts, since each day's rows are sorted by host."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Runner, Task
from capcast.settings.reading import ReadOptions
from capcast.sources.store.reading import StoreSelection, read_day

SHARD_SAMPLES = 6_000_000


def read_store_in_shards(path: Path, options: ReadOptions, runner: Runner) -> Fleet:
    selection = StoreSelection.of(path, options)
    ranges = _host_ranges(selection)
    if len(ranges) < 3:
        return Fleet.of(selection.read())
    tasks = [Task(partial(StoreSelection.read, selection), hosts) for hosts in ranges]
    fleet = Fleet.read(tasks, runner, options.progress)
    return replace(fleet, sources=(str(path),))


def _host_ranges(selection: StoreSelection) -> list[tuple[str, str]]:
    """Each shard's first and last host. The largest day stands for all in how dense series are."""
    store, days = selection.store, selection.days
    if not days:
        return []
    largest = max(days, key=lambda day: store.day_file(day).stat().st_size)
    lengths = [table["time"].list.len() for table in read_day(store, largest, selection.wanted)]
    samples = sum(each.sum() for each in lengths) * len(days)
    if samples <= 2 * SHARD_SAMPLES:
        return []
    hosts = selection.series().group_by("host").len().sort("host")
    shard = (pl.col("len").cum_sum() - pl.col("len")) / pl.sum("len") * samples // SHARD_SAMPLES
    ranges = hosts.group_by(shard=shard).agg(first=pl.min("host"), last=pl.max("host"))
    return ranges.sort("first").select("first", "last").rows()
