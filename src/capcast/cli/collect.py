"""`capcast collect`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy from capcast.api.collecting import record
lazy from capcast.cli.console import say
lazy from capcast.settings.collect import CollectSpec


def command(spec: CollectSpec) -> None:
    """Sample this computer, until stopped, into a store that the other commands read.

    Example: capcast collect history --interval 1m --keep 1y
    """
    with until_stopped():
        record(spec, say_if_possible)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM are how a service ends well."""
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, handler)


def say_if_possible(message: str) -> None:
    with suppress(OSError):  # the log may be on the disk that is full
        say(message)
