"""A part of a fleet: some whole series, wherever their samples are kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import polars as pl

from capcast.core.arrays import Rows
from capcast.core.history import History
from capcast.runtime.runner import Progress, Runner, Task

_FIGURES = ("counts", "firsts", "lasts", "steps", "lows", "peaks")


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known of a part without its samples."""

    series: pl.DataFrame
    figures: dict[str, Any]
    sources: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, history: History) -> Self:
        figures = {name: getattr(history, name) for name in _FIGURES}
        return cls(history.series, figures, history.sources, history.notes)


@dataclass(frozen=True, eq=False)
class Part:
    held: Any  # a History, or a runner's handle on one
    survey: Survey | History

    def figure(self, name: str) -> Any:
        survey = self.survey
        return survey.figures[name] if isinstance(survey, Survey) else getattr(survey, name)

    def task(self, work: Callable[[History], Any], rows: Rows, series: pl.DataFrame) -> Task:
        """Work on some of its rows, which `series` describes as the fleet now has them."""
        cut = partial(_cut, rows, series)
        if isinstance(self.held, History):  # a worker is sent only what it needs
            return Task(work, cut(self.held))
        return Task(partial(_after, cut, work), self.held)


def kept(tasks: Sequence[Task], runner: Runner, progress: Progress | None = None) -> list[Part]:
    """Run tasks that each give a History, and leave those where the runner keeps them."""
    held = runner.keep(tasks, progress)
    surveys = runner.run([Task(Survey.of, handle) for handle in held])
    return list(map(Part, held, surveys, strict=False))


def _cut(rows: Rows, series: pl.DataFrame, history: History) -> History:
    return replace(history if len(rows) == len(history) else history.take(rows), series=series)


def _after(cut: Callable[[History], History], work: Callable[[History], Any], part: History) -> Any:
    return work(cut(part))
