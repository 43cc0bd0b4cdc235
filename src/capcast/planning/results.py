"""One series' part of a plan, built only when it is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Self, overload

import polars as pl

from capcast.core.time.clock import time_column, to_datetime
from capcast.core.wording import first_few
from capcast.planning.sizing.outcomes import DATES
from capcast.planning.sizing.terms import LABEL


@dataclass(frozen=True)
class RunOut:
    """When the chance of having run out reaches the risk, a half and 1 - risk; None if never."""

    early: datetime | None
    likely: datetime | None
    late: datetime | None


@dataclass(frozen=True)
class SizeParts:
    """They add up to the size."""

    recent_peak: float  # the last week's use, at the series' percentile
    growth: float
    season: float  # a time of the month or year that the last week did not have
    allowance: float  # for the risk, the target and any spare hosts
    rounding: float  # up to a size that can be bought


@dataclass(frozen=True, kw_only=True)
class SeriesPlan:
    host: str
    metric: str
    status: str
    reason: str
    unit: str | None  # of now, recent_peak, limit and demand
    now: float
    recent_peak: float  # of the last week
    limit: float | None
    demand: float | None
    breach_probability: float | None
    run_out: RunOut
    size_unit: str | None  # of capacity, size, shortfall and surplus
    capacity: float | None
    size: float | None
    parts: SizeParts | None
    shortfall: float | None
    surplus: float | None
    risk: float
    percentile: float
    target: float
    members: list[str] | None  # of a pool
    hosts_needed: int | None  # by a pool, with its spares
    extrapolated: bool  # in a scenario: the load passes any that was seen
    labels: dict[str, str]
    outline: list[float] = field(repr=False)  # the peak of each tenth of the history

    @classmethod
    def of(cls, row: dict[str, Any]) -> Self:
        dates = (None if row[n] is None else to_datetime(row[n], row["zone"]) for n in DATES)
        labels = {
            name.removeprefix(LABEL): value
            for name, value in row.items()
            if name.startswith(LABEL) and value is not None
        }
        parts = row["parts"] and SizeParts(**row["parts"])
        whole: dict[str, Any] = row | {"run_out": RunOut(*dates), "parts": parts, "labels": labels}
        return cls(**{name: whole[name] for name in FIELDS})


FIELDS = tuple(each.name for each in fields(SeriesPlan))


@dataclass(frozen=True, eq=False, repr=False)
class SeriesPlans(Sequence[SeriesPlan]):
    table: pl.DataFrame

    def __len__(self) -> int:
        return self.table.height

    @overload
    def __getitem__(self, index: int) -> SeriesPlan: ...
    @overload
    def __getitem__(self, index: slice) -> SeriesPlans: ...
    def __getitem__(self, index: int | slice) -> SeriesPlan | SeriesPlans:
        if isinstance(index, slice):
            return SeriesPlans(self.table[index])
        return SeriesPlan.of(self.table.row(range(len(self))[index], named=True))

    def __iter__(self) -> Iterator[SeriesPlan]:
        return map(SeriesPlan.of, self.table.iter_rows(named=True))

    def __repr__(self) -> str:
        names = first_few((f"{each.host} {each.metric}" for each in self[:6]), 5)
        return f"<{len(self):,} series{': ' if names else ''}{names}>"

    @property
    def machines(self) -> int:
        return self.table["host"].n_unique()

    def to_frame(self) -> pl.DataFrame:
        """A row a series, with the dates as `run_out_early` and so on, and then the labels."""
        table, columns = self.table, []
        for name in FIELDS:
            if name == "run_out":
                columns += [self._times(date).alias(f"run_out_{date}") for date in DATES]
            elif name not in ("parts", "labels", "outline"):
                columns.append(table[name])
        frame = pl.DataFrame(columns).with_columns(pl.col("members").list.join(", "))
        labels = table.select(pl.col(f"^{LABEL}.*$"))
        plain = {n: bare for n in labels.columns if (bare := n.removeprefix(LABEL)) not in frame}
        return frame.hstack(labels.rename(plain))

    def _times(self, name: str) -> pl.Series:
        instants = self.table[name]
        times = time_column(instants.fill_null(0).to_numpy(), self.table["zone"])
        return pl.select(pl.when(instants.is_not_null()).then(times)).to_series()
