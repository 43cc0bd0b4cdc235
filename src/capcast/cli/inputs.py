"""The SOURCE argument and the options for reading it, shared by every command."""

import time
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from capcast.cli.console import heed_ctrl_c, say
from capcast.cli.option_groups import Command, in_panel, taking
from capcast.cli.progress import progress
from capcast.core.durations import SECOND

if TYPE_CHECKING:
    from capcast.core.history import History
    from capcast.runtime.fleet import Fleet

Text = str | None
Texts = list[str] | None

_SOURCES = "Files, folders, a store, a Prometheus URL, or - for standard input."
_MOST_NOTES = 20

Cluster = Annotated[
    Text, Option(metavar="ADDRESS", help="Work on the Dask cluster at tcp://HOST:8786.")
]


_any, _table, _server = map(in_panel, ("Choosing history", "Reading files", "Prometheus"))


@dataclass(frozen=True)
class Inputs:
    sources: Annotated[Texts, Argument(metavar="SOURCE...", help=_SOURCES)] = None
    host: Annotated[Texts, _any("PATTERN", "Only these hosts, such as 'web-*,db-1'.")] = None
    metric: Annotated[Texts, _any("PATTERN", "Only these metrics, such as 'disk:*'.")] = None
    since: Annotated[Text, _any("DATE", "Start at a date, or keep only the last 30d.")] = None
    exclude: Annotated[Texts, _any("START..END", "Ignore an incident; may be repeated.")] = None
    timezone: Annotated[Text, _any("ZONE", "The hosts' clock, such as Europe/Berlin.")] = None

    date_order: Annotated[Text, _table("dmy|mdy|ymd", "How to read a date like 03/04/26.")] = None
    decimal: Annotated[Text, _table("point|comma", "How to read a number like 1,234.")] = None
    time_column: Annotated[Text, _table("NAME", "The column of times.")] = None
    host_column: Annotated[Text, _table("NAME", "The column of hosts' names.")] = None
    metric_column: Annotated[Text, _table("NAME", "The column of metrics' names.")] = None
    value_column: Annotated[Texts, _table("NAME", "A column of values; may be repeated.")] = None
    sheet: Annotated[Text, _table("NAME", "Only this sheet of a workbook.")] = None

    preset: Annotated[Text, _server("NAME", "node (the default) or kubernetes.")] = None
    query: Annotated[Texts, _server("NAME=PROMQL", "Fetch this instead; may be repeated.")] = None
    match: Annotated[Texts, _server("LABEL=VALUE", "What a preset's series must have.")] = None
    span: Annotated[Text, _server("DURATION", "How far back to fetch; 90d if not given.")] = None
    until: Annotated[Text, _server("DATE", "Fetch up to this time, not up to now.")] = None
    resolution: Annotated[Text, _server("DURATION", "Step of the peaks; 5m if not given.")] = None
    token_file: Annotated[Path | None, _server("FILE", "A bearer token; or CAPCAST_TOKEN.")] = None
    user: Annotated[Text, _server("NAME", "User for basic auth; or CAPCAST_USER.")] = None
    password_file: Annotated[Path | None, _server("FILE", "Or CAPCAST_PASSWORD.")] = None
    ca_file: Annotated[Path | None, _server("FILE", "Certificate of a private CA.")] = None
    client_cert: Annotated[Path | None, _server("FILE", "Client certificate and key, PEM.")] = None
    header: Annotated[Texts, _server("'NAME: VALUE'", "Or @FILE of such lines.")] = field(
        default=None, repr=False
    )
    param: Annotated[Texts, _server("NAME=VALUE", "Sent with each query.")] = field(
        default=None, repr=False
    )

    @property
    def options(self) -> dict[str, Any]:
        """What the user gave, as keywords for `capcast.read`."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: value for name, value in given.items() if name != "sources"}

    def read(self) -> History:
        return self.fleet().whole()

    def fleet(self, cluster: str | None = None) -> Fleet:
        """Read the sources, and say what was understood."""
        from capcast.api.reading import read_fleet
        from capcast.report.terminal.history import staleness, summary

        with progress("Reading") as advance:
            sources = self.sources or ()
            history = read_fleet(*sources, **self.options, cluster=cluster, progress=advance)
        say(summary(history))
        for note in history.notes[:_MOST_NOTES]:
            say(note)
        if len(history.notes) > _MOST_NOTES:
            say(f"... and {len(history.notes) - _MOST_NOTES:,} more notes like these.")
        if warning := staleness(history, now=int(time.time()) * SECOND):
            say(warning)
        return history


def takes_inputs(command: Command) -> Command:
    """Give a command the options of `Inputs`, and let Ctrl-C end it wherever it waits."""

    @wraps(command)
    def interruptible(**given: Any) -> None:
        heed_ctrl_c()
        command(**given)

    return taking("inputs", Inputs)(interruptible)
