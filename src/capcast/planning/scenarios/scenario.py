"""What a planner supposes: `users=+40% from March`, and which resources follow which drivers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from capcast.core.dates import parse_date
from capcast.core.errors import CapcastError
from capcast.core.selectors import Selector, as_list, assignment
from capcast.core.units import parse_quantity
from capcast.monotone.points import parse_factor
from capcast.monotone.relationship import Relationship

_EXAMPLE = "users=+40% from 2027-03-01, users@web-*=+300 from June or users=2x"
_CHANGE = re.compile(r"(.+?)(?:\s+(?:from|on)\s+(.+?))?(?:\s+by\s+(.+))?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class LoadChange:
    """From `start`, or gradually until `end`, use is `factor` times as much, plus `extra`."""

    series: Selector
    amount: str  # as the user wrote it
    factor: float = 1.0
    extra: str = "0"
    start: str | None = None
    end: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        series, rest = assignment(" ".join(text.split()), "--scenario", _EXAMPLE)
        match = _CHANGE.fullmatch(rest)
        assert match
        amount, start, end = match.groups()
        for day in filter(None, (start, end)):
            date_after(day, datetime(2000, 1, 1))
        factor, extra = parse_factor(amount), "0"
        if factor is None:
            if amount[0] not in "+-":
                raise CapcastError(f"{text!r}: start the change with + or -, as in {_EXAMPLE}")
            parse_quantity(amount)
            factor, extra = 1.0, amount
        if factor < 0:
            raise CapcastError(f"{text!r}: nothing falls by more than 100%")
        return cls(series=series, amount=amount, factor=factor, extra=extra, start=start, end=end)

    @property
    def direction(self) -> int:
        return -1 if self.factor < 1 or self.extra.startswith("-") else 1

    def dates(self, now: datetime) -> tuple[datetime, datetime]:
        """When it starts and when it is complete."""
        start = date_after(self.start, now) if self.start else now
        end = date_after(self.end, start) if self.end else start
        if end < start and self.start:
            raise CapcastError(f"{self.series} {self.amount}: 'by {self.end}' is before its start")
        return start, end

    def describe(self, now: datetime) -> str:
        start, end = self.dates(now)
        since = f" from {start.day} {start:%b %Y}" if self.start else ""
        until = f" by {end.day} {end:%b %Y}" if self.end else ""
        return f"{self.series} {self.amount}{since}{until}"


@dataclass(frozen=True)
class Scenario:
    name: str
    changes: tuple[LoadChange, ...]

    @classmethod
    def of(cls, name: str, changes: str | Sequence[str]) -> Self:
        parts = [part for text in as_list(changes) for part in text.split(";") if part.strip()]
        if not parts:
            raise CapcastError(f"scenario {name!r} changes nothing; write it as {_EXAMPLE}")
        return cls(name, tuple(map(LoadChange.parse, parts)))


@dataclass(frozen=True)
class Link:
    """A relationship that holds on some hosts."""

    relationship: Relationship
    host: str = "*"

    def __str__(self) -> str:
        return str(self.relationship) if self.host == "*" else f"{self.relationship} on {self.host}"

    @property
    def drivers(self) -> list[Selector]:
        return [Selector(name) for name in self.relationship.drivers]

    @property
    def series(self) -> Selector:
        return Selector(self.relationship.response, self.host)


def date_after(text: str, now: datetime) -> datetime:
    return parse_date(text, now, ahead=True, where="--scenario").replace(tzinfo=None)
