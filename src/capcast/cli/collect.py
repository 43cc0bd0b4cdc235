"""`capcast collect`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capcast.cli.console import say


def command(
    store: Annotated[Path, Argument(help="The store's folder; made if need be.")] = Path(
        "capcast-store"
    ),
    interval: Annotated[str, Option(help="Time between samples.")] = "10s",
    count: Annotated[int | None, Option(help="Stop after this many samples.")] = None,
    duration: Annotated[str | None, Option(help="Stop after this long.")] = None,
    keep: Annotated[
        str | None, Option(help="Drop days older than this, such as 1y.", show_default="keep all")
    ] = None,
    host: Annotated[str | None, Option(help="Name to use.", show_default="the host name")] = None,
    timezone: Annotated[
        str | None, Option(help="Zone of its working day.", show_default="the computer's")
    ] = None,
) -> None:
    """Sample this computer, until stopped, into a store that the other commands read.

    Example: capcast collect history --interval 1m --keep 1y
    """
    from capcast.api.collecting import collect

    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            collect(
                store,
                interval=interval,
                count=count,
                duration=duration,
                keep=keep,
                host=host,
                timezone=timezone,
                report=_say_if_possible,
            )
    finally:
        signal.signal(signal.SIGTERM, handler)


def _say_if_possible(message: str) -> None:
    with suppress(OSError):  # the log may be on the disk that is full
        say(message)
