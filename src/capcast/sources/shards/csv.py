"""A large, plain CSV file as shards, by way of a temporary Parquet file of its cells."""

import tempfile
from pathlib import Path

import polars as pl

from capcast.core.errors import CapcastError
from capcast.runtime.fleet import Fleet
from capcast.runtime.local import Local
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File
from capcast.sources.shards.parquet import ParquetFile, read_parquet
from capcast.sources.tables.loading import refusing_damage, tables_in

LARGE_BYTES = 200 * 2**20
_HEAD_BYTES = 2**18


def head_of_large_csv(path: str | Path) -> File | None:
    """Its first lines, as a file of their own."""
    if not (isinstance(path, Path) and path.suffix.lower() == ".csv" and path.is_file()):
        return None
    if path.stat().st_size <= LARGE_BYTES:
        return None
    with refusing_damage(str(path)), path.open("rb") as stream:
        return File(str(path), b"".join(stream.readlines(_HEAD_BYTES)))


def read_csv(head: File, options: ReadOptions) -> Fleet:
    """Refuses a file that needs more than splitting at commas."""
    with refusing_damage(head.name):
        plain = pl.read_csv(head.data, infer_schema=False)
    if not tables_in(head, options)[0].frame.equals(plain):
        raise CapcastError(f"{head.name}: is not plain CSV")
    with refusing_damage(head.name), tempfile.TemporaryDirectory() as folder:
        cells = Path(folder, "cells.parquet")
        text = pl.scan_csv(head.name, infer_schema=False, glob=False)
        text.sink_parquet(cells, compression="lz4")
        is_header = pl.any_horizontal(pl.nth(n) == name for n, name in enumerate(plain.columns))
        is_odd = is_header | pl.any_horizontal(pl.all().str.contains("\n", literal=True))
        if pl.scan_parquet(cells).select(is_odd.any()).collect(engine="streaming").item():
            raise CapcastError(f"{head.name}: has a second header, or a stray quote")
        return read_parquet([ParquetFile(head.name, cells, first_line=2)], options, Local())
