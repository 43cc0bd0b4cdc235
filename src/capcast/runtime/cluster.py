"""Work on a Dask cluster. Its scheduler places the tasks, and repeats those of a lost worker."""

import re
import time
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, Self

lazy import distributed

from capcast.core.errors import CapcastError
from capcast.runtime.runner import CannotRun, Progress, Task
from capcast.runtime.threads import on_cores

PATIENCE = 60  # seconds without a worker, which a cluster that scales from none may need
CONNECTING = 10  # seconds

_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")
_TASKS_A_THREAD = 4


class DaskRunner:
    def __init__(self, client: Any) -> None:
        self._client, self._name = client, client.scheduler.address
        self._refuse_other_versions()

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a Dask client, which stays the caller's, or from a scheduler's address."""
        if not find_spec("distributed"):
            raise CapcastError("--cluster needs Dask; pip install 'capcast[dask]'")
        if isinstance(given, distributed.Client):
            if given.status != "running":
                raise CapcastError("the Dask client is closed; open a new one")
            return cls(given)
        if not (isinstance(given, str) and _ADDRESS.fullmatch(given)):
            raise CapcastError("--cluster takes a Dask scheduler's address, as tcp://HOST:8786")
        try:
            client = distributed.Client(given, timeout=CONNECTING, set_as_default=False)
        except (OSError, OverflowError, RuntimeError, TypeError, ValueError) as error:
            raise CannotRun(
                f"{given}: cannot reach a Dask scheduler ({error}); "
                "check that `dask scheduler` runs there"
            ) from None
        cluster = cls(client)
        weakref.finalize(cluster, client.close, timeout=2)
        return cluster

    def batch_size(self, series: int, least: int) -> int:
        """Workers share the overhead, so even a small fleet goes to all of them."""
        with self._explained():
            return -(-series // (_TASKS_A_THREAD * max(self._threads(), 1)))

    def run(self, tasks: Sequence[Task], progress: Progress | None = None) -> list[Any]:
        futures = self.keep(tasks, progress)
        with self._explained():
            results = self._client.gather(futures)
        for result in results:
            if isinstance(result, CapcastError):
                raise result
        return results

    def keep(self, tasks: Sequence[Task], progress: Progress | None = None) -> list[Any]:
        with self._explained():
            futures = [self._submit(task) for task in tasks]
            try:
                self._wait(futures, progress)
            except BaseException:
                with suppress(Exception):
                    self._client.cancel(futures)
                raise
        return futures

    def _submit(self, task: Task) -> Any:
        # Samples travel in the task, since scattered data is lost with the worker that holds it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            key = f"capcast-{uuid.uuid4().hex}"
            return self._client.submit(partial(_perform, task.work), task.given, key=key)

    def _wait(self, futures: list[Any], progress: Progress | None) -> None:
        last_worker_seen = time.monotonic()
        while True:
            for future in futures:
                if future.status in ("error", "cancelled"):
                    future.result()
            waiting = [future for future in futures if future.status != "finished"]
            if progress:
                progress(len(futures) - len(waiting), len(futures))
            if not waiting:
                return
            try:
                distributed.wait(waiting[:64], timeout=0.5, return_when="FIRST_COMPLETED")
            except TimeoutError:
                last_worker_seen = time.monotonic() if self._threads() else last_worker_seen
            if time.monotonic() - last_worker_seen > PATIENCE and not self._threads():
                raise CannotRun(f"{self._name}: has no workers; start `dask worker {self._name}`")

    def _threads(self) -> int:
        if self._client.status != "running":
            raise CancelledError
        return sum(self._client.nthreads().values())

    def _refuse_other_versions(self) -> None:
        ours = version("capcast")
        with self._explained():
            found = self._client.run(version, "capcast", on_error="return")
        for worker, theirs in found.items():
            if theirs != ours and not isinstance(theirs, OSError):  # that one has just been lost
                raise CannotRun(f"the worker {worker} lacks capcast {ours}; install it there")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._client.as_current():
                yield
        except distributed.KilledWorker:
            raise CannotRun(
                f"{self._name}: one batch ended several workers; give each thread 1 GB of memory"
            ) from None
        except CancelledError, OSError:
            raise CannotRun(f"{self._name}: lost the scheduler; check that it still runs") from None


def _perform(work: Callable[[Any], Any], given: Any) -> Any:
    """A user's mistake comes back as a result, which keeps it and its task out of Dask's logs."""
    if isinstance(given, CapcastError):
        return given
    try:
        with on_cores(1):
            return work(given)
    except CapcastError as error:
        return error.with_traceback(None)
