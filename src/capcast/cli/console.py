"""Where commands print: results on standard output, all else on standard error."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from rich.console import Console

from capcast.report.text import printable

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    messages.print(printable(message), soft_wrap=True)


def heed_ctrl_c() -> None:
    """Importing Polars makes a wait for a pipe, a server or a thread resume after Ctrl-C."""
    import_module("polars")
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say why the first run after an install is slow."""
    from capcast.runtime.compiled import compile_listeners

    once = cache(lambda: say("Compiling for this computer. Later runs start at once."))
    compile_listeners.append(once)
    try:
        yield
    finally:
        compile_listeners.remove(once)
