"""The SOURCE argument and the options for reading it, shared by every command."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from capcast.cli.console import say

if TYPE_CHECKING:
    from capcast.history import History

_PANEL = "Reading sources"


@dataclass(frozen=True)
class Inputs:
    sources: Annotated[list[str] | None, Argument(metavar="SOURCE...", help="Files or -.")] = None
    date_order: Annotated[str | None, Option(help="dmy or mdy.", rich_help_panel=_PANEL)] = None
    timezone: Annotated[str | None, Option(help="Zone of times.", rich_help_panel=_PANEL)] = None

    def read(self) -> "History":
        """Read the sources, and say what was understood."""
        from capcast.api.reading import read

        options = asdict(self)
        history = read(*options.pop("sources") or (), **options)
        for note in history.notes:
            say(note)
        return history


def takes_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Inputs` in the place of a command's first parameter."""
    shared = inspect.signature(Inputs).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def wrapper(**given: Any) -> None:
        command(Inputs(**{name: given.pop(name) for name in shared}), **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
