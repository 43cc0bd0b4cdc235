"""Which sources to read, and how."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

lazy from pydantic import BeforeValidator, Field

from capcast.core.errors import CapcastError
from capcast.settings.spec import Spec, option, output
from capcast.settings.values import (
    Date,
    DateOrLength,
    FileName,
    Length,
    NewFile,
    Source,
    Sources,
    Text,
    Texts,
    listed,
    must_be,
)
from capcast.settings.verb import VerbSpec

type DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"], BeforeValidator(_word), must_be("dmy or mdy or ymd")
]
type DecimalMark = Annotated[
    str, Field(pattern="^[.,]$"), BeforeValidator(_word), must_be("point or comma")
]
type Headers = Annotated[Texts, BeforeValidator(partial(listed, between=": "))]

_FOR_SERVERS = ("preset", "query", "match", "span", "until", "resolution")

_any = partial(option, panel="Choosing history")
_table = partial(option, panel="Reading files")
_internal = partial(option, in_file=False, in_python=False)
_server = partial(option, panel="Prometheus")
_access = partial(_server, in_file=False)  # a file in git is no place for credentials


def _word(given: object) -> str:
    word = str(given).lower()
    return {"point": ".", "comma": ","}.get(word, word)


class ReadOptions(Spec):
    """The options of `capcast read`. One that may be repeated there takes a list, or one text."""

    host: Texts = _any((), "PATTERN", "Only these hosts, such as 'web-*,db-1'.")
    metric: Texts = _any((), "PATTERN", "Only these metrics, such as 'disk:*'.")
    since: DateOrLength | None = _any(None, "DATE", "Start at a date, or keep only the last 30d.")
    exclude: Texts = _any((), "START..END", "Ignore an incident; may be repeated.")
    timezone: Text | None = _any(None, "ZONE", "The hosts' clock, such as Europe/Berlin.")
    inventory: Source | None = _any(None, "FILE", "A table of hosts, with their labels and sizes.")

    date_order: DateOrder | None = _table(None, "dmy|mdy|ymd", "How to read a date like 03/04/26.")
    decimal: DecimalMark | None = _table(None, "point|comma", "How to read a number like 1,234.")
    time_column: Text | None = _table(None, "NAME", "The column of times.")
    host_column: Text | None = _table(None, "NAME", "The column of hosts' names.")
    metric_column: Text | None = _table(None, "NAME", "The column of metrics' names.")
    value_column: Texts = _table((), "NAME", "A column of values; may be repeated.")
    sheet: Text | None = _table(None, "NAME", "Only this sheet of a workbook.")

    preset: Text | None = _server(None, "NAME", "node (the default) or kubernetes.")
    query: Texts = _server((), "NAME=PROMQL", "Fetch this instead; may be repeated.")
    match: Texts = _server((), "LABEL=VALUE", "Narrow a preset; * and =~, != work.")
    span: Length | None = _server(None, "DURATION", "How far back to fetch; 90d if not given.")
    until: Date | None = _server(None, "DATE", "Fetch up to this time, not up to now.")
    resolution: Length | None = _server(None, "DURATION", "Step of the peaks; 5m if not given.")
    token_file: FileName | None = _access(None, "FILE", "A bearer token; or CAPCAST_TOKEN.")
    user: Text | None = _access(None, "NAME", "User for basic auth; or CAPCAST_USER.")
    password_file: FileName | None = _access(None, "FILE", "Or CAPCAST_PASSWORD.")
    ca_file: FileName | None = _access(None, "FILE", "Certificate of a private CA.")
    client_cert: FileName | None = _access(None, "FILE", "Client certificate and key, PEM.")
    header: Headers = _access((), "'NAME: VALUE'", "Or @FILE of such lines.", secret=True)
    param: Texts = _access((), "NAME=VALUE", "Sent with each query.", secret=True)

    progress: Callable[[int, int], None] | None = option(None, in_file=False)
    withhold_credentials: bool = _internal(False)  # the environment's, unless CAPCAST_SERVER is set
    keep_context: bool = _internal(False)  # what `core.resources` names, whatever `metric` is

    def refuse_those_for_servers(self) -> None:
        """With no server among the sources, they would be ignored without a word."""
        if self.until:
            raise CapcastError(
                "--until applies only to a Prometheus URL; "
                "to end a file's history early, pass --exclude DATE.."
            )
        if name := next((name for name in _FOR_SERVERS if vars(self)[name]), None):
            raise CapcastError(f"--{name} applies only to a Prometheus URL")

    def suiting(self, sources: Sequence[object], typed: ReadOptions | None) -> Self:
        """Where files take the place of a settings file's server, its queries do not apply."""
        if any(isinstance(source, str) and "://" in source for source in sources):
            return self
        only_typed: dict[str, Any] = {name: getattr(typed, name, None) for name in _FOR_SERVERS}
        return replace(self, **only_typed)


class HistorySpec(VerbSpec):
    """For a verb that reads history."""

    shared: ClassVar[tuple[str, ...] | None] = ("sources", "read")

    sources: Sources = option(
        (),
        "SOURCE",
        "Files, folders, a store, a Prometheus URL, or - for standard input.",
        keyword="source",
    )
    read: ReadOptions = option(ReadOptions(), in_python=False)


class ReadSpec(HistorySpec):
    out: NewFile | None = output("FILE", "Write every sample to .csv, .parquet or .json.")
    append: NewFile | None = option(
        None, "STORE", "Add what is new to a store, or start one.", in_file=False, in_python=False
    )


def cluster_option() -> Any:
    return option(None, "ADDRESS", "Work on the Dask cluster at tcp://HOST:8786.", in_file=False)


def report_option() -> Any:
    return output("FILE.html", "Also write a page to send on.")
