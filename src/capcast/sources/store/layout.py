"""Where things are in a store, and how writers take turns. Readers take no lock."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Self

lazy import filelock

from capcast.core.errors import CapcastError
from capcast.runtime.atomic import replacing

FORMAT = 1
MARKER = "capcast-store.json"
_EPOCH = date(1970, 1, 1)


def is_store(path: str | Path) -> bool:
    return os.path.isfile(Path(path, MARKER))  # noqa: PTH113 (it never raises)


def check_store(path: str | Path) -> None:
    """Refuse a place that is neither a store that this release knows, nor free to become one."""
    with _explained(path):
        names = [entry.name for entry in Path(path).iterdir()] if Path(path).exists() else []
    if MARKER in names:
        Store.open(path)
    elif any(name != "lost+found" and not name.startswith(".") for name in names):
        raise CapcastError(f"{path}: holds other files; name a new or empty folder for the store")


@dataclass(frozen=True)
class Store:
    path: Path

    @classmethod
    def open(cls, path: str | Path) -> Self:
        marker = Path(path, MARKER)
        try:
            with _explained(path):
                version = json.loads(marker.read_bytes())["format"]
        except KeyError, TypeError, ValueError:
            raise CapcastError(f'{marker}: is damaged; it should hold {{"format": 1}}') from None
        if version != FORMAT:
            raise CapcastError(
                f"{path}: is a store of format {version}, and this release knows only format "
                f"{FORMAT}; upgrade capcast"
            )
        return cls(Path(path))

    @classmethod
    def create(cls, path: str | Path) -> Self:
        """Open a store for writing, and make it first if need be."""
        check_store(path)
        store = cls(Path(path))
        if not is_store(path):
            with _explained(path):
                store.path.mkdir(parents=True, exist_ok=True)
            with store.writing_days(), durably(store.path / MARKER) as scratch:
                scratch.write_text(json.dumps({"format": FORMAT}) + "\n")
        return store

    def journals(self) -> list[Path]:
        return self._files(".journal")

    def new_journal(self) -> Path:
        return self.path / f"{time.time_ns()}-{os.getpid()}.journal"

    def day_file(self, day: int) -> Path:
        return self.path / f"{_EPOCH + timedelta(day)}.parquet"

    def days(self) -> list[int]:
        """The days, counted from 1970, that have a file."""
        days = []
        for file in self._files(".parquet"):
            with suppress(ValueError):  # someone's own file, such as the --out of a command
                day = (date.fromisoformat(file.stem) - _EPOCH).days
                if file == self.day_file(day):
                    days.append(day)
        return days

    def collecting(self) -> AbstractContextManager[object]:
        """Be the only collector, or refuse to start."""
        return self._locked("collect", "another collector is writing here")

    def serving(self) -> AbstractContextManager[object]:
        return self._locked("serve", "another `capcast serve` uses it")

    @contextmanager
    def writing_days(self) -> Iterator[None]:
        """Wait to be the only one who changes the files of days."""
        with self._locked("write"), _explained(self.path):
            for leftover in self.path.glob(".????-??-??.parquet.*.part"):
                leftover.unlink()
            yield

    def _locked(self, name: str, refusal: str = "") -> AbstractContextManager[object]:
        """Wait for a lock, or with a `refusal` raise that. Every release locks the same files."""
        lock = filelock.FileLock(self.path / f".{name}.lock", preserve_lock_file=True)
        with _explained(self.path), suppress(filelock.Timeout):
            return lock.acquire(blocking=not refusal)
        raise CapcastError(f"{self.path}: {refusal}; stop it, or use another store")

    def _files(self, suffix: str) -> list[Path]:
        with _explained(self.path):
            found = [file for file in self.path.iterdir() if file.suffix == suffix]
        return sorted(file for file in found if file.name[0].isdigit())


@contextmanager
def durably(path: Path) -> Iterator[Path]:
    """Replace a file so that a power cut leaves either the old one or the new one."""
    with replacing(path) as scratch:
        yield scratch
        with scratch.open("ab") as file:
            os.fsync(file.fileno())
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    with suppress(OSError):  # Windows and some network filesystems cannot
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except NotADirectoryError:
        raise CapcastError(f"{path}: is not a folder; name a folder for the store") from None
    except OSError as error:
        raise CapcastError(f"{path}: cannot be used as a store: {error.strerror}") from None
