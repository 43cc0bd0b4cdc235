"""Measurements of many series, held in columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.arrays import Ints, Mask, Rows
from capcast.core.errors import CapcastError
from capcast.core.resources import Resource, guessed_facts
from capcast.core.runs import ranks, run_rows, run_starts, stable_order, take_runs
from capcast.core.time.clock import Times, time_column
from capcast.core.time.durations import DAY, format_duration
from capcast.core.time.fast_clocks import runs_ahead
from capcast.core.unit_columns import bases

KEY = ["host", "metric"]
FACTS: dict[str, Any] = {
    "unit": pl.String,  # one of `capcast.core.units`, or the source's own word
    "zone": pl.String,  # an IANA name; null where the source gives only clock times
    "capacity": pl.Float64,  # the latest known, in the series' unit
    "planned": pl.Boolean,  # false for a tool's detail columns, which serve as what-if drivers
    "resource": pl.Enum(Resource),
    "additive": pl.Boolean,  # whether the sum over several hosts means anything
    "capped": pl.Boolean,  # false for a percentage that can pass 100, as of a reservation
}


@dataclass(frozen=True, eq=False, repr=False)
class SeriesIndex(ABC):
    """What is known of each series, whether or not its samples are at hand.

    `series` is sorted by host and metric. Its columns are KEY, FACTS and then any labels.
    """

    series: pl.DataFrame
    sources: tuple[str, ...] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    def __len__(self) -> int:
        return self.series.height

    def __repr__(self) -> str:
        kind = type(self).__name__
        if not len(self):
            return f"<{kind} of no series>"
        span = format_duration(self.end - int(self.firsts.min()))
        return f"<{kind} of {len(self):,} series, {self.counts.sum():,} samples over {span}>"

    @property
    def labels(self) -> list[str]:
        return [name for name in self.series.columns if name not in (*KEY, *FACTS)]

    @property
    @abstractmethod
    def counts(self) -> Rows: ...

    @property
    @abstractmethod
    def firsts(self) -> Times: ...

    @property
    @abstractmethod
    def lasts(self) -> Times: ...

    @cached_property
    @abstractmethod
    def steps(self) -> Times: ...

    @property
    @abstractmethod
    def peaks(self) -> NDArray[np.float64]: ...

    @property
    @abstractmethod
    def levels(self) -> NDArray[np.float64]: ...

    @cached_property
    def end(self) -> int:
        """The instant at which the history ends: one usual step, at most a day, after its last.

        A host whose clock runs ahead of the others' has no say in it.
        """
        in_time = ~runs_ahead(self.series["host"], self.firsts, self.lasts, self.counts, self.steps)
        lasts, steps = self.lasts[in_time], self.steps[in_time]
        return int(lasts.max() + min(max(steps[lasts.argmax()], 1), DAY))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


@dataclass(frozen=True, eq=False, repr=False)
class History(SeriesIndex):
    """Series `i` is row `i` of `series`, and owns samples `offsets[i]` up to `offsets[i + 1]`.

    Every series has a sample, in time order, and every value is finite: a gap is a missing sample.
    """

    offsets: Ints
    times: Times
    values: NDArray[np.float64]

    @classmethod
    def from_samples(
        cls, samples: pl.DataFrame, *, sources: Iterable[str] = (), notes: Iterable[str] = ()
    ) -> Self:
        """Build from rows of host, metric, time and value, in any order.

        Other columns are facts or labels of the series, as in `from_runs`.
        """
        if zone := getattr(samples.schema["time"], "time_zone", None):
            samples = samples.with_columns(_fact(samples, "zone").fill_null(zone))
        if samples["time"].has_nulls():
            samples = samples.drop_nulls("time")
        facts = samples.drop("time", "value")
        starts = run_starts(facts)
        history = cls.from_runs(
            facts[starts],
            np.diff(starts, append=samples.height),
            samples["time"].dt.epoch("us").to_numpy(),
            samples["value"].cast(pl.Float64).to_numpy(),
        )
        return replace(history, sources=(*sources,), notes=(*notes,))

    @classmethod
    def from_runs(
        cls, runs: pl.DataFrame, lengths: Rows, times: Times, values: NDArray[np.float64]
    ) -> Self:
        """Build from runs of samples: row `i` of `runs` describes the next `lengths[i]` of them.

        A series may have many runs, in any order, and takes each fact's latest that is not null.
        Exact repeats count once. Different values at one time all stay, as they must where a
        clock was put back.
        """
        runs = runs.with_columns(pl.col(KEY).cast(pl.String))
        if not (finite := np.isfinite(values)).all():
            lengths = np.diff(_offsets_kept(_offsets(lengths), finite))
            times, values = times[finite], values[finite]
        if not lengths.all():
            runs, lengths = runs.filter(lengths > 0), lengths[lengths > 0]
        rank = ranks(runs.select(KEY))
        if (order := stable_order(rank)) is not None:
            starts = _offsets(lengths)[order]
            runs, rank, lengths = runs[order], rank[order], lengths[order]
            times, values = take_runs(times, starts, lengths), take_runs(values, starts, lengths)
        offsets = _offsets(lengths)
        if (rank[1:] == rank[:-1]).any():
            runs, values = _in_one_unit(runs, rank, lengths, values)
            runs = _latest_facts(runs, rank, np.maximum.reduceat(times, offsets[:-1]))
            offsets = offsets[np.flatnonzero(np.diff(rank, prepend=-1, append=-1))]
        return cls(with_facts(runs), offsets, times, values)._in_time_order()

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One history of all the parts. A sample that two of them share counts once."""
        _refuse_mixed_clocks(parts)
        if len(parts) == 1:
            return parts[0]
        history = cls.from_runs(
            pl.concat([part.series for part in parts], how="diagonal_relaxed"),
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.values for part in parts]),
        )
        sources = tuple(source for part in parts for source in part.sources)
        notes = dict.fromkeys(note for part in parts for note in part.notes)
        return replace(history, sources=sources, notes=(*notes,))

    @property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Rows:
        """Each sample's series."""
        return np.arange(len(self)).repeat(self.counts)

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

    @property
    def lows(self) -> NDArray[np.float64]:
        return np.minimum.reduceat(self.values, self.offsets[:-1])

    @property
    def peaks(self) -> NDArray[np.float64]:
        return np.maximum.reduceat(self.values, self.offsets[:-1])

    @property
    def ties(self) -> Rows:
        """The samples that are no later than the one before them in their series."""
        tied = self.times[1:] <= self.times[:-1]
        tied[self.offsets[1:-1] - 1] = False
        return np.flatnonzero(tied) + 1

    @property
    def levels(self) -> NDArray[np.float64]:
        """The median of each series' last few samples, which no stray one moves."""
        latest = np.maximum(self.offsets[1:, None] + np.arange(-7, 0), self.offsets[:-1, None])
        return np.sort(self.values[latest])[:, 3]

    def stops_at(self, until: int) -> Ints:
        """Where each series' samples from before that instant end."""
        stops = self.offsets[1:].copy()
        for row in np.flatnonzero(self.lasts >= until):
            first = self.offsets[row]
            stops[row] = first + self.times[first : stops[row]].searchsorted(until)
        return stops

    def take(self, rows: slice | NDArray[Any]) -> Self:
        """The series at `rows`: a slice, a mask or rising row numbers."""
        chosen = np.arange(len(self))[rows]
        counts = self.counts[chosen]
        offsets = _offsets(counts)
        samples: slice | Rows
        if len(chosen) and chosen[-1] - chosen[0] == len(chosen) - 1:
            samples = slice(self.offsets[chosen[0]], self.offsets[chosen[-1] + 1])
        else:
            samples = run_rows(self.offsets[chosen], counts)
        times, values = self.times[samples], self.values[samples]
        return replace(
            self, series=self.series[chosen], offsets=offsets, times=times, values=values
        )

    def renamed(self, names: pl.Expr) -> Self:
        """With other hosts or metrics. Series that get the same name become one."""
        joined = self.from_runs(
            self.series.with_columns(names), self.counts, self.times, self.values
        )
        return replace(joined, sources=self.sources, notes=self.notes)

    def keep(self, samples: Mask) -> Self:
        """The samples that a mask picks, without the series that it empties."""
        ends = _offsets_kept(self.offsets, samples)
        return replace(
            self,
            series=self.series.filter(np.diff(ends) > 0),
            offsets=np.unique(ends),
            times=self.times[samples],
            values=self.values[samples],
        )

    def to_frame(self, *, facts: bool = False) -> pl.DataFrame:
        """Every sample as `host, metric, time, value, unit`.

        With `facts`, also the labels and whatever else it takes to read the same history back.
        """
        more = self._telling_columns() if facts else []
        rows = self.series.select(*KEY, "unit", *more)[self.owners]
        time = time_column(self.times, self.series["zone"])
        return rows.select(*KEY, time, pl.Series("value", self.values), "unit", *more)

    def _telling_columns(self) -> list[str]:
        """Those that names and units do not imply, after `planned`, which marks such a table."""
        implied = with_facts(self.series.select(*KEY, "unit", zone=pl.lit("UTC")))
        own = self.series.with_columns(pl.col("zone").fill_null("UTC"))
        telling = [name for name in FACTS if not own[name].equals(implied[name])] + self.labels
        return list(dict.fromkeys(["planned", *telling])) if telling else []

    def _in_time_order(self) -> Self:
        """Sort only the series that need it, by time and then value, and drop exact repeats."""
        history, times, values, ties = self, self.times, self.values, self.ties
        falls = (times[ties] < times[ties - 1]) | (values[ties] < values[ties - 1])
        if falls.any():
            unsorted = np.unique(self.offsets.searchsorted(ties[falls], "right") - 1)
            counts = self.counts[unsorted]
            rows = run_rows(self.offsets[unsorted], counts)
            samples = pl.DataFrame([unsorted.repeat(counts), times[rows], values[rows]])
            times, values = times.copy(), values.copy()
            _, times[rows], values[rows] = (column.to_numpy() for column in samples.sort(pl.all()))
            history = replace(self, times=times, values=values)
            ties = history.ties
        if not len(repeats := ties[values[ties] == values[ties - 1]]):
            return history
        fresh = np.ones(len(times), np.bool_)
        fresh[repeats] = False
        return history.keep(fresh)


