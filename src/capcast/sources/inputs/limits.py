"""The table of limits: host, metric, limit."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.selectors import Selector
from capcast.core.units import unit_named
from capcast.settings.reading import ReadOptions
from capcast.settings.sizing import SeriesRule
from capcast.settings.values import Source
from capcast.sources.inputs.tables import load_table
from capcast.sources.tables import names
from capcast.sources.tables.numbers import is_size_name
from capcast.sources.tables.table import Table
from capcast.sources.tables.typed import typed

_LIMIT = ("limit", "capacity", "threshold")


@dataclass(frozen=True, eq=False)
class Limits:
    name: str
    exact: pl.DataFrame  # host, metric, limit, unit
    rules: tuple[SeriesRule, ...]  # from the rows that hold a pattern

    @classmethod
    def read(cls, source: Source) -> Self:
        table = load_table(source, text=_LIMIT)
        limit, metric = table.find(*_LIMIT), table.find(*names.METRIC)
        if not (limit and metric):
            raise CapcastError(
                f"{table.name}: has the columns {table.listing}; give it the header "
                "host,metric,limit and a row for each series"
            )
        table = typed(_with_sizes_spelt_out(table, limit, metric), ReadOptions())
        numbers, units = table.quantities(limit)
        rows = table.frame.select(
            host=_hosts(table, [limit, metric]),
            metric=pl.col(metric).cast(pl.String),
            limit=numbers.fill_nan(None),
            unit=units.cast(pl.String),
        )
        if column := table.find("unit"):
            rows = rows.with_columns(pl.col("unit").fill_null(_units(table.frame[column])))
        rows = rows.drop_nulls("limit").unique(maintain_order=True)
        if len(nameless := rows.filter(pl.any_horizontal(pl.col(KEY).is_null()))["limit"]):
            raise CapcastError(
                f"{table.name}: the limit {nameless[0]:g} lacks its host or metric; write * for all"
            )
        for problem, wrong in (
            (
                "a limit that is not a number above 0",
                (pl.col("limit") <= 0) | pl.col("limit").is_infinite(),
            ),
            ("two different limits", pl.struct(KEY).is_duplicated()),
        ):
            if keys := rows.filter(wrong).select(KEY).rows():
                name = " ".join(keys[0])
                raise CapcastError(f"{table.name}: {name} has {problem}; correct its row")
        is_pattern = pl.any_horizontal(pl.col(KEY).str.contains(r"[*?\[]"))
        rules = tuple(
            SeriesRule(series=Selector(metric, host), limit=f"{value!r}{unit or ''}")
            for host, metric, value, unit in rows.filter(is_pattern).iter_rows()
        )
        return cls(table.name, rows.filter(~is_pattern), rules)

    def notes(self, series: pl.DataFrame) -> list[str]:
        """Say which rows name no series. If none does, it is the wrong table."""
        folded = pl.col(KEY).str.to_lowercase()
        unused = self.exact.with_columns(folded).join(series.select(folded), KEY, "anti")
        idle = [rule.series for rule in self.rules if rule.series.missing_from(series)]
        rows = [*unused.select(KEY).iter_rows(), *((each.host, each.metric) for each in idle)]
        if not rows:
            return []
        example = " ".join(rows[0])
        if len(rows) == self.exact.height + len(self.rules):
            known = " ".join(series.select(KEY).row(0))
            raise CapcastError(
                f"{self.name}: no row names a series of the history; it has {example!r}, "
                f"and the history has {known!r}"
            )
        return [f"{self.name}: {len(rows):,} of its rows name no series, such as {example}."]


def _with_sizes_spelt_out(table: Table, limit: str, metric: str) -> Table:
    """`512M` is 512 MiB of memory, as `df -h` writes sizes, but 512 million requests."""
    metrics = table.frame[metric].cast(pl.String)
    sized = [name for name in metrics.drop_nulls().unique() if is_size_name(name)]
    spelt = pl.col(limit).str.replace(r"(?i)(\d ?[kmgtp])$", "${1}iB")
    cells = pl.when(metrics.is_in(sized)).then(spelt).otherwise(limit).alias(limit)
    return replace(table, frame=table.frame.with_columns(cells))


def _hosts(table: Table, taken: list[str]) -> pl.Expr:
    """Limits hold for all hosts only if there is no column that might name them."""
    if column := table.find(*names.HOST, *names.HOST_FALLBACK):
        return pl.col(column).cast(pl.String)
    taken = [*taken, *table.remarks, *filter(None, [table.find("unit")])]
    if others := [cells.name for cells in table.frame.drop(taken) if cells.count()]:
        raise CapcastError(
            f"{table.name}: has no column 'host'; rename {others[0]!r} if it names the hosts, "
            "or remove it if the limits are for all"
        )
    return pl.lit("*")


def _units(words: pl.Series) -> pl.Series:
    units = {word: unit_named(word) for word in words.cast(pl.String).drop_nulls().unique()}
    return words.cast(pl.String).replace_strict(units, default=None, return_dtype=pl.String)
