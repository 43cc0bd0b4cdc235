"""Numba's cache of compiled code, made quick to load from and safe on a read-only install."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


def cached_dispatcher(
    function: Callable[..., Any], fastmath: bool, on_miss: Callable[[], None]
) -> Any:
    """The cache lies beside the source or, if that is read-only, in the user's cache folder."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    try:
        dispatcher._cache = _Cache(function)
        dispatcher._cache.on_miss = on_miss
    except RuntimeError:  # there is no folder to write to, so every run compiles
        on_miss()
    return dispatcher


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own loads the whole compiler first, though cached code needs only the runtime."""
        rtsys.initialize(context)
        with suppress(OSError):
            if found := self._load_overload(signature, context):
                return found
        return self.on_miss()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk is no reason to lose the answer
            super().save_overload(signature, compiled)
