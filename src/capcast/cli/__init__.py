"""The command line. Each command's file takes its spec, calls the API and prints.

Nothing is imported before `main` is ready for Ctrl-C.
"""

import atexit
import gc
import io
import signal
import sys

lazy from capcast.cli.app import app_for
lazy from capcast.cli.console import say
lazy from capcast.core.errors import CapcastError

_INTERRUPTED = 130  # the status that Typer gives Ctrl-C


def main() -> None:
    try:
        _run()
    except BaseException as ended:
        if _is_ctrl_c(ended):
            # Files are tidied by now. Do not wait for threads, and let a shell's loop stop too.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        raise


def _run() -> None:
    # Libraries make many objects that last. Looking through them slows the start and the end.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that a locale cannot spell
    try:
        app_for(sys.argv[1:])(prog_name="capcast")
    except CapcastError as error:
        say(str(error))
        sys.exit(2)


def _is_ctrl_c(error: BaseException | None) -> bool:
    """A library that is interrupted while it loads may raise an error of its own in its place."""
    if isinstance(error, SystemExit):
        return error.code == _INTERRUPTED
    if error is None or isinstance(error, KeyboardInterrupt):
        return error is not None
    return _is_ctrl_c(error.__cause__) or _is_ctrl_c(error.__context__)
