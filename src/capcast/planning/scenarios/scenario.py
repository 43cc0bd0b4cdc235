"""What a planner supposes: `users=+40% from March`, and which resources follow which drivers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from capcast.core.errors import CapcastError
from capcast.core.selectors import Selector, as_list
from capcast.monotone.relationship import Relationship
from capcast.planning.scenarios.changes import EXAMPLES, Change, parse_change


@dataclass(frozen=True)
class Scenario:
    name: str
    changes: tuple[Change, ...]

    @classmethod
    def of(cls, name: str, changes: str | Sequence[str]) -> Self:
        parts = [part for text in as_list(changes) for part in text.split(";") if part.strip()]
        if not parts:
            raise CapcastError(f"scenario {name!r} changes nothing; write it as {EXAMPLES}")
        return cls(name, tuple(map(parse_change, parts)))

    @property
    def selectors(self) -> list[Selector]:
        return [series for change in self.changes for series in change.selectors]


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
