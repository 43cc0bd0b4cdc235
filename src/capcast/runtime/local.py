"""Work on this computer: a few batches at a time, with a large fleet put aside on disk."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import IO, Any

from capcast.core.history import History
from capcast.runtime.runner import CannotRun, Progress, Task
from capcast.runtime.threads import in_threads

MEMORY = 256 * 2**20  # bytes of samples, beyond which a fleet's parts go to disk

_AT_ONCE = 4  # batches; further cores work inside them, so that memory does not grow with cores
_BATCHES = 8


class Local:
    def batch_size(self, series: int, least: int) -> int:
        return max(-(-series // _BATCHES), least)

    def run(self, tasks: Sequence[Task], progress: Progress | None = None) -> list[Any]:
        return list(_results(tasks, progress))

    def keep(self, tasks: Sequence[Task], progress: Progress | None = None) -> list[Any]:
        shelf = _Shelf(room=MEMORY)

        def shelving(task: Task) -> Task:
            return Task(lambda given: shelf.put(task.work(given)), task.given)

        return self.run(tasks if len(tasks) == 1 else [*map(shelving, tasks)], progress)


def _results(tasks: Sequence[Task], progress: Progress | None) -> Iterator[Any]:
    if progress:
        progress(0, len(tasks))
    for done, result in enumerate(in_threads(_perform, tasks, _AT_ONCE), start=1):
        if progress:
            progress(done, len(tasks))
        yield result


def _perform(task: Task) -> Any:
    work, given = task
    return work(given.shelf.get(given.place) if isinstance(given, _Shelved) else given)


@dataclass(frozen=True)
class _Shelved:
    shelf: _Shelf
    place: int


class _Shelf:
    """A temporary file without a name, which no one else can open and no crash leaves behind."""

    def __init__(self, room: int) -> None:
        self._room, self._lock = room, Lock()

    def put(self, history: History) -> History | _Shelved:
        with self._lock:
            self._room -= history.times.nbytes + history.values.nbytes
            if self._room >= 0:
                return history
            try:
                place = self._file.seek(0, os.SEEK_END)
                pickle.dump(history, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError as error:
                raise CannotRun(
                    f"cannot put a large fleet aside in the temporary folder: {error.strerror}; "
                    "set TMPDIR to a folder with room for 16 bytes a sample"
                ) from None
        return _Shelved(self, place)

    def get(self, place: int) -> History:
        with self._lock:
            self._file.seek(place)
            return pickle.load(self._file)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
