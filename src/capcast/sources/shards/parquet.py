"""Parquet files as shards of whole hosts, in whatever order their rows lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl
import polars.selectors as cs

from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.wording import and_more
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Runner, Task
from capcast.settings.reading import ReadOptions
from capcast.sources import limits
from capcast.sources.exports import export_of
from capcast.sources.layout.harmony import folded, harmonised
from capcast.sources.layout.roles import Roles
from capcast.sources.layout.series import to_history
from capcast.sources.layout.times import with_times_in_rows
from capcast.sources.tables import names
from capcast.sources.tables.loading import PARQUET, refusing_damage, table_of, with_partitions
from capcast.sources.tables.table import Table

SHARD_CELLS = 6_000_000
_SAMPLE_CELLS = 400_000
_SCATTERED = 5  # times larger, where every shard must look through rows of the others
_LINE = "\0line"


@dataclass(frozen=True)
class ParquetFile:
    name: str
    path: Path  # absolute, since a worker has a folder of its own
    first_line: int = 1  # the number that messages give its first row

    def scan(self) -> pl.LazyFrame:
        lazy = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        return with_partitions(lazy, self.name).rename(names.literal)


@dataclass(frozen=True, eq=False)
class _Span:
    """The rows of one file between which a shard's lie."""

    file: ParquetFile
    first: int
    length: int
    hosts: pl.Series | None  # None if all these rows are the shard's


def parquet_files(paths: Sequence[str | Path]) -> list[ParquetFile]:
    """None unless all are Parquet files."""
    for path in paths:
        if not (isinstance(path, Path) and path.is_file()):
            return []
        with refusing_damage(str(path)), path.open("rb") as stream:
            if stream.read(len(PARQUET)) != PARQUET:
                return []
    return [ParquetFile(str(path), Path(path).absolute()) for path in paths]


def is_large(files: Sequence[ParquetFile]) -> bool:
    with refusing_damage(files[0].name):
        rows = pl.collect_all(file.scan().select(pl.len()) for file in files)
        width = files[0].scan().collect_schema().len()
    return sum(count.item() for count in rows) * width > 2 * SHARD_CELLS


def refuse_long_series(files: Sequence[ParquetFile], options: ReadOptions) -> None:
    """A few bytes of Parquet can hold more rows than memory does, so count them as they pass."""
    for file in files:
        with refusing_damage(file.name):
            if file.scan().select(pl.len()).collect().item() <= limits.MAX_POINTS:
                continue
            roles = Roles.of(_sample([file], options), options)
            runs = file.scan().group_by(roles.keys or pl.lit(0)).agg(pl.len().alias(_LINE))
            longest = runs.select(pl.max(_LINE)).collect(engine="streaming").item()
        limits.refuse_long_series(longest, file.name)


