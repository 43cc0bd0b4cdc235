"""What is known to be coming, as a planner types it: changes of load, workloads and hosts."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError
from capcast.core.selectors import Selector, assignment
from capcast.core.time.durations import DAY, parse_duration
from capcast.core.units import parse_fraction, parse_quantity, parse_quantity_in
from capcast.monotone.points import parse_factor
from capcast.planning.scenarios.period import KEYWORDS, Dates, Moments, Period

EXAMPLES = "'users=+40% from March', 'users=3x on 2027-11-26' or 'add 40 like web-1 in May'"

_MOST_GROWTH = 1e6  # times, so that a steep rate over years stays a number
_WHEN = rf"(?:\s+(?P<when>(?:{KEYWORDS})(?:\s.*)?))?"
_COUNT = r"(?P<count>[1-9]\d{0,5})"
_PERIODS = {"yr": "year", "annum": "year", "mo": "month", "wk": "week"}  # other spellings
_PER = "|".join(["year", "quarter", "month", "week", "day", *_PERIODS])
_LOAD = rf"(?P<amount>.+?)(?:(?:\s+(?:an?|per|each|every)\s+|/)(?P<per>{_PER}))?"
_ADD_HOSTS = rf"add (?:{_COUNT} )?hosts?(?: to (?P<cluster>.+?))?(?: with (?P<sizes>.+?))?"
_RETIRE_HOSTS = rf"retire (?:{_COUNT} )?hosts?(?: (?P<host>\S+))??(?: of (?P<cluster>.+?))?"
_ADD = rf"add {_COUNT} (?:more )?(?:\w+ )?like (?P<host>.+?)"
_RETIRE = r"retire (?:workloads? )?(?P<host>.+?)"


@dataclass(frozen=True, kw_only=True)
class Change:
    text: str  # what changes, in the planner's words and without the dates
    period: Period

    @property
    def passes(self) -> bool:
        """Whether it is undone at its end."""
        return self.period.ends

    @property
    def selectors(self) -> list[Selector]:
        """The series that it names."""
        return []

    def describe(self, now: datetime) -> str:
        return f"{self.text} {self.period.describe(now)}".strip()


@dataclass(frozen=True, kw_only=True)
class LoadChange(Change):
    """Use is `factor` times as much, plus `extra`: once, or again in every span of `per`."""

    series: Selector
    amount: str  # as the user wrote it
    factor: float = 1.0
    extra: str = "0"
    per: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        series, rest = assignment(text, "--scenario", EXAMPLES)
        match = re.fullmatch(_LOAD + _WHEN, rest, re.IGNORECASE)
        assert match
        factor, extra, unit = parse_factor(match["amount"]), "0", (match["per"] or "").lower()
        unit = _PERIODS.get(unit, unit)
        if factor is None:
            factor, extra = 1.0, match["amount"]
            if (words := extra.partition(" "))[2] and parse_factor(words[0]) is not None:
                raise CapcastError(
                    f"{text!r}: {words[2]!r} is not understood; write a rate as 'a year', and "
                    "dates after from, by, on, in or to"
                )
            if extra[0] not in "+-":
                raise CapcastError(f"{text!r}: start the change with + or -, as in {EXAMPLES}")
            parse_quantity(extra)
        if factor < 0:
            raise CapcastError(f"{text!r}: nothing falls by more than 100%")
        amount = f"{match['amount']} a {unit}" if unit else match["amount"]
        return cls(
            text=f"{series} {amount}",
            period=Period.parse(match["when"] or "", passing=True),
            series=series,
            amount=amount,
            factor=factor,
            extra=extra,
            per=_length_of(unit) if unit else None,
        )

    @property
    def passes(self) -> bool:
        return self.period.ends and self.per is None

    @property
    def selectors(self) -> list[Selector]:
        return [self.series]

    def progress(self, dates: Dates, times: Moments) -> tuple[Floats, Floats]:
        """At each time, the factor on use and how many times `extra` is added.

        A rate compounds. After its last date, use stays at the level that it has reached.
        """
        if self.per is None:
            share = dates.share(times)
            return 1 + share * (self.factor - 1), share
        if last := dates.end or (dates.complete if self.period.by else None):
            times = np.minimum(times, np.datetime64(last))
        spans = ((times - np.datetime64(dates.start)) / np.timedelta64(self.per, "us")).clip(0)
        with np.errstate(over="ignore"):
            return (self.factor**spans).clip(max=_MOST_GROWTH), spans


@dataclass(frozen=True, kw_only=True)
class AddWorkloads(Change):
    like: str  # a host
    count: int

    @property
    def selectors(self) -> list[Selector]:
        return [Selector(host=self.like)]


@dataclass(frozen=True, kw_only=True)
class RetireWorkloads(Change):
    host: str  # a pattern

    @property
    def selectors(self) -> list[Selector]:
        return [Selector(host=self.host)]


@dataclass(frozen=True, kw_only=True)
class AddHosts(Change):
    """Without a `count`, it describes the hosts that are bought from its date on."""

    cluster: str = "*"
    count: int | None = None
    sizes: frozendict[str, str] = frozendict()  # by metric; the rest are as the cluster's hosts
    speed: float = 1.0
    cost: float | None = None


@dataclass(frozen=True, kw_only=True)
class RetireHosts(Change):
    """The hosts that fit a pattern, or `count` of them."""

    cluster: str = "*"
    host: str = "*"
    count: int | None = None


def parse_change(typed: str) -> Change:
    text = " ".join(typed.split())
    if not re.match(r"(?i)(add|retire) [^=]", text):
        return LoadChange.parse(text)
    for pattern in (_ADD_HOSTS, _RETIRE_HOSTS, _ADD, _RETIRE):
        if match := re.fullmatch(pattern + _WHEN, text, re.IGNORECASE):
            return _project(match, pattern)
    raise CapcastError(
        f"{text!r}: write it as 'add 40 like web-1 in May' or 'add 4 hosts to prod with"
        " cpu_cores=64, memory=1TiB from May'"
    )


def _project(match: re.Match[str], pattern: str) -> Change:
    words = match.groupdict()
    text = match.string.removesuffix(words["when"] or "").strip()
    period = Period.parse(words["when"] or "", passing=False)
    count = int(words["count"]) if words.get("count") else None
    cluster, host = words.get("cluster") or "*", words.get("host") or "*"
    if pattern == _ADD:
        return AddWorkloads(text=text, period=period, like=host, count=int(words["count"]))
    if pattern == _RETIRE:
        return RetireWorkloads(text=text, period=period, host=host)
    if pattern == _RETIRE_HOSTS:
        if not (count or words["host"] or words["cluster"]):
            raise CapcastError(f"{text!r}: say which, as in 'retire hosts esx-0* in June'")
        return RetireHosts(text=text, period=period, cluster=cluster, host=host, count=count)
    sizes = _sizes(words["sizes"], text) if words["sizes"] else {}
    if not (count or sizes):
        raise CapcastError(f"{text!r}: say how many hosts, or their size, as in 'with memory=1TiB'")
    speed, cost = (sizes.pop(name, None) for name in ("speed", "cost"))
    return AddHosts(
        text=text,
        period=period,
        cluster=cluster,
        count=count,
        sizes=frozendict(sizes),
        speed=parse_fraction(speed or "1"),
        cost=parse_quantity_in(cost, None) if cost else None,
    )


def _sizes(listed: str, text: str) -> dict[str, str]:
    sizes: dict[str, str] = {}
    for pair in re.split(r"(?i),\s*(?:and )?| and ", listed):
        name, _, amount = map(str.strip, pair.partition("="))
        name = name.lower() if name.lower() in ("speed", "cost") else name
        if not amount or name in sizes or parse_quantity(amount)[0] <= 0:
            raise CapcastError(
                f"{text!r}: give each size once and above 0, as in 'with cpu_cores=64,"
                " memory=1TiB, speed=1.3, cost=12000'"
            )
        sizes[name] = amount
    return sizes


def _length_of(unit: str) -> int:
    """Twelve months and four quarters make a year."""
    in_a_year = {"quarter": 4, "month": 12}.get(unit)
    return 365 * DAY // in_a_year if in_a_year else parse_duration(f"1 {unit}")
