"""The reader of a format whose files can each be read alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from capcast.core.history import History
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File
from capcast.sources.layout.hosts import hosts_of
from capcast.sources.tools.meanings import Meanings, with_resources
from capcast.sources.tools.pieces import UNNAMED, Piece, assemble


def each_file(
    read: Callable[[File, ReadOptions], Iterable[Piece | str]], meanings: Meanings | None = None
) -> Callable[[Sequence[File], ReadOptions], History]:
    """From a function that gives one file's pieces, and any notes on it."""

    def read_all(files: Sequence[File], options: ReadOptions) -> History:
        found = {file.name: list(read(file, options)) for file in files}
        notes = [item for items in found.values() for item in items if isinstance(item, str)]
        pieces = {name: [p for p in items if isinstance(p, Piece)] for name, items in found.items()}
        history = assemble(_with_hosts(pieces), files, options, notes)
        return with_resources(history, meanings) if meanings else history

    return read_all


def _with_hosts(by_file: Mapping[str, Sequence[Piece]]) -> list[Piece]:
    """Name hosts after their files, or by an alias that no other host has."""
    unnamed = [(file, p) for file, pieces in by_file.items() for p in pieces if UNNAMED in p.host]
    samples = (
        pl.LazyFrame({"time": p.times, "value": p.values}).with_columns(
            file=pl.lit(file), series=pl.lit(p.host + p.metric)
        )
        for file, p in unnamed
    )
    files = hosts_of(dict(unnamed), pl.concat(samples)) if unnamed else {}
    aliases = {p.host: p.alias for pieces in by_file.values() for p in pieces if p.alias}
    uses = Counter(aliases.values())
    hosts = {host: name if uses[name] == 1 else host for host, name in aliases.items()}
    return [
        replace(piece, host=hosts.get(piece.host, piece.host).replace(UNNAMED, files.get(file, "")))
        for file, pieces in by_file.items()
        for piece in pieces
    ]
