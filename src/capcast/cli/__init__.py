"""The command line. Each command's file parses, calls the API and prints."""

import atexit
import gc
import io
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from capcast.cli.console import say
from capcast.core.errors import CapcastError

COMMANDS = ("plan", "forecast", "whatif", "place", "cpus", "backtest", "read", "collect")

_INTERRUPTED = 130  # the status that Typer gives Ctrl-C

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for _name in COMMANDS:
    app.command(_name)(import_module(f"capcast.cli.{_name}").command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"capcast {version('capcast')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """What runs out, when, and how much you need, from the history you already have.

    Example: capcast plan usage.csv --horizon 90d --report plan.html
    """


def main() -> None:
    # Libraries make many objects that last. Looking through them slows the start and the end.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that a locale cannot spell
    try:
        app(prog_name="capcast")
    except CapcastError as error:
        say(str(error))
        sys.exit(2)
    except SystemExit as ended:
        if ended.code == _INTERRUPTED:
            # Files are tidied by now. Do not wait for threads, and let a shell's loop stop too.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        raise
