"""`capcast collect`."""

import signal
from contextlib import suppress

lazy from capcast.api.collecting import record
lazy from capcast.cli.console import say
lazy from capcast.settings.collect import CollectSpec


def command(spec: CollectSpec) -> None:
    """Sample this computer, until stopped, into a store that the other commands read.

    Example: capcast collect history --interval 1m --keep 1y
    """
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            record(spec, _say_if_possible)
    finally:
        signal.signal(signal.SIGTERM, handler)


def _say_if_possible(message: str) -> None:
    with suppress(OSError):  # the log may be on the disk that is full
        say(message)
