"""A history of any size. Its series are known here; its samples come a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.arrays import Rows
from capcast.core.history import KEY, History, SeriesIndex
from capcast.core.runs import ranks
from capcast.runtime.local import Local
from capcast.runtime.runner import Progress, Runner, Task

MOST_SERIES, MOST_SAMPLES = 2_000, 8_000_000  # in a batch
FEWEST_SERIES = 500

_FIGURES = ("counts", "firsts", "lasts", "steps", "lows", "peaks", "levels")


def _indexed_property(name: str) -> Any:
    return property(lambda fleet: fleet.index[name].to_numpy())


@dataclass(frozen=True, eq=False, repr=False)
class Fleet(SeriesIndex):
    """A part is a History of some whole series, or a runner's handle on one.

    `index` follows `series`. It has each series' `part`, its `row` there, and its _FIGURES.
    """

    index: pl.DataFrame
    parts: tuple[Any, ...]
    runner: Runner = field(default_factory=Local)

    @classmethod
    def of(cls, history: History | Self) -> Self:
        if not isinstance(history, History):
            return history
        return replace(cls._indexed(history), parts=(history,))

    @classmethod
    def read(cls, tasks: Sequence[Task], runner: Runner, progress: Progress | None = None) -> Self:
        """From tasks that each give the History of different series."""
        parts = runner.keep(tasks, progress)
        indexed = runner.run([Task(cls._indexed, part) for part in parts])
        fleets = [replace(one, parts=(part,)) for one, part in zip(indexed, parts, strict=True)]
        return replace(cls.join(fleets), runner=runner)

    @classmethod
    def join(cls, fleets: Sequence[Self]) -> Self:
        """One fleet, on the first one's runner, from several with different series."""
        series = pl.concat([fleet.series for fleet in fleets], how="diagonal_relaxed")
        order = np.argsort(ranks(series.select(KEY))) if series.height else np.arange(0)
        before = np.cumsum([0, *(len(fleet.parts) for fleet in fleets)])
        indexes = [
            fleet.index.with_columns(pl.col("part") + int(first))
            for fleet, first in zip(fleets, before[:-1], strict=True)
        ]
        return cls(
            series[order],
            pl.concat(indexes)[order],
            tuple(part for fleet in fleets for part in fleet.parts),
            fleets[0].runner,
            sources=tuple(dict.fromkeys(source for fleet in fleets for source in fleet.sources)),
            notes=tuple(dict.fromkeys(note for fleet in fleets for note in fleet.notes)),
        )

    counts, firsts, lasts, steps, lows, peaks, levels = map(_indexed_property, _FIGURES)

    def take(self, rows: slice | NDArray[Any]) -> Self:
        """The series at `rows`: a slice, a mask or rising row numbers. No sample is touched."""
        chosen = np.arange(len(self))[rows]
        return replace(self, series=self.series[chosen], index=self.index[chosen])

    def map[Result](
        self,
        work: Callable[..., Result],
        *tables: pl.DataFrame,
        least: int = FEWEST_SERIES,
        progress: Progress | None = None,
    ) -> list[Result]:
        """`work(history, *tables)` for each batch, with its rows of tables that follow `series`.

        A host's series share a batch, unless they are in different parts. Which hosts share one,
        and which batch comes first, must not matter to the caller.
        """
        tasks = [
            self._task(partial(_with_tables, work, [table[batch] for table in tables]), batch)
            for batch in self._batches(least)
        ]
        return self.runner.run(tasks, progress)

    def changed(self, edit: Callable[[History], History]) -> Self:
        """The fleet with other samples. `edit` is given whole parts, and so whole hosts."""
        tasks = [self._task(edit, members) for members in self._members()]
        return replace(self.read(tasks, self.runner), sources=self.sources, notes=self.notes)

    def whole(self) -> History:
        """All the samples, in this process's memory."""
        if not len(self):
            return History(self.series, np.zeros(1, np.int64), np.arange(0), np.zeros(0))
        tasks = [self._task(lambda part: part, members) for members in self._members()]
        here = [task.given for task in tasks if isinstance(task.given, History)]
        away = [task for task in tasks if not isinstance(task.given, History)]
        history = History.join(here + (self.runner.run(away) if away else []))
        return replace(history, sources=self.sources, notes=self.notes)

    @classmethod
    def _indexed(cls, history: History) -> Self:
        """All but the samples, which is little enough to send back from a worker."""
        rows = np.arange(len(history))
        figures = {name: getattr(history, name) for name in _FIGURES}
        index = pl.DataFrame({"part": np.zeros_like(rows), "row": rows, **figures})
        return cls(history.series, index, (), sources=history.sources, notes=history.notes)

    def _members(self) -> list[Rows]:
        """The series of each part that has any."""
        part = self.index["part"].to_numpy()
        order = np.argsort(part, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(part[order])) + 1) if len(self) else []

    def _batches(self, least: int) -> Iterator[Rows]:
        """Of about equal size, and never parting the series of a host."""
        size, counts = min(self.runner.batch_size(len(self), least), MOST_SERIES), self.counts
        hosts = self.series["host"].rle_id().to_numpy()
        for members in self._members():
            needed = np.ceil(max(len(members) / size, counts[members].sum() / MOST_SAMPLES))
            cuts = (np.arange(needed) * len(members) / needed).astype(np.int64)
            yield from np.split(
                members, np.unique(hosts[members].searchsorted(hosts[members[cuts]]))[1:]
            )

    def _task(self, work: Callable[[History], Any], members: Rows) -> Task:
        series = self.series if len(members) == len(self) else self.series[members]
        part = self.parts[self.index["part"][int(members[0])]]
        cut = partial(_cut, self.index["row"].to_numpy()[members], series)
        if isinstance(part, History):  # a worker is sent only what it needs
            return Task(work, cut(part))
        return Task(lambda history: work(cut(history)), part)


def _cut(rows: Rows, series: pl.DataFrame, part: History) -> History:
    """Some of a part's rows, which `series` describes as the fleet now has them."""
    return replace(part if len(rows) == len(part) else part.take(rows), series=series)


def _with_tables[Result](
    work: Callable[..., Result], tables: list[pl.DataFrame], batch: History
) -> Result:
    return work(batch, *tables)
