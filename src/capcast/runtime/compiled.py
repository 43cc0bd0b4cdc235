"""How hot loops run: as Numba kernels, compiled at their first call and then cached."""

from collections.abc import Callable
from functools import update_wrapper
from threading import Lock
from typing import Any, cast

lazy from capcast.runtime.kernel_cache import cached_dispatcher

compile_listeners: list[Callable[[], None]] = []
"""Each is called whenever a kernel is not in the cache."""

_loading = Lock()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop over plain arrays. NaN keeps its meaning, and x / 0 is inf as in NumPy."""
    return cast(Function, _Kernel(function, fastmath=False))


def finite_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose numbers are all finite, which lets the compiler vectorise its sums."""
    return cast(Function, _Kernel(function, fastmath=True))


class _Kernel:
    """Importing Numba is slow, so it waits until a kernel is called."""

    def __init__(self, function: Callable[..., Any], *, fastmath: bool) -> None:
        update_wrapper(self, function)
        self._function, self._fastmath = function, fastmath
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return (self._dispatcher or self._loaded())(*arguments, **named)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks for when one kernel calls another."""
        return self._loaded()._numba_type_

    def _loaded(self) -> Any:
        with _loading:
            if self._dispatcher is None:
                self._dispatcher = cached_dispatcher(
                    self._function, self._fastmath, _tell_listeners
                )
        return self._dispatcher


def _tell_listeners() -> None:
    for listener in compile_listeners:
        listener()
