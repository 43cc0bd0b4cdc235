"""A history of any size. Its series are known here; its samples come a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.arrays import Rows
from capcast.core.clock import Times
from capcast.core.history import KEY, History, Outline
from capcast.core.runs import ranks
from capcast.runtime.local import Local
from capcast.runtime.parts import Part, kept
from capcast.runtime.runner import Progress, Runner, Task

Result = TypeVar("Result")

MOST_SERIES, MOST_SAMPLES = 2_000, 8_000_000  # in a batch
FEWEST_SERIES = 500


@dataclass(frozen=True, eq=False, repr=False)
class Fleet(Outline):
    """Row `i` of `series` is row `rows[i]` of `parts[homes[i]]`. No series is in two parts."""

    homes: Rows
    rows: Rows
    parts: tuple[Part, ...]
    runner: Runner = field(default_factory=Local)

    @classmethod
    def of(cls, history: History | Self) -> Self:
        return cls._of_part(Part(history, history)) if isinstance(history, History) else history

    @classmethod
    def read(cls, tasks: Sequence[Task], runner: Runner, progress: Progress | None = None) -> Self:
        """From tasks that each give the History of different series."""
        fleets = [cls._of_part(part) for part in kept(tasks, runner, progress)]
        return replace(cls.join(fleets), runner=runner)

    @classmethod
    def join(cls, fleets: Sequence[Self]) -> Self:
        """One fleet, on the first one's runner, from several with different series."""
        series = pl.concat([fleet.series for fleet in fleets], how="diagonal_relaxed")
        order = np.argsort(ranks(series.select(KEY))) if series.height else np.arange(0)
        before = np.cumsum([0, *(len(fleet.parts) for fleet in fleets)])
        return cls(
            series[order],
            np.concatenate([fleet.homes + before[i] for i, fleet in enumerate(fleets)])[order],
            np.concatenate([fleet.rows for fleet in fleets])[order],
            tuple(part for fleet in fleets for part in fleet.parts),
            fleets[0].runner,
            sources=tuple(dict.fromkeys(source for fleet in fleets for source in fleet.sources)),
            notes=tuple(dict.fromkeys(note for fleet in fleets for note in fleet.notes)),
        )

    @property
    def counts(self) -> Rows:
        return self._figure("counts")

    @property
    def firsts(self) -> Times:
        return self._figure("firsts")

    @property
    def lasts(self) -> Times:
        return self._figure("lasts")

    @cached_property
    def steps(self) -> Times:
        return self._figure("steps")

    @property
    def lows(self) -> NDArray[np.float64]:
        return self._figure("lows")

    @property
    def peaks(self) -> NDArray[np.float64]:
        return self._figure("peaks")

    def take(self, rows: slice | NDArray[Any]) -> Self:
        """The series at `rows`: a slice, a mask or rising row numbers. No sample is touched."""
        chosen = np.arange(len(self))[rows]
        series = self.series[chosen]
        return replace(self, series=series, homes=self.homes[chosen], rows=self.rows[chosen])

    def map(
        self,
        work: Callable[..., Result],
        *tables: pl.DataFrame,
        least: int = FEWEST_SERIES,
        progress: Progress | None = None,
    ) -> list[Result]:
        """`work(history, *tables)` for each batch, with its rows of tables that follow `series`.

        Which series share a batch, and which batch comes first, must not matter to the caller.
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
        tasks = [self._task(_itself, members) for members in self._members()]
        here = [task.given for task in tasks if isinstance(task.given, History)]
        away = [task for task in tasks if not isinstance(task.given, History)]
        history = History.join(here + (self.runner.run(away) if away else []))
        return replace(history, sources=self.sources, notes=self.notes)

    @classmethod
    def _of_part(cls, part: Part) -> Self:
        series, sources, notes = part.survey.series, part.survey.sources, part.survey.notes
        homes, rows = np.zeros(series.height, np.int64), np.arange(series.height)
        return cls(series, homes, rows, (part,), sources=sources, notes=notes)

    def _figure(self, name: str) -> Any:
        each = [part.figure(name) for part in self.parts]
        starts = np.cumsum([0, *map(len, each)])
        return np.concatenate(each)[starts[self.homes] + self.rows]

    def _members(self) -> list[Rows]:
        """The series of each part that has any."""
        order = np.argsort(self.homes, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.homes[order])) + 1) if len(self) else []

    def _batches(self, least: int) -> Iterator[Rows]:
        size, counts = min(self.runner.batch_size(len(self), least), MOST_SERIES), self.counts
        for members in self._members():
            needed = max(len(members) / size, counts[members].sum() / MOST_SAMPLES)
            yield from np.array_split(members, min(int(np.ceil(needed)), len(members)))

    def _task(self, work: Callable[[History], Any], members: Rows) -> Task:
        series = self.series if len(members) == len(self) else self.series[members]
        return self.parts[self.homes[members[0]]].task(work, self.rows[members], series)


def _with_tables[Result](
    work: Callable[..., Result], tables: list[pl.DataFrame], batch: History
) -> Result:
    return work(batch, *tables)


def _itself(history: History) -> History:
    return history
