"""Work on this computer: a few batches at a time, with a large fleet put aside on disk."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Sequence
from functools import cached_property, partial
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
        results: list[Any] = []
        if progress:
            progress(0, len(tasks))
        for result in in_threads(_perform, tasks, _AT_ONCE):
            results.append(result)
            if progress:
                progress(len(results), len(tasks))
        return results

    def keep(self, tasks: Sequence[Task], progress: Progress | None = None) -> list[Any]:
        spill = _SpillFile(room=MEMORY)

        def spilling(task: Task) -> Task:
            return Task(lambda given: spill.put(task.work(given)), task.given)

        return self.run(tasks if len(tasks) == 1 else [*map(spilling, tasks)], progress)


def _perform(task: Task) -> Any:
    work, given = task
    return work(given() if isinstance(given, partial) else given)


class _SpillFile:
    """A temporary file without a name, which no one else can open and no crash leaves behind."""

    def __init__(self, room: int) -> None:
        self._room, self._lock = room, Lock()

    def put(self, history: History) -> History | partial[History]:
        """The history itself while there is room in memory, and then a way to get it back."""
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
        return partial(self._get, place)

    def _get(self, place: int) -> History:
        with self._lock:
            self._file.seek(place)
            return pickle.load(self._file)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
