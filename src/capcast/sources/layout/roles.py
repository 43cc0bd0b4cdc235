"""Which columns of a table tell the time, the host, the metric and the value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from capcast.core.history import FACTS, KEY
from capcast.core.time.spellings import parse_clocks
from capcast.settings.reading import ReadOptions
from capcast.sources.layout.times import time_cells, time_columns
from capcast.sources.tables import names
from capcast.sources.tables.table import NotHistory, Table

_OWN_COLUMNS = (*KEY, "time", "value", "unit", "planned")
_TELLING_SHARE = 0.1  # of a series' rows. The hour that a clock repeats in autumn stays below it.


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Column names. A long table has a `metric`; a wide one has a measure for each metric."""

    when: tuple[str, ...]  # the time, or the date and the time of day
    host: str | None = None
    metric: str | None = None
    measures: tuple[str, ...] = ()
    value: str | None = None  # the measure that adds nothing to the metric's name
    unit: str | None = None
    capacity: str | None = None  # of the value, or of the only measure
    limit: str | None = None  # where that may be a percentage of the capacity
    parts: tuple[str, ...] = ()  # tell a metric's series apart, as a mount point does
    labels: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()  # of `History.series`, as `capcast read --out` writes them
    is_literal: bool = False  # words such as free and total in names are not to be acted on

    @classmethod
    def of(cls, table: Table, options: ReadOptions) -> Self:
        """Judge by names and cells. The first few hosts of a large table are enough."""
        if table.frame.is_empty():
            raise NotHistory(f"{table.name}: has no rows below its header")
        if tuple(map(names.bare, table.frame.columns[:6])) == _OWN_COLUMNS:
            return cls._of_own(table)
        host, metric = (
            table.column(name) if name else None
            for name in (options.host_column, options.metric_column)
        )
        asked = [table.column(name) for name in options.value_column]
        free = [c for c in table.frame.columns if c not in (host, metric, *asked)]
        free = [column for column in free if not _is_blank(table, column)]
        when = time_columns(table, free, options.time_column)
        free = [column for column in free if column not in when]

        numeric = {column for column in free if table.holds_numbers(column)}
        numeric |= {column for column in free if names.plain(column) == "value"}
        if not host and (host := names.find(free, names.HOST)):
            host = host if _can_name_hosts(table, host, is_numeric=host in numeric) else None
        numbers = [c for c in free if c in numeric and c != host and not _is_bookkeeping(c)]
        text = [c for c in free if c not in numeric and c != host and not table.holds_times(c)]
        metric = metric or _take(text, names.METRIC)
        if host and not metric and names.find(numbers, names.VALUE):
            metric = _take(text, names.METRIC_FALLBACK)
        host = host or _take(text, names.HOST_FALLBACK, lambda c: not _is_often_blank(table, c))
        unit = _take(text, names.UNIT)
        roles = cls(when=when, host=host, metric=metric, unit=unit)
        ids = [c for c in free if c in numeric and c != host and names.is_identifier(c)]
        return roles._with_measures(table, numbers, asked)._with_keys(table, text, ids, options)

    @classmethod
    def _of_own(cls, table: Table) -> Self:
        host, metric, time, value, *others = table.frame.columns
        facts = [column for column in others if column.lower() in FACTS]
        return cls(
            when=(time,),
            host=host,
            metric=metric,
            measures=(value,),
            value=value,
            labels=tuple(column for column in others if column not in facts),
            facts=(*facts,),
            is_literal=True,
        )

    @property
    def keys(self) -> list[str]:
        """The columns that together name a row's series."""
        return [column for column in (self.host, self.metric, *self.parts) if column]

    def _with_measures(self, table: Table, numbers: list[str], asked: Sequence[str]) -> Self:
        numbered = names.find(numbers, names.NUMBERED_PART) if len(numbers) > 1 else None
        parts = [numbered] if numbered and self._is_numbered_by(table, numbered) else []
        numbers = [column for column in numbers if column not in parts]
        limit = names.find(numbers, ("limit", "threshold")) if len(numbers) > 1 else None
        if limit and "%" not in limit + table.sample(limit).cast(pl.String).str.join().item():
            limit = None
        numbers = [column for column in numbers if column != limit]
        weak = ("total", "size") if self.metric else ()
        capacity = names.find(numbers, ("capacity", "limit", *weak))
        measures = list(asked) or [column for column in numbers if column != capacity]
        value = names.find(measures, names.VALUE)
        if self.metric and len(measures) == 1:
            value = measures[0]
        if capacity and not value and len(measures) != 1:
            measures, capacity = list(asked) or numbers, None
        if not measures:
            raise NotHistory(
                f"{table.name}: has no column of numbers among {table.listing}; "
                "name it with --value-column"
            )
        bounded = replace(self, capacity=capacity, limit=limit)
        return replace(bounded, measures=(*measures,), value=value, parts=(*parts,))

    def _with_keys(
        self, table: Table, text: Sequence[str], ids: Sequence[str], options: ReadOptions
    ) -> Self:
        """Other text, or an identifier, names series if it tells them apart. Else it is a label."""
        roles = self
        if mount := names.find(text, names.MOUNT):
            roles = replace(roles, parts=(mount, *roles.parts))
        varied = {c: table.frame[c].n_unique() for c in (*text, *ids) if c != mount}
        for column in sorted(varied, key=lambda column: (column in ids, -varied[column])):
            is_part = bool(names.find([column], names.PART))
            may_tell = varied[column] > 1 and not names.plain(column).startswith("thread")
            if (is_part and not roles.parts) or (
                may_tell and roles._is_told_apart_by(table, column, options)
            ):
                if roles.host or is_part or _is_often_blank(table, column):
                    roles = replace(roles, parts=(*roles.parts, column))
                else:
                    roles = replace(roles, host=column)
        return replace(roles, labels=tuple(column for column in text if column not in roles.keys))

    def _is_told_apart_by(self, table: Table, column: str, options: ReadOptions) -> bool:
        rows = table.frame.with_columns(table.origins["file"].alias("\0file"))
        table = table.keep(is_timed := rows[self.when[0]].is_not_null())
        rows = rows.filter(is_timed)
        keys = self.keys if self.host else ["\0file", *self.keys]
        series, with_it = rows.n_unique(keys), rows.n_unique([*keys, column])
        if with_it == series or with_it > max(rows.height / 2, 8):
            return False
        with_column, without = (pl.struct(*self.when, *more).n_unique() for more in ([column], []))
        shares_times = with_column - without > _TELLING_SHARE * pl.len()
        if rows.group_by(keys).agg(shares_times.alias("\0telling"))["\0telling"].any():
            return True
        clock = parse_clocks(time_cells(table, *self.when), options.date_order, where=table.name)
        time = clock["clock"].dt.epoch("us")
        return _take_turns(rows.select(series=pl.struct(keys), word=column, time=time))

    def _is_numbered_by(self, table: Table, column: str) -> bool:
        """Whether a column such as `cpu` counts the processors off, and does not measure them."""
        if not table.sample(column).cast(pl.String).str.contains(r"^\s*(-?\d{1,4}|all)\s*$").all():
            return False
        keys = [*self.keys, *self.when]
        rows = table.frame.head(20_000)
        moments = rows.n_unique(keys)
        per_moment = rows.n_unique([*keys, column]) / moments
        return per_moment >= 1.5 and rows[column].n_unique() <= 4 * per_moment


