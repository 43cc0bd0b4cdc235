"""Work on all cores, in threads. Kernels, NumPy and Polars all let go of the interpreter."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event
from typing import Any

import polars as pl
lazy from threadpoolctl import ThreadpoolController

_POLL = 0.1  # seconds; under Polars' signal handler, an endless wait never sees Ctrl-C

# Work that is already in a thread divides that thread's share of the cores, and ends with it.
_share: ContextVar[int | None] = ContextVar("share", default=None)
_stops: ContextVar[tuple[Event, ...]] = ContextVar("stops", default=())


def cores() -> int:
    """Polars counts only those that a container may use, and heeds POLARS_MAX_THREADS."""
    return _share.get() or pl.thread_pool_size()


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    token = _share.set(count)
    try:
        yield
    finally:
        _share.reset(token)


def in_parallel[Result](work: Callable[[slice], Result], count: int, chunk: int) -> list[Result]:
    """Call `work` on consecutive slices of range(count), on all cores, and keep their order.

    Threads stand in for Numba's `prange`, which compiles several times slower, cannot be
    interrupted and cannot run NumPy's sorts and matrix products between its loops.
    """
    slices = [slice(start, min(start + chunk, count)) for start in range(0, count, chunk)]
    return list(in_threads(work, slices, cores()))


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], most: int
) -> Iterator[Result]:
    """The results in order. After an error or Ctrl-C, nothing more is begun at any depth."""
    threads, stops = min(most, cores(), len(items)), (*_stops.get(), Event())

    def unless_stopped(item: Item) -> Result:
        if any(stop.is_set() for stop in stops):
            raise CancelledError
        return work(item)

    def inherit(share: int) -> None:
        _share.set(share)
        _stops.set(stops)

    with _blas().limit(limits=1, user_api="blas"):
        if threads <= 1:
            yield from map(unless_stopped, items)
            return
        pool = ThreadPoolExecutor(threads, initializer=inherit, initargs=(cores() // threads,))
        try:
            for future in [pool.submit(unless_stopped, item) for item in items]:
                while not wait([future], _POLL).done:
                    pass
                yield future.result()
        finally:
            stops[-1].set()
            pool.shutdown(wait=False, cancel_futures=True)


@cache
def _blas() -> Any:
    return ThreadpoolController()
