"""`capcast.read`, and plain tables such as a file of limits."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from capcast.core.errors import CapcastError, unknown_name
from capcast.core.history import History
from capcast.runtime.fleet import Fleet
from capcast.sources.dispatch import read_sources
from capcast.sources.files import File
from capcast.sources.locations import is_url
from capcast.sources.options import ReadOptions
from capcast.sources.tables.loading import is_frame, largest_table_in, table_of
from capcast.sources.tables.table import Table
from capcast.sources.tables.typed import typed

Source = Any
"""A path, folder, pattern or URL; a Polars or pandas frame; a History; or a list of these."""

Cluster = Any
"""A Dask client, or its scheduler's address. None is this computer."""


def read(*sources: Source, **options: Any) -> History:
    """Read sources of any kind into one history.

    The options are those of `capcast read`, such as `timezone="Europe/Berlin"` or `host="web-*"`.
    `History.notes` says what was skipped, and why.
    """
    return read_fleet(*sources, **options).whole()


def read_fleet(*sources: Source, cluster: Cluster = None, **options: Any) -> Fleet:
    """As `read`, but large Parquet and a cluster's sources never lie in memory all at once."""
    settled, runner = read_options(**options), None
    if cluster is not None:
        from capcast.runtime import cluster as dask

        runner = dask.Cluster.of(cluster)
    listed = [
        s for given in sources for s in (given if isinstance(given, list | tuple) else [given])
    ]
    return read_sources(listed, settled, runner)


def load_table(source: Source, *, text: Sequence[str] = (), **options: Any) -> Table:
    """A table in which every row counts, with its columns typed. Those in `text` stay text."""
    settled = read_options(**options)
    if is_frame(source):
        return typed(table_of(source, settled), settled, text)
    if is_url(source) or not (isinstance(source, str) or hasattr(source, "__fspath__")):
        raise CapcastError("a table is a CSV, xlsx or Parquet file, or a data frame")
    table = largest_table_in(File.open(source), settled)
    if table.overfull:
        raise CapcastError(table.overfull)
    return typed(table, settled, text)


def read_options(**options: Any) -> ReadOptions:
    known = [option.name for option in fields(ReadOptions)]
    if unknown := sorted(options.keys() - known):
        raise unknown_name("option", unknown[0], known)
    return ReadOptions(**options)
