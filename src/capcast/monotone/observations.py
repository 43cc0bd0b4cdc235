"""The past rows that a what-if learns from."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.errors import CapcastError
from capcast.forecasting.grid import Floats
from capcast.history import History
from capcast.monotone.alignment import align
from capcast.monotone.relationship import Relationship
from capcast.units import PERCENT

MIN_ROWS = 3
LARGEST = 1e30

_RECENT_DAYS = 28
_PERCENTAGE = re.compile(
    r"%|(?<![a-z])(pct|percent(age)?|util(i[sz]ation)?)(?![a-z])|^(cpu|usr|idle|busy)$", re.I
)


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """Complete rows, in time order where they have times."""

    relationship: Relationship
    points: Floats  # [row, driver]
    values: Floats
    origins: pl.DataFrame  # `row` in the source, counted from 1; `time` and `host` where known
    unit: str | None = None
    floor: float = -np.inf
    ceiling: float = np.inf
    notes: tuple[str, ...] = ()

    @classmethod
    def of_table(
        cls, table: pl.DataFrame, relationship: Relationship, *, unit: str | None = None
    ) -> Self:
        """The rows that have a number in every column of the relationship."""
        columns = np.array([numbers_in(table[name]) for name in relationship.columns])
        origins = _origins(table, relationship)
        if not (complete := np.isfinite(columns).all(0)).all() or "time" in origins.columns:
            origins = origins.filter(complete).sort(pl.col("^time$"), "row")
            columns = columns.take(origins["row"].to_numpy() - 1, axis=1)
        if origins.height < MIN_ROWS:
            raise CapcastError(
                f"only {origins.height} rows have all of {', '.join(relationship.columns)};"
                f" a what-if needs at least {MIN_ROWS}"
            )
        points, values = columns[:-1].T, columns[-1]
        if unit is None and _PERCENTAGE.search(relationship.response) and values.max() <= 100:
            unit = PERCENT
        floor = 0 if values.min() >= 0 else -np.inf
        ceiling = 100 if unit == PERCENT and values.max() <= 102 else np.inf
        notes = _notes(table.height, origins)
        return cls(relationship, points, values, origins, unit, floor, ceiling, notes)

    @classmethod
    def of_history(cls, history: History, relationship: Relationship) -> Self:
        """The metrics aligned per host, with the rows of all hosts pooled."""
        table = align(history, relationship.columns)
        facts = history.series.filter(metric=relationship.response)
        found = cls.of_table(table, relationship, unit=facts["unit"][0] or "")
        capacity = facts["capacity"].fill_null(np.inf).to_numpy().max()
        if found.unit != PERCENT and found.values.max() <= capacity:
            return replace(found, ceiling=float(capacity))
        return found

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<{len(self):,} observations: {self.relationship}>"

    @cached_property
    def load(self) -> Floats:
        """[row, driver], signed so that the response rises with every column."""
        return self.points * self.relationship.signs

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        """The lightest and the heaviest load of each driver."""
        ends = np.array([self.points.min(0), self.points.max(0)]) * self.relationship.signs
        return ends.min(0), ends.max(0)

    @cached_property
    def scales(self) -> Floats:
        """Each driver's standard deviation, or 1 where it is constant."""
        # Rounded, so that the order of the rows cannot change which distances are equal.
        deviations = [float(f"{pl.Series(column).std(ddof=0):.6g}") for column in self.points.T]
        return np.where(np.subtract(*self.box) < 0, deviations, 1.0)

    @property
    def timed(self) -> bool:
        return "time" in self.origins.columns

    @cached_property
    def recent_peak(self) -> Floats:
        """Each driver's 99th percentile over the last four weeks, or over all rows if untimed."""
        recent = self.points
        if self.timed:
            since = pl.col("time").max() - pl.duration(days=_RECENT_DAYS)
            recent = recent[self.origins.select(pl.col("time") >= since).to_series().to_numpy()]
        return np.quantile(recent, 0.99, axis=0, method="higher")

    def within(self, floor: float, ceiling: float) -> Self:
        """The same rows, of a response that is known to stay in this range."""
        if not floor <= self.values.min() <= self.values.max() <= ceiling:
            raise CapcastError(
                f"{self.relationship.response} runs from {self.values.min():g} to"
                f" {self.values.max():g}; give a --range that holds those"
            )
        return replace(self, floor=floor, ceiling=ceiling)

    def take(self, rows: NDArray[Any]) -> Self:
        """The rows that a mask or row numbers pick."""
        chosen = np.arange(len(self))[rows]
        points, values = self.points[chosen], self.values[chosen]
        return replace(self, points=points, values=values, origins=self.origins[chosen])

    def to_frame(self) -> pl.DataFrame:
        """The drivers and the response, after `row`, `time` and `host` where those are known."""
        columns = self.relationship.columns
        numbers = pl.DataFrame(np.c_[self.points, self.values], schema=columns, orient="row")
        return self.origins.drop(columns, strict=False).hstack(numbers)


def numbers_in(column: pl.Series) -> Floats:
    """A column as numbers, with NaN for an empty cell."""
    if column.dtype == pl.String:
        column = column.str.strip_chars().replace("", None)
    elif not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise CapcastError(f"column {column.name!r} holds {column.dtype}; name a column of numbers")
    numbers = column.cast(pl.Float64, strict=False)
    huge = numbers.is_finite() & ~numbers.is_between(-LARGEST, LARGEST)
    if (unusable := huge | (numbers.is_null() & column.is_not_null())).any():
        row = unusable.arg_true()[0]
        raise CapcastError(
            f"column {column.name!r}, row {row + 1}: {column[row]!r} is not a usable number;"
            " correct it or leave the cell empty"
        )
    return numbers.to_numpy()


def _origins(table: pl.DataFrame, relationship: Relationship) -> pl.DataFrame:
    origins = pl.DataFrame({"row": np.arange(1, table.height + 1)})
    for column in table.drop(relationship.columns):
        dated = column.dtype in (pl.Datetime, pl.Date) and not column.has_nulls()
        if dated and "time" not in origins.columns:
            origins = origins.with_columns(time=column)
        elif column.name.casefold() == "host":
            origins = origins.with_columns(host=column.cast(pl.String))
    return origins


def _notes(given: int, kept: pl.DataFrame) -> tuple[str, ...]:
    notes = []
    if kept.height < given:
        notes.append(f"Left out {given - kept.height:,} of {given:,} rows, which lack a value.")
    if "host" in kept.columns and (hosts := kept["host"].n_unique()) > 1:
        notes.append(f"Pooled the rows of {hosts:,} hosts as if alike; --host picks one.")
    return tuple(notes)
