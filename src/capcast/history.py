"""Measurements of many series, held in columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.clock import DAY, Times, format_duration, time_column

KEY = ["host", "metric"]
FACTS: dict[str, Any] = {
    "unit": pl.lit(None, pl.String),  # a base unit of `capcast.units`, or the source's own word
    "zone": pl.lit(None, pl.String),  # an IANA name; null where the source gives only clock times
    "capacity": pl.lit(None, pl.Float64),  # the latest known, in the series' unit
    "planned": pl.lit(True),  # false for a tool's detail columns, which serve as what-if drivers
}


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """Series `i` is row `i` of `series`, and owns samples `offsets[i]` up to `offsets[i + 1]`.

    `series` is sorted by host and metric. Its columns are KEY, FACTS and then any labels. Every
    series has a sample, in time order, and every value is finite: a gap is a missing sample.
    """

    series: pl.DataFrame
    offsets: NDArray[np.int64]
    times: Times
    values: NDArray[np.float64]
    sources: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def from_samples(
        cls, samples: pl.DataFrame, *, sources: Iterable[str] = (), notes: Iterable[str] = ()
    ) -> Self:
        """Build from rows of host, metric, time and value, in any order.

        Other columns are facts or labels of the series, which takes the latest that is not null.
        Exact repeats count once. Different values at one time all stay, as they must where a
        clock was put back.
        """
        if zone := getattr(samples.schema["time"], "time_zone", None):
            samples = samples.with_columns(zone=_or_default(samples, "zone", pl.lit(zone)))
        extras = [name for name in samples.columns if name not in (*KEY, "time", "value")]
        rows = (
            samples.with_columns(
                pl.col(KEY).cast(pl.String),
                pl.col("time").dt.epoch("us"),
                pl.col("value").cast(pl.Float64),
            )
            .filter(pl.col("value").is_finite(), pl.col("time").is_not_null())
            .unique([*KEY, "time", "value"], keep="last")
            .sort(*KEY, "time", "value")
        )
        series = rows.group_by(KEY, maintain_order=True).agg(
            pl.len().alias("\0count"), *(pl.col(name).drop_nulls().last() for name in extras)
        )
        offsets = np.r_[0, series["\0count"].to_numpy().cumsum()].astype(np.int64)
        times, values = rows["time"].to_numpy(), rows["value"].to_numpy()
        return cls(
            with_facts(series.drop("\0count")), offsets, times, values, (*sources,), (*notes,)
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One history of all the parts. A sample that two of them share counts once."""
        if len(parts) == 1:
            return parts[0]
        return cls.from_samples(
            pl.concat([part._samples() for part in parts], how="diagonal_relaxed"),
            sources=(source for part in parts for source in part.sources),
            notes=dict.fromkeys(note for part in parts for note in part.notes),
        )

    def __len__(self) -> int:
        return self.series.height

    def __repr__(self) -> str:
        if not len(self):
            return "<History of no series>"
        span = format_duration(self.end - self.firsts.min())
        return f"<History of {len(self):,} series, {len(self.times):,} samples over {span}>"

    @property
    def labels(self) -> list[str]:
        return [name for name in self.series.columns if name not in (*KEY, *FACTS)]

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    @property
    def firsts(self) -> Times:
        return self.times[self.offsets[:-1]]

    @property
    def lasts(self) -> Times:
        return self.times[self.offsets[1:] - 1]

    @cached_property
    def steps(self) -> Times:
        """Each series' usual time between its latest samples; 0 where it has only one time."""
        recent = np.maximum(self.offsets[1:, None] + np.arange(-64, 0), self.offsets[:-1, None])
        gaps = np.sort(np.diff(self.times[recent]), axis=1)
        repeats = (gaps == 0).sum(1)
        return gaps[np.arange(len(self)), (repeats + gaps.shape[1] - 1) // 2]

    @cached_property
    def end(self) -> int:
        """The instant at which the history ends: one usual step, at most a day, after its last."""
        return int(self.lasts.max() + min(max(self.steps[self.lasts.argmax()], 1), DAY))

    def take(self, rows: slice | NDArray[Any]) -> Self:
        """The series at `rows`: a slice, a mask or rising row numbers."""
        chosen = np.arange(len(self))[rows]
        counts = self.counts[chosen]
        offsets = np.r_[0, counts.cumsum()]
        samples: slice | NDArray[np.int64]
        if len(chosen) and chosen[-1] - chosen[0] == len(chosen) - 1:
            samples = slice(self.offsets[chosen[0]], self.offsets[chosen[-1] + 1])
        else:
            samples = np.repeat(self.offsets[chosen] - offsets[:-1], counts)
            samples += np.arange(offsets[-1])
        times, values = self.times[samples], self.values[samples]
        return replace(
            self, series=self.series[chosen], offsets=offsets, times=times, values=values
        )

    def keep(self, samples: NDArray[np.bool_]) -> Self:
        """The samples that a mask picks, without the series that it empties."""
        ends = np.r_[0, samples.cumsum()][self.offsets]
        return replace(
            self,
            series=self.series.filter(np.diff(ends) > 0),
            offsets=np.unique(ends),
            times=self.times[samples],
            values=self.values[samples],
        )

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def to_frame(self) -> pl.DataFrame:
        """Every sample as `host, metric, time, value, unit`."""
        return self._samples([*KEY, "unit"]).select(*KEY, "time", "value", "unit")

    def _samples(self, columns: list[str] | None = None) -> pl.DataFrame:
        facts = self.series.select(columns or pl.all())[np.arange(len(self)).repeat(self.counts)]
        time = time_column(self.times, self.series["zone"])
        if columns is None:  # joined parts keep their zones in the `zone` column
            time = pl.Series("time", self.times).cast(pl.Datetime("us"))
        return facts.with_columns(time, value=pl.Series(self.values))


def with_facts(series: pl.DataFrame) -> pl.DataFrame:
    """Give a table of series the columns that `History.series` must have, in their order."""
    facts = {name: _or_default(series, name, default) for name, default in FACTS.items()}
    labels = pl.exclude(*KEY, *FACTS).cast(pl.String)
    return series.with_columns(**facts).select(*KEY, *FACTS, labels)


def _or_default(table: pl.DataFrame, name: str, default: pl.Expr) -> pl.Expr:
    if name not in table.columns:
        return default
    return pl.col(name).cast(pl.select(default).dtypes[0]).fill_null(default)
