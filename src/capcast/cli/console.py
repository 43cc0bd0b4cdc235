"""Where commands print: results on standard output, all else on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this computer. Later runs start at once.")

        def on_end(self, _: Any) -> None: ...

    with event.install_listener("numba:compile", Announcer()):
        yield
