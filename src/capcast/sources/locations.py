"""What a source's name stands for: a server, or files and stores."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from capcast.core.errors import CapcastError, unreadable
lazy from capcast.sources.store.layout import is_store


def is_url(source: object) -> bool:
    return isinstance(source, str) and re.match(r"(?i)\s*https?://", source) is not None


def paths_of(source: object) -> Iterator[tuple[str | Path, bool]]:
    """The files and stores that a source stands for, and whether the user named each."""
    if not isinstance(source, str | os.PathLike):
        raise CapcastError(f"cannot read a {type(source).__name__}; give a path or a data frame")
    if (name := os.fspath(source)) == "-":
        yield name, True
        return
    if "://" in name or re.match(r"[^/\\]*:[^/\\]*@", name):  # it may hold a password
        raise CapcastError("a server's address starts with http:// or https://")
    path = os.path.expanduser(name)  # noqa: PTH111
    found = [path] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
    if not found:
        raise CapcastError(f"{name}: no such file or folder")
    for match in map(Path, found):
        if not match.is_dir():
            yield match, True
        elif inside := list(_inside(match)):
            yield from ((path, False) for path in inside)
        else:
            raise CapcastError(f"{match}: is a folder without files")


def refuse_within_store(output: Path) -> None:
    """A store takes any Parquet file with a date for its name to be that day's samples."""
    path = output.resolve()
    is_own = re.fullmatch(r"(?i)\d{4}-\d\d-\d\d\.parquet|capcast-store\.json", path.name)
    if is_own and is_store(path.parent):
        raise CapcastError(f"{output}: would be part of that store; write it somewhere else")


def _inside(folder: Path) -> Iterator[Path]:
    if is_store(folder):
        yield folder
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise unreadable(folder, error) from None
    for path in paths:
        if path.name.startswith((".", "~$", "_SUCCESS", "_metadata", "_common_metadata")):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _inside(path)