def with_facts(series: pl.DataFrame) -> pl.DataFrame:
    """Give a table of series the columns that `History.series` must have, in their order."""
    series = series.with_columns(_fact(series, name) for name in FACTS)
    defaults = {"planned": pl.lit(True), "capped": pl.lit(True)}
    if series["resource"].has_nulls() or series["additive"].has_nulls():
        defaults |= guessed_facts(series["unit"])
    series = series.with_columns(pl.col(name).fill_null(value) for name, value in defaults.items())
    return series.select(*KEY, *FACTS, pl.exclude(*KEY, *FACTS).cast(pl.String))


def label_named(name: str) -> str:
    """A name for a label that no other column of a history has."""
    return f"{name} label" if name in (*KEY, *FACTS, "time", "value") else name


def _fact(table: pl.DataFrame, name: str) -> pl.Expr:
    return (pl.col(name) if name in table else pl.lit(None)).cast(FACTS[name]).alias(name)


def _offsets(lengths: Rows) -> Rows:
    return np.r_[0, lengths.cumsum()].astype(np.int64, copy=False)


def _offsets_kept(offsets: Rows, kept: Mask) -> Rows:
    return offsets - np.flatnonzero(~kept).searchsorted(offsets)


def _latest_facts(runs: pl.DataFrame, rank: Rows, ends: Times) -> pl.DataFrame:
    """A row for each series from the rows of its runs."""
    latest = pl.exclude(*KEY, "\0end").sort_by("\0end", maintain_order=True).drop_nulls().last()
    series = runs.with_columns(pl.Series("\0end", ends)).group_by(pl.Series("\0rank", rank))
    return series.agg(pl.col(KEY).first(), latest).sort("\0rank").drop("\0rank")


