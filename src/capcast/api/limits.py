"""The table of limits: host, metric, limit."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from capcast.api.reading import Source, load_table
from capcast.errors import CapcastError
from capcast.history import KEY
from capcast.planning.patterns import Selector
from capcast.planning.settings import Rule
from capcast.planning.terms import FOLDED_KEY
from capcast.units import unit_named


@dataclass(frozen=True, eq=False)
class Limits:
    name: str
    exact: pl.DataFrame  # host, metric, limit, unit
    rules: tuple[Rule, ...]  # from the rows that hold a pattern

    @classmethod
    def read(cls, source: Source) -> Self:
        table = load_table(source)
        limit, host = table.column("limit", "capacity"), table.find("host", "server", "instance")
        numbers, units = table.quantities(limit)
        rows = table.frame.select(
            host=pl.col(host).cast(pl.String) if host else pl.lit("*"),
            metric=pl.col(table.column("metric", "resource")).cast(pl.String),
            limit=numbers.fill_nan(None),
            unit=units.cast(pl.String),
        )
        if column := table.find("unit"):
            rows = rows.with_columns(pl.col("unit").fill_null(_units(table.frame[column])))
        rows = rows.drop_nulls("limit").unique(maintain_order=True)
        for row in rows.filter(pl.any_horizontal(pl.col(KEY).is_null())).iter_rows():
            raise CapcastError(
                f"{table.name}: the limit {row[2]:g} lacks its host or metric; write * for all"
            )
        for problem, wrong in (
            (
                "a limit that is not a number above 0",
                (pl.col("limit") <= 0) | pl.col("limit").is_infinite(),
            ),
            ("two different limits", pl.struct(KEY).is_duplicated()),
        ):
            for key in rows.filter(wrong).select(KEY).iter_rows():
                raise CapcastError(f"{table.name}: {' '.join(key)} has {problem}; correct its row")
        is_pattern = pl.any_horizontal(pl.col(KEY).str.contains(r"[*?]"))
        rules = tuple(
            Rule(series=Selector(metric, host), limit=f"{value!r}{unit or ''}")
            for host, metric, value, unit in rows.filter(is_pattern).iter_rows()
        )
        return cls(table.name, rows.filter(~is_pattern), rules)

    def notes(self, series: pl.DataFrame) -> list[str]:
        """Say which rows name no series. If none does, it is the wrong table."""
        unused = self.exact.with_columns(FOLDED_KEY).join(series.select(FOLDED_KEY), KEY, "anti")
        if unused.is_empty():
            return []
        example = " ".join(unused.select(KEY).row(0))
        if unused.height == self.exact.height and not self.rules:
            known = " ".join(series.select(KEY).row(0))
            raise CapcastError(
                f"{self.name}: no row names a series of the history; it has {example!r}, "
                f"and the history has {known!r}"
            )
        return [f"{self.name}: {unused.height:,} of its rows name no series, such as {example}."]


def _units(words: pl.Series) -> pl.Series:
    names = {word: unit_named(word) for word in words.cast(pl.String).drop_nulls().unique()}
    return words.cast(pl.String).replace_strict(names, default=None, return_dtype=pl.String)
