"""Where a fleet's parts are kept and worked on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from capcast.core.errors import CapcastError

type Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""


class CannotRun(CapcastError):
    """The fault is with the computer or the cluster, and not with the history."""


class Task(NamedTuple):
    """`work(given)`. Where `given` came from `Runner.keep`, the work gets what was kept."""

    work: Callable[[Any], Any]
    given: Any


class Runner(Protocol):
    def batch_size(self, series: int, least: int) -> int:
        """How many series a task should have. Under `least`, it is mostly overhead."""

    def run(self, tasks: Sequence[Task], progress: Progress | None = None) -> list[Any]:
        """The tasks' results, in order."""

    def keep(self, tasks: Sequence[Task], progress: Progress | None = None) -> list[Any]:
        """For tasks that each give a History: a handle on each, to give to later tasks."""
