"""What a planner knows: which way a response moves with each of its drivers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError, unknown_name

MAX_DRIVERS = 16

type Names = str | Sequence[str]


@dataclass(frozen=True)
class Relationship:
    response: str
    rises_with: tuple[str, ...] = ()
    falls_with: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 < len(self.drivers) <= MAX_DRIVERS:
            raise CapcastError(
                f"name 1 to {MAX_DRIVERS} drivers of {self.response!r}"
                " with --rises-with and --falls-with"
            )
        for name in self.columns:
            if self.columns.count(name) > 1:
                raise CapcastError(
                    f"{name!r} is named twice; a column is the response, or a driver that the"
                    " response rises with, or one that it falls with"
                )

    @classmethod
    def among(
        cls, known: Iterable[str], response: str, rises_with: Names = (), falls_with: Names = ()
    ) -> Self:
        """The relationship between `known` columns."""
        names = list(known)
        sides = (columns_named(side, names) for side in (rises_with, falls_with))
        return cls(column_named(response, names), *sides)

    def __str__(self) -> str:
        sides = (("rises", self.rises_with), ("falls", self.falls_with))
        claims = (f"{verb} with {', '.join(names)}" for verb, names in sides if names)
        return f"{self.response} {' and '.join(claims)}"

    @property
    def drivers(self) -> tuple[str, ...]:
        return (*self.rises_with, *self.falls_with)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.drivers, self.response)

    @property
    def signs(self) -> Floats:
        """Drivers times their signs are *load*, which the response rises with in every column."""
        return np.repeat([1.0, -1.0], [len(self.rises_with), len(self.falls_with)])


def column_named(name: str, known: Sequence[str], kind: str = "column") -> str:
    """The known name that is meant, in any letter case, with or without its unit."""
    if name in known:
        return name
    wanted = name.strip().casefold()
    for spelling in (str.strip, without_unit):
        if len(alike := [other for other in known if spelling(other).casefold() == wanted]) == 1:
            return alike[0]
    raise unknown_name(kind, name, known)


def without_unit(name: str) -> str:
    """`memory (GiB)` as `memory`."""
    return re.sub(r"(?<=\S)\s*[(\[][^()\[\]]*[)\]]\s*$", "", name.strip())


def columns_named(given: Names, known: Sequence[str], kind: str = "column") -> tuple[str, ...]:
    return tuple(column_named(name, known, kind) for name in split_names(given, known))


def split_names(given: Names, known: Sequence[str]) -> list[str]:
    """Commas part names, unless the whole is a known name."""
    words = [given] if isinstance(given, str) else given
    names = (name for word in words for name in ([word] if word in known else word.split(",")))
    return [name if name in known else name.strip() for name in names if name.strip()]
