"""Choosing series by name, wherever a host or a metric is typed.

In a pattern, `*` stands for any text, `?` for one character and `[12]` or `[!a-c]` for one of a
set. A comma parts alternatives. Letter case does not count, and a name always matches itself.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

lazy import polars as pl

from capcast.core.errors import CapcastError, unknown_name
from capcast.core.units import unit_named

_TOKEN = re.compile(r"(?s)\[(?P<negated>!?)(?P<members>[^]]+)]|.")
_UNIT_SUFFIX = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]+)[)\]]")


def like(names: pl.Expr, pattern: str) -> pl.Expr:
    return names.str.contains(_regex(pattern))


def without_unit(name: str) -> str:
    """`memory (GiB)` as `memory`."""
    return header[1] if (header := _UNIT_SUFFIX.fullmatch(name.strip())) else name.strip()


def matching(names: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """Which names fit any of the patterns."""
    distinct = names.unique()
    return names.is_in([name for p in parted(patterns, distinct) for name in fitting(distinct, p)])


def fitting(names: pl.Series, pattern: str) -> list[str]:
    """The names that fit. One that is spelt exactly so is the only one meant."""
    if pattern in names:
        return [pattern]
    return names.filter(names.str.contains(_regex(pattern))).to_list()


def parted(patterns: Sequence[str], names: pl.Series) -> list[str]:
    """Each pattern of lists such as `cpu,disk:*`. A comma within a name parts nothing."""
    parts = []
    for pattern in patterns:
        is_whole = pattern in names or names.str.contains(f"(?is)^{_glob(pattern)}$").any()
        parts += [pattern] if is_whole else _alternatives(pattern)
    return parts


@cache
def _regex(pattern: str) -> str:
    """`Memory (GiB)`, as a table's header has it, also fits the metric `Memory`."""
    spellings = [pl.escape_regex(pattern), _glob(pattern), *map(_glob, _alternatives(pattern))]
    if (header := _UNIT_SUFFIX.fullmatch(pattern)) and unit_named(header[2]):
        spellings.append(pl.escape_regex(header[1]))
    return f"(?is)^(?:{'|'.join(dict.fromkeys(spellings))})$"


def _alternatives(pattern: str) -> list[str]:
    return [part.strip() for part in re.split(r",(?![^[]*])", pattern)]


def _glob(pattern: str) -> str:
    return _TOKEN.sub(_translated, pattern)


def _translated(token: re.Match[str]) -> str:
    if not token["members"]:
        return {"*": ".*", "?": "."}.get(token[0]) or pl.escape_regex(token[0])
    spans = re.findall(r"(?s)(.)(?:-(.))?", token["members"])
    ranges = ("-".join(map(pl.escape_regex, sorted((low, high or low)))) for low, high in spans)
    return f"[{'^' if token['negated'] else ''}{''.join(ranges)}]"


@dataclass(frozen=True)
class Selector:
    metric: str = "*"
    host: str = "*"

    @classmethod
    def parse(cls, text: str) -> Self:
        """`memory`, or `memory@db-*` for some hosts only."""
        metric, _, host = text.partition("@")
        return cls(metric.strip() or "*", host.strip() or "*")

    def __str__(self) -> str:
        return self.metric if self.host == "*" else f"{self.metric}@{self.host}"

    @property
    def matches(self) -> pl.Expr:
        return like(pl.col("metric"), self.metric) & like(pl.col("host"), self.host)

    @property
    def matches_pools_too(self) -> pl.Expr:
        """A pool answers to its own name, and to a pattern that all its members fit."""
        whole = self.members_matching.list.all().fill_null(False)
        return self.matches | (like(pl.col("metric"), self.metric) & whole)

    @property
    def members_matching(self) -> pl.Expr:
        return pl.col("members").list.eval(like(pl.element(), self.host))

    def missing_from(self, series: pl.DataFrame) -> CapcastError | None:
        """What is wrong, if it picks none of the series."""
        for name, pattern in (("metric", self.metric), ("host", self.host)):
            if series.filter(like(pl.col(name), pattern)).is_empty():
                return unknown_name(name, pattern, series[name].unique(maintain_order=True))
        if series.filter(self.matches).is_empty():
            return CapcastError(f"no host like {self.host!r} has the metric {self.metric!r}")
        return None


def assignment(text: str, option: str, example: str) -> tuple[Selector, str]:
    """The two sides of `METRIC[@HOST]=VALUE`."""
    name, _, value = text.rpartition("=")
    if not name.strip() or not value.strip():
        raise CapcastError(f"{option} {text!r}: write it as {example}")
    return Selector.parse(name), value.strip()


def as_list(items: str | Sequence[str]) -> Sequence[str]:
    return [items] if isinstance(items, str) else items
