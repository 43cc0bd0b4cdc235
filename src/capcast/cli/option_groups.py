"""Options that belong together: under a heading in the help, or as the fields of a dataclass."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from typer import Option

Command = Callable[..., None]


def in_panel(panel: str) -> Callable[..., Any]:
    """Makes options, from a metavar, a help text and any names, under this heading."""

    def option(metavar: str | None, text: str, *names: str) -> Any:
        return Option(*names, metavar=metavar, help=text, rich_help_panel=panel)

    return option


def taking(name: str, group: Callable[..., object]) -> Callable[[Command], Command]:
    """Show Typer the fields of `group` in the place of a command's parameter `name`."""
    shared = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**given: Any) -> None:
            gathered = group(**{field: given.pop(field) for field in shared})
            command(**given, **{name: gathered})

        own = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate
