"""Where commands print: results on standard output, all else on standard error."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from rich.console import Console
lazy from rich.progress import Progress

from capcast.report.text import printable
lazy from capcast.runtime.compiled import compile_listeners

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(*lines: str) -> None:
    """Tell the user something that is not the result."""
    for line in lines:
        messages.print(printable(line), soft_wrap=True)


def heed_ctrl_c() -> None:
    """Importing Polars makes a wait for a pipe, a server or a thread resume after Ctrl-C."""
    import_module("polars")
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say why the first run after an install is slow."""
    once = cache(lambda: say("Compiling for this computer. Later runs start at once."))
    compile_listeners.append(once)
    try:
        yield
    finally:
        compile_listeners.remove(once)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Give `advance(done, total)`. In a terminal, a bar shows from its first call."""
    if not messages.is_terminal:
        yield lambda done, total: None
        return
    bar = Progress(console=messages, transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=None)

    def advance(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
