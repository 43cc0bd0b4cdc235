"""From a file or a data frame to tables, whatever they hold."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import polars as pl
import polars.selectors as cs

from capcast.core.errors import CapcastError
from capcast.settings.reading import ReadOptions
from capcast.sources import limits
from capcast.sources.files import File
from capcast.sources.locations import is_url
from capcast.sources.tables import names
from capcast.sources.tables.delimited import read_delimited
from capcast.sources.tables.numbers import LIKELY_COMMA, decimal_mark
from capcast.sources.tables.table import NotHistory, Table
from capcast.sources.tables.workbook import read_workbook

FRAME = "table"  # what a data frame is called, as it has no name

PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\3\4", b"\xd0\xcf\x11\xe0"


def is_binary_table(file: File) -> bool:
    return file.data.startswith((PARQUET, _ZIP, _OLD_EXCEL))


def is_frame(source: object) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(source, "iloc")


def tables_in(file: File, options: ReadOptions, *, in_blocks: bool = False) -> list[Table]:
    """One table, or one for each sheet of a workbook or, `in_blocks`, each header of a text."""
    if file.data.startswith(_OLD_EXCEL):
        raise NotHistory(f"{file.name}: is an old or locked Office file; save it as xlsx or CSV")
    with refusing_damage(file.name):
        if file.data.startswith(PARQUET):
            lazy = with_partitions(pl.scan_parquet(io.BytesIO(file.data)), file.name)
            if not (file.path and in_blocks):  # a history's file has had each series counted
                rows, cure = lazy.select(pl.len()).collect().item(), "split it"
                limits.refuse_over(limits.MAX_POINTS, rows, "rows", file.name, cure)
            return [table_of(lazy, options, file.name)]
        if file.data.startswith(_ZIP):
            tables = read_workbook(file, options.sheet)
        elif re.match(r'\s*(\[\s*[{\]]|\{\s*["}])', file.head):
            return [table_of(_read_records(file), options, file.name)]
        else:
            tables = read_delimited(file, in_blocks=in_blocks)
        return [replace(table, decimal=_decimal(table, options)) for table in tables]


def plain_tables(source: object, options: ReadOptions) -> list[Table]:
    """The tables of a file or a frame in which every row counts, the largest first."""
    if is_frame(source):
        return [table_of(source, options)]
    if is_url(source) or not isinstance(source, str | os.PathLike | File):
        raise CapcastError("a table is a CSV, xlsx or Parquet file, or a data frame")
    file = source if isinstance(source, File) else File.open(os.fspath(source))
    return sorted(tables_in(file, options), key=lambda table: -math.prod(table.frame.shape))


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise CapcastError(f"{name}: is damaged, or is not a table: {cause}") from None


def table_of(source: Any, options: ReadOptions, name: str = FRAME) -> Table:
    """A Polars or pandas frame as a table, without the columns that hold lists and the like."""
    lazy = (source if isinstance(source, pl.DataFrame | pl.LazyFrame) else _polars(source)).lazy()
    width = lazy.collect_schema().len()
    limits.refuse_over(limits.MAX_COLUMNS, width, "columns", name, "split it")
    cells = width * lazy.select(pl.len()).collect().item()
    limits.refuse_over(limits.MAX_CELLS, cells, "cells", name, "read fewer rows at a time")
    lazy = lazy.rename(names.literal).select(~(cs.nested() | cs.binary() | cs.object()))
    as_text = cs.categorical() | cs.enum() | cs.time() | cs.by_dtype(pl.Null)
    frame = lazy.with_columns(
        as_text.cast(pl.String), cs.duration().dt.total_seconds(fractional=True)
    ).collect()
    table = Table.of(frame, name)
    return replace(table, decimal=_decimal(table, options))


def _decimal(table: Table, options: ReadOptions) -> str | None:
    if options.decimal:
        return options.decimal
    text = table.frame.select(cs.string())
    if text.is_empty():
        return None
    columns = text.get_columns()[:: text.width // 200 + 1]
    step = text.height * len(columns) // 5000 | 1
    cells = pl.concat([column.gather_every(step) for column in columns], rechunk=True).drop_nulls()
    if cells.str.contains(r"\d,\d").any():
        return decimal_mark(cells) or table.decimal
    is_pointed = cells.str.contains(r"^\s*-?(\d+\.(\d\d?|\d{4,})|(0|\d{4,})\.\d+)\s*%?\s*$").any()
    if is_pointed:
        return "."
    if cells.str.contains(r"^\d\d?\.\d\d?\.\d{4}\b").any():  # dots in dates are a hint too
        return "," if table.decimal else LIKELY_COMMA
    return table.decimal


def with_partitions(lazy: pl.LazyFrame, path: str) -> pl.LazyFrame:
    """Folders such as `host=db-1` stand for a column, as Spark and Hive write them."""
    partitions = dict(re.findall(r"(\w+)=([^/\\]+)[/\\]", path))
    missing = sorted(partitions.keys() - lazy.collect_schema().keys())
    return lazy.with_columns(pl.lit(partitions[name]).alias(name) for name in missing)


def _read_records(file: File) -> pl.DataFrame:
    """JSON with an object for each row, in a list or a line each."""
    read = pl.read_json if re.match(r"\s*(\[|\{\s*\n)", file.head) else pl.read_ndjson
    with suppress(pl.exceptions.PolarsError, RuntimeError):
        rows = read(io.BytesIO(file.utf8), infer_schema_length=None)
        if "jsonrpc" in rows and isinstance(rows.schema.get("result"), pl.List):  # Zabbix's API
            rows = rows["result"].explode().drop_nulls().struct.unnest()
        if isinstance(rows.schema.get("host"), pl.Struct):
            inner = rows["host"].struct.unnest()
            name = names.find(inner.columns, (*names.HOST, "name"))
            rows = rows.with_columns(host=inner[name]) if name else rows
        if rows.height != 1 or not rows.select(cs.list()).width:  # else a document, such as a plan
            return rows
    raise NotHistory(f"{file.name}: is JSON that is damaged, or not a list of rows")


def _polars(pandas_frame: Any) -> pl.DataFrame:
    frame = pandas_frame.to_frame() if pandas_frame.ndim == 1 else pandas_frame
    if any(frame.index.names) or frame.index.dtype.kind in "MO":
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis([*map(_flat, frame.columns)], axis=1)
    frame = frame.loc[:, ~frame.columns.duplicated(keep="last")]
    # Polars has no type for mixed objects, periods, or times at a fixed offset.
    foreign = re.compile(r"object|period.*|datetime.*[-+]\d\d:\d\d\]")
    as_text = {
        name: "string" for name, kind in frame.dtypes.items() if foreign.fullmatch(str(kind))
    }
    try:
        return pl.from_pandas(frame.astype(as_text))
    except ImportError:
        raise CapcastError("reading this pandas frame needs pyarrow; install it") from None


def _flat(name: object) -> str:
    """The levels of a pandas column's name as one."""
    return ":".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
