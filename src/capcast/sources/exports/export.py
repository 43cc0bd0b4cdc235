"""What it takes to describe a tool's table."""

from collections.abc import Callable
from dataclasses import dataclass

from capcast.settings.reading import ReadOptions
from capcast.sources.tables.table import Table
lazy from capcast.sources.tools.meanings import Meanings


@dataclass(frozen=True, eq=False)
class Export:
    fits: Callable[[Table], object]
    tidy: Callable[[Table, ReadOptions], Table]  # into columns that leave nothing to guess
    meanings: Meanings | None = None  # without them, names are judged as in any other table
