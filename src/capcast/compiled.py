"""How hot loops run: as cached Numba kernels, on slices of the fleet, one thread a core."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile a loop over plain arrays. NaN keeps its meaning, and x / 0 is inf as in NumPy."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def finite_kernel(function: Function) -> Function:
    """A kernel whose numbers are all finite, which lets the compiler vectorise its sums."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
    return cast(Function, compile_(function))


def in_parallel(work: Callable[[slice], Result], count: int, chunk: int) -> list[Result]:
    """Call `work` on consecutive slices of range(count), on all cores, and keep their order.

    Threads stand in for Numba's `prange`, which compiles several times slower, cannot be
    interrupted and cannot run NumPy's sorts and matrix products between its loops.
    """
    slices = [slice(start, min(start + chunk, count)) for start in range(0, count, chunk)]
    with _blas().limit(limits=1, user_api="blas"):
        if len(slices) <= 1:
            return [work(rows) for rows in slices]
        pool = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)
        try:
            return list(pool.map(work, slices))
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()
