"""What a user can say about how to read their sources."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

from capcast.core.durations import Duration
from capcast.core.errors import CapcastError
from capcast.core.times import DATE_ORDERS
from capcast.sources.tables.zones import zone_named

_DECIMALS = {".": ".", "point": ".", ",": ",", "comma": ","}
_FOR_SERVERS = ("preset", "query", "match", "span", "until", "resolution")
_REPEATABLE = ("host", "metric", "exclude", "value_column", "query", "match", "header", "param")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `capcast read`. One that may be repeated there takes a list, or one text."""

    host: Sequence[str] = ()
    metric: Sequence[str] = ()
    since: str | date | None = None
    exclude: Sequence[str] = ()
    date_order: str | None = None
    timezone: str | None = None

    # Tables
    time_column: str | None = None
    host_column: str | None = None
    metric_column: str | None = None
    value_column: Sequence[str] = ()
    decimal: str | None = None
    sheet: str | None = None

    # Prometheus
    preset: str | None = None
    query: Sequence[str] = ()
    match: Sequence[str] = ()
    span: Duration | None = None
    until: str | datetime | None = None
    resolution: Duration | None = None
    token_file: str | Path | None = None
    user: str | None = None
    password_file: str | Path | None = None
    ca_file: str | Path | None = None
    client_cert: str | Path | None = None
    header: Sequence[str] = field(default=(), repr=False)
    param: Sequence[str] = field(default=(), repr=False)
    progress: Callable[[int, int], None] | None = None

    def __post_init__(self) -> None:
        settled: dict[str, object] = {name: _listed(name, vars(self)[name]) for name in _REPEATABLE}
        if self.date_order is not None:
            orders = {order: order for order in DATE_ORDERS}
            settled["date_order"] = _chosen("--date-order", self.date_order, orders)
        if self.decimal is not None:
            settled["decimal"] = _chosen("--decimal", self.decimal, _DECIMALS)
        if self.timezone is not None:
            settled["timezone"] = zone_named(str(self.timezone))
        vars(self).update(settled)

    def refuse_those_for_servers(self) -> None:
        """With no server among the sources, they would be ignored without a word."""
        if name := next((name for name in _FOR_SERVERS if vars(self)[name]), None):
            cure = "; to end a file's history early, pass --exclude DATE.." * (name == "until")
            raise CapcastError(f"--{name} applies only to a Prometheus URL{cure}")


def _listed(name: str, given: object) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        between = ": " if name == "header" else "="
        return tuple(f"{key}{between}{value}" for key, value in given.items())
    if isinstance(given, str) or not isinstance(given, Iterable):
        return () if given is None else (str(given),)
    return tuple(map(str, given))


def _chosen(option: str, given: str, choices: Mapping[str, str]) -> str:
    if (word := str(given).lower()) not in choices:
        words = " or ".join(choice for choice in choices if choice.isalpha())
        raise CapcastError(f"{option} takes {words}, not {given!r}")
    return choices[word]
