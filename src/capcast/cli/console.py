"""Where commands print: results on standard output, all else on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console

from capcast.report.text import printable

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    messages.print(printable(message), soft_wrap=True)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say why the first run after an install is slow."""
    from capcast.compiled import compile_listeners

    once = cache(lambda: say("Compiling for this computer. Later runs start at once."))
    compile_listeners.append(once)
    try:
        yield
    finally:
        compile_listeners.remove(once)
