"""Choosing series by name: `*` stands for any text, `?` for one character, in any letter case."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from capcast.core.errors import CapcastError, unknown_name


def like(names: pl.Expr, pattern: str) -> pl.Expr:
    regex = pl.escape_regex(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return names.str.contains(f"(?is)^{regex}$")


@dataclass(frozen=True)
class Selector:
    metric: str = "*"
    host: str = "*"

    @classmethod
    def parse(cls, text: str) -> Selector:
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
