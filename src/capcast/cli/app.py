"""The commands, each with the options of its spec."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import Field
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperCommand, TyperGroup

lazy from capcast.cli.console import say
lazy from capcast.settings.spec import REQUIRED, flag, offer
lazy from capcast.settings.verb import CONFIG, VerbSpec

COMMANDS = (
    "plan",
    "forecast",
    "whatif",
    "place",
    "cpus",
    "commit",
    "backtest",
    "read",
    "collect",
    "serve",
)

_ARGUMENTS = ("sources", "store")


class _PlainFlags:
    """Typer would print `<bool>` after each flag, and `<list[str]>` after an argument."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for each in parameters:
            if getattr(each, "is_flag", False):
                each.metavar = ""
            elif each.param_type_name == "argument":
                each.display_type_rich = lambda ctx: None
        return parameters


class _Command(_PlainFlags, TyperCommand):
    pass


class _Commands(_PlainFlags, TyperGroup):
    pass


def app_for(words: Sequence[str]) -> typer.Typer:
    """Only a command among the words gets its options. No words may be the shell, completing."""
    app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in COMMANDS:
        run = import_module(f"capcast.cli.{name}").command
        command = _with_options(run) if name in words or not words else lambda: None
        app.command(name, cls=_Command, help=inspect.getdoc(run))(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"capcast {version('capcast')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """What runs out, when, and how much you need, from the history you already have.

    Example: capcast plan usage.csv --horizon 90d --report plan.html
    """


def _with_options(run: Callable[[Any], None]) -> Callable[..., None]:
    """Typer only gathers the words. The spec, which is the type of `run`'s one, checks them."""
    kind: type[VerbSpec] = inspect.get_annotations(run)["spec"]

    def command(**given: Any) -> None:
        sources = given.get("sources") or []
        if len(sources) == 1 and sources[0].endswith(".toml") and not given["config"]:
            given |= {"config": sources[0], "sources": None}
        spec = kind.of(given, found=Path(CONFIG) if Path(CONFIG).is_file() else None)
        if spec.config and not given["config"]:
            say(f"Using {CONFIG}.")
        run(spec)

    parameters = [_parameter(each) for _, each in kind.flattened() if offer(each).help]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _parameter(field: Field[Any]) -> inspect.Parameter:
    """None stands for an option that was not typed, so that the file's value can hold."""
    how, default, name = offer(field), field.default, field.name
    names = how.flags or (flag(name),)
    kind: Any = list[str] if isinstance(default, tuple) else str
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    if isinstance(default, bool):
        kind, shown = bool, None
        names = (f"{flag(name)}/{flag('no_' + name)}",) if default else names
    text = (
        rf"{how.help} [dim]\[default: {shown}][/]" if shown and shown is not REQUIRED else how.help
    )
    looks: dict[str, Any] = {"metavar": how.metavar, "help": text, "rich_help_panel": how.panel}
    info = (
        typer.Argument(**looks)
        if name in _ARGUMENTS and not how.flags
        else typer.Option(*names, **looks)
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, info]
    )