def _is_blank(table: Table, column: str) -> bool:
    """`NA` is no value, but it may well be a host."""
    is_host = names.plain(column) in names.HOST
    return table.is_empty(column) and not (is_host and names.tidy(table.frame[column]).count())


def _can_name_hosts(table: Table, column: str, *, is_numeric: bool) -> bool:
    """Hosts may be numbered, but a `workload` of numbers is a measure, as are fractions.

    An `instance` that is often blank is a part of a host, as Windows and vSphere use the word.
    """
    if names.plain(column).startswith("instance") and _is_often_blank(table, column):
        return False
    if not is_numeric:
        return True
    fractions = table.sample(column).cast(pl.String).str.contains(r"^\s*\d+[.,]\d*[1-9]\d*\s*$")
    return names.plain(column) != "workload" and not fractions.any()


def _is_often_blank(table: Table, column: str) -> bool:
    rows = table.frame.head(20_000)
    filled = rows.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    return names.tidy(rows[column]).count() < 0.8 * filled


def _is_bookkeeping(column: str) -> bool:
    """Row numbers, identifiers and parts of the date are numbers, but measure nothing."""
    return names.plain(column) in ("column1", *names.BOOKKEEPING) or names.is_identifier(column)


def _take_turns(rows: pl.DataFrame) -> bool:
    """Whether a series' words each keep a steady step of their own over the same period.

    Databases whose clocks are seconds apart do. A status that comes and goes does not.
    """
    word, gap, step = pl.col("word"), pl.col("gap"), pl.col("step")
    rows = rows.drop_nulls("time").sort("time")
    rows = rows.with_columns(gap=pl.col("time").diff().over("series", word))
    rows = rows.with_columns(
        step=gap.median().over("series", word), size=pl.len().over("series", word)
    )
    main = pl.col("size").arg_max()
    is_other = word.ne_missing(word.get(main))
    is_steady = ((gap - step).abs() <= step / 4) & (step <= 6 * step.get(main))
    turns = (
        (is_steady.filter(is_other).mean() > 0.8)
        & (gap.filter(is_other).count() >= 7)
        & (word.ne_missing(word.shift()).sum() >= 0.9 * is_other.sum())
    )
    # Where samples are missing, or the periods overlap only in part, rows too close together tell.
    is_on_step = (gap / step - (gap / step).round()).abs() <= 0.1
    keeps_step = (is_on_step.mean() > 0.8) & (pl.len() > 7)
    rows = rows.with_columns(own=pl.when(keeps_step.over("series", word)).then(step))
    least = pl.min_horizontal("own", pl.col("own").shift())
    both = pl.col("own").is_not_null() & pl.col("own").shift().is_not_null()
    crowded = (both & (word != word.shift()) & (pl.col("time").diff() < 0.4 * least)).sum() >= 7
    return bool(rows.group_by("series").agg(turns=turns | crowded)["turns"].any())


def _take(free: list[str], wanted: Sequence[str], fits: Callable[[str], bool] = bool) -> str | None:
    if not ((found := names.find(free, wanted)) and fits(found)):
        return None
    free.remove(found)
    return found
