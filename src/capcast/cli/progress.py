"""A progress bar for long work, on standard error and only in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from capcast.cli.console import messages


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Give `advance(done, total)`. The bar shows from its first call, and goes at the end."""
    if not messages.is_terminal:
        yield lambda done, total: None
        return
    from rich.progress import Progress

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