def read_parquet(files: Sequence[ParquetFile], options: ReadOptions, runner: Runner) -> Fleet:
    """Refuses files that would not be read the same in shards as at once."""
    sample = _sample(files, options)
    roles = Roles.of(sample, options)
    if export_of(sample):
        raise CapcastError(f"{sample.name}: is a tool's export, whose hosts are read together")
    if not roles.host or with_times_in_rows(sample) is not sample:
        raise CapcastError(f"{sample.name}: has no column of hosts, or none of times")
    counted = runner.run([Task(partial(_count_rows, roles.host), file) for file in files])
    counts = pl.concat(hosts.with_columns(file=i) for i, hosts in enumerate(counted))
    plain = replace(options, decimal=sample.decimal, progress=None)
    read = partial(_read_shard, roles, plain, sample.name)
    shards = _shards(files, counts, SHARD_CELLS // sample.frame.width)
    fleet = Fleet.read([Task(read, spans) for spans in shards], runner, options.progress)
    if fleet.series["zone"].is_null().n_unique() > 1:
        raise CapcastError(f"{sample.name}: only some of its times have a zone")
    return harmonised(replace(fleet, sources=tuple(file.name for file in files)))


def _sample(files: Sequence[ParquetFile], options: ReadOptions) -> Table:
    """The first rows, and some in which each column that they leave empty is filled."""
    name = and_more(file.name for file in files)
    with refusing_damage(name):
        lazy = pl.concat(file.scan() for file in files)
        head = lazy.head(_SAMPLE_CELLS // lazy.collect_schema().len()).collect()
        while empty := [column.name for column in head if not column.count()]:
            more = lazy.filter(pl.any_horizontal(pl.col(empty).is_not_null())).head(2_000)
            if (filled := more.collect(engine="streaming")).is_empty():
                break
            head = pl.concat([head, filled])
        return table_of(head, options, name)


def _count_rows(column: str, file: ParquetFile) -> pl.DataFrame:
    """Each host's number of rows, and the first and last of them."""
    with refusing_damage(file.name):
        runs = file.scan().select(host=column).with_row_index("row").group_by("host")
        row = pl.col("row").cast(pl.Int64)
        hosts = runs.agg(rows=pl.len().cast(pl.Int64), first=row.min(), last=row.max())
        return hosts.collect(engine="streaming")


def _shards(files: Sequence[ParquetFile], counts: pl.DataFrame, rows: int) -> list[list[_Span]]:
    """Hosts that lie together share a shard, and so do the spellings of one name."""
    counts = counts.with_columns(name=names.tidy(counts["host"]).fill_null(""))
    counts = counts.with_columns(name=folded(pl.col("name"))).sort("file", "first")
    hosts = counts.group_by("name", maintain_order=True).agg(pl.sum("rows"))

    def spans(size: int) -> pl.DataFrame:
        shard = (pl.col("rows").cum_sum() - pl.col("rows")) // max(size, 1)
        placed = counts.join(hosts.select("name", shard=shard), "name").group_by("shard", "file")
        length = pl.max("last") + 1 - pl.min("first")
        return placed.agg("host", pl.min("first"), pl.sum("rows"), length=length)

    found = spans(rows)
    if found["length"].sum() > 2 * found["rows"].sum():
        found = spans(_SCATTERED * rows)
    return [
        [
            _Span(files[file], first, length, None if count == length else shard["host"][i])
            for i, (file, first, length, count) in enumerate(
                shard.select("file", "first", "length", "rows").iter_rows()
            )
        ]
        for shard in found.sort("shard", "file").partition_by("shard")
    ]


def _read_shard(roles: Roles, options: ReadOptions, name: str, spans: list[_Span]) -> History:
    table = Table.stack([_rows(span, str(roles.host), options) for span in spans])
    table = replace(table, name=name)
    # Only text can turn out to mean something else than it did in the sample.
    if {*table.frame.select(cs.string()).columns} - {roles.host, roles.metric, *roles.when}:
        own = Roles.of(table, options)
        known = {*roles.measures, roles.capacity, *roles.keys}
        if (
            {*own.keys} - {*roles.keys}
            or {*own.labels} - {*roles.labels}
            or {*own.measures} - known
        ):
            raise CapcastError(f"{name}: its columns do not mean the same for all hosts")
    return to_history(table, roles, options)


def _rows(span: _Span, host: str, options: ReadOptions) -> Table:
    with refusing_damage(span.file.name):
        # In the other order, Polars reads all the rows before the slice.
        lazy = span.file.scan().slice(span.first, span.length)
        lazy = lazy.with_row_index(_LINE, span.first + span.file.first_line)
        if span.hosts is not None:
            lazy = lazy.filter(pl.col(host).is_in(span.hosts.implode(), nulls_equal=True))
        rows = lazy.collect(engine="streaming")
        table = table_of(rows.drop(_LINE), options, span.file.name)
    return replace(table, origins=table.origins.with_columns(line=rows[_LINE]))