def _in_one_unit(
    runs: pl.DataFrame, rank: Rows, lengths: Rows, values: NDArray[np.float64]
) -> tuple[pl.DataFrame, NDArray[np.float64]]:
    """A series that comes in several multiples, such as MiB and GiB, goes to their base unit."""
    if "unit" not in runs.columns or runs["unit"].drop_nulls().n_unique() < 2:
        return runs, values

    def varies(column: pl.Expr) -> pl.Expr:
        return column.drop_nulls().n_unique().over(pl.lit(pl.Series(rank))) > 1

    unit = pl.col("unit").cast(pl.String)
    base, size = bases(unit, runs["unit"])
    if (clash := runs.filter(varies(base)).drop_nulls("unit")).height:
        host, metric = clash.select(KEY).row(0)
        found = " and ".join(clash.filter(host=host, metric=metric)["unit"].unique().sort())
        raise CapcastError(f"{metric} of {host} comes in {found}; give each a name of its own")
    scale = runs.select(pl.when(varies(unit)).then(size).otherwise(1.0)).to_series()
    runs = runs.with_columns(
        unit=pl.when(varies(unit)).then(base).otherwise(unit),
        capacity=_fact(runs, "capacity") * scale,
    )
    return runs, values * scale.to_numpy().repeat(lengths)


def _refuse_mixed_clocks(parts: Sequence[History]) -> None:
    """Clock times of an unknown zone have no place among instants."""
    examples = {}
    for part in parts:
        hosts = part.series.group_by(pl.col("zone").is_null()).agg(pl.min("host"))
        for zoneless, host in hosts.rows():
            examples[zoneless] = part.sources[0] if len(part.sources) == 1 else f"host {host}"
    if len(examples) == 2:
        raise CapcastError(
            f"{examples[True]} has times without a zone, and {examples[False]} has times with one; "
            "name the zone of the first with --timezone, such as UTC or Europe/Berlin"
        )
