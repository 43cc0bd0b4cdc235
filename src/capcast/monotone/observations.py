"""The past rows that a what-if learns from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.arrays import Floats, Mask
from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.provenance import Provenance
from capcast.core.units import PERCENT
from capcast.monotone.alignment import align
from capcast.monotone.columns import numbers_in
from capcast.monotone.relationship import Relationship
from capcast.runtime.threads import in_parallel

MIN_ROWS = 3

_RECENT_DAYS = 28
_ROWS_AT_ONCE = 32_768
_PERCENTAGE = re.compile(
    r"%|(?<![a-z])(pct|percent(age)?|util(i[sz]ation)?)(?![a-z])|^(cpu|usr|idle|busy)$", re.I
)
_BATCHES = 16
_BY_CHANCE = 1.7  # independent rows pass this about one time in twenty


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """Complete rows, in time order where they have times."""

    relationship: Relationship
    points: Floats  # [row, driver]
    values: Floats
    origins: pl.DataFrame  # `row` in the source, counted from 1; `time` and `host` where known
    units: frozendict[str, str | None]
    floor: float = -np.inf
    ceiling: float = np.inf
    notes: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)

    @classmethod
    def of_table(
        cls,
        table: pl.DataFrame,
        relationship: Relationship,
        *,
        units: Mapping[str, str | None] | None = None,
    ) -> Self:
        """The rows that have a number in every column of the relationship."""
        columns = np.array([numbers_in(table[name]) for name in relationship.columns])
        origins = _origins(table, relationship)
        if not (complete := np.isfinite(columns).all(0)).all() or "time" in origins.columns:
            origins = origins.filter(complete).sort(pl.col("^time$"), "row")
            columns = columns.take(origins["row"].to_numpy() - 1, axis=1)
        if origins.height < MIN_ROWS:
            sparsest = min(relationship.columns, key=lambda name: table[name].count())
            raise CapcastError(
                f"only {origins.height} rows have all of {', '.join(relationship.columns)}"
                f" ({sparsest} has {table[sparsest].count()} values); a what-if needs {MIN_ROWS}"
            )
        points, values = columns[:-1].T, columns[-1]
        known = {name: (units or {}).get(name) for name in relationship.columns}
        name = relationship.response
        if not known[name] and _PERCENTAGE.search(name) and 1 < values.max() <= 100:
            known[name] = PERCENT
        floor = 0 if values.min() >= 0 else -np.inf
        ceiling = 100 if known[name] == PERCENT and values.max() <= 102 else np.inf
        notes = _notes(table.height, origins)
        return cls(relationship, points, values, origins, frozendict(known), floor, ceiling, notes)

    @classmethod
    def of_history(cls, history: History, relationship: Relationship) -> Self:
        """The metrics aligned per host, with the rows of all hosts pooled."""
        facts = history.series.filter(pl.col("metric").is_in(relationship.columns))
        units = facts.select("metric", "unit").drop_nulls().unique(maintain_order=True)
        if (mixed := units.filter(pl.len().over("metric") > 1)).height:
            raise CapcastError(
                f"{mixed['metric'][0]} is in {mixed['unit'][0]} on some hosts and in another unit"
                " on others; pick hosts of one kind with --host"
            )
        table = align(history, relationship.columns)
        found = cls.of_table(table, relationship, units=dict(units.rows()))
        capacities = facts.filter(metric=relationship.response)["capacity"]
        capacity = float(capacities.fill_null(np.inf).to_numpy().max())
        if found.unit != PERCENT and found.values.max() <= capacity:
            return replace(found, ceiling=capacity)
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

    @property
    def unit(self) -> str | None:
        return self.units[self.relationship.response]

    @cached_property
    def recent(self) -> Floats:
        """The points of the last four weeks, or all of them where rows have no time."""
        if not self.timed:
            return self.points
        since = pl.col("time").max() - pl.duration(days=_RECENT_DAYS)
        return self.points[self.origins.select(pl.col("time") >= since).to_series().to_numpy()]

    @property
    def recent_peak(self) -> Floats:
        return self.recent.max(0)

    def outside(self, load: Floats) -> Mask:
        """Whether a driver is out of its range, or the drivers are in a mix never seen.

        A mix is new if its Mahalanobis distance is beyond that of every row.
        """
        centre, whitening, farthest = self._ellipsoid
        beyond = ((load < self.box[0]) | (load > self.box[1])).any(1)
        return beyond | (np.square((load - centre) @ whitening).sum(1) > farthest)

    @cached_property
    def _ellipsoid(self) -> tuple[Floats, Floats, float]:
        centre, sample = self.load.mean(0), self.load[:: -(-len(self) // _ROWS_AT_ONCE)]
        standard = (sample - centre) / self.scales
        variances, axes = np.linalg.eigh(standard.T @ standard / len(sample))
        whitening = axes / np.sqrt(variances + 1e-6) / self.scales[:, None]

        def farthest(rows: slice) -> float:
            return float(np.square(whitening.T @ (self.load[rows] - centre).T).sum(0).max())

        return centre, whitening, 1.001 * max(in_parallel(farthest, len(self), _ROWS_AT_ONCE))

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


def dependence(errors: Floats) -> float:
    """How many consecutive rows are worth one independent row, by the method of batch means."""
    length = len(errors) // _BATCHES
    if length < 2 or not (np.ptp(errors) and errors.var()):
        return 1.0
    means = errors[-length * _BATCHES :].reshape(_BATCHES, length).mean(1)
    rows = float(length * means.var(ddof=1) / errors.var())
    return rows if rows > _BY_CHANCE else 1.0
