"""A table with named columns, which remembers where each row came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import batched
from typing import Self

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from capcast.core.arrays import Mask
from capcast.core.errors import CapcastError, unknown_name
from capcast.core.time.spellings import parse_clocks
from capcast.core.wording import and_more, counted, first_few
from capcast.sources.tables import names
from capcast.sources.tables.numbers import is_missing, parse_numbers, plain_numbers

SHEET = ", sheet "  # between a workbook's name and that of one of its sheets
EPOCH = r"^1\d{9}(\d{3})*(\.|$)"  # seconds since 1970, or thousandths of them and so on

_WIDE = 50  # columns
_BATCH_CELLS = 2_000_000


class NotHistory(CapcastError):
    """A file or sheet holds something else, and may be passed over where it is one of many."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for messages
    frame: pl.DataFrame
    origins: pl.DataFrame  # for each row its `file`, and its `line` there
    notes: tuple[str, ...] = ()
    decimal: str | None = None  # the decimal mark, where it is known
    overfull: str | None = None  # the complaint about a row that had too many cells to be kept
    cell_units: Mapping[str, pl.Series] = field(default_factory=dict)
    cell_texts: Mapping[str, pl.Series] = field(default_factory=dict)  # where cells have units
    _samples: dict[str, pl.Series] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, frame: pl.DataFrame, name: str, *, first_line: int = 1) -> Self:
        lines = pl.int_range(first_line, first_line + frame.height, dtype=pl.UInt32)
        return cls(name, frame, pl.select(line=lines, file=pl.lit(name, pl.Categorical)))

    @classmethod
    def stack(cls, tables: Sequence[Self]) -> Self:
        """Tables with the same columns, one below the other."""
        if len(tables) == 1:
            return tables[0]
        return cls(
            and_more(table.name for table in tables),
            pl.concat(table.frame for table in tables),
            pl.concat(table.origins for table in tables),
            tuple(note for table in tables for note in table.notes),
            min(
                filter(None, (table.decimal for table in tables)), default=None
            ),  # a mark before a hint
        )

    @property
    def listing(self) -> str:
        """The first few columns' names, for a message."""
        return first_few([repr(column[:40]) for column in self.frame.columns])

    @property
    def remarks(self) -> list[str]:
        """The columns for notes, and empty ones without a name."""
        return [
            cells.name
            for cells in self.frame
            if not {*names.NOTES}.isdisjoint(names.words(cells.name))
            or (not cells.count() and cells.name.startswith("column "))
        ]

    def find(self, *wanted: str) -> str | None:
        """The column with the first of these names, in any spelling, with or without a unit."""
        return names.find(self.frame.columns, wanted)

    def has(self, *wanted: str) -> bool:
        return all(map(self.find, wanted))

    def renamed(self, **wanted: Sequence[str]) -> Self:
        """Only the columns that have one of these names, each under its keyword."""
        found = {new: old for new, spellings in wanted.items() if (old := self.find(*spellings))}
        return replace(self, frame=self.frame.select(**found))

    def column(self, *wanted: str) -> str:
        """As `find`, but a miss is an error that suggests a name."""
        if found := self.find(*wanted):
            return found
        raise CapcastError(f"{self.name}: {unknown_name('column', wanted[0], self.frame.columns)}")

    def units(self, column: str) -> pl.Series:
        """The unit of each row's number: the cell's own, or else the header's."""
        header = pl.repeat(
            names.split_unit(column)[1], len(self.frame), dtype=pl.String, eager=True
        )
        own = self.cell_units.get(column)
        return (header if own is None else own.fill_null(header)).alias("unit")

    def unit(self, column: str) -> str | None:
        """The unit of a column, if it has just one."""
        units = self.units(column).drop_nulls().unique()
        return units[0] if len(units) == 1 else None

    def numbers(self, column: str) -> pl.Series:
        """A column that must hold numbers. An empty cell is null."""
        cells = self.frame[column]
        values = parse_numbers(cells, self.decimal, where=self.name)["value"]
        if len(wrong := (values.is_null() & ~is_missing(cells)).arg_true()):
            place, cell = self.place(wrong[0]), str(cells[wrong[0]])[:80]
            raise CapcastError(f"{place}: {cell!r} in column {column!r} is not a number")
        return values.alias(column)

    def quantities(self, column: str) -> tuple[pl.Series, pl.Series]:
        """Numbers and units as written, since what GB means depends on the series it is for."""
        numbers, units = self.numbers(column), self.units(column)
        if (texts := self.cell_texts.get(column)) is None:
            return numbers, units
        numbers, written = parse_numbers(texts, self.decimal, where=self.name, as_written=True)
        return numbers, written.fill_null(units)

    def place(self, row: int) -> str:
        return "{file}, line {line}".format(**self.origins.row(row, named=True))

    def require(self, holds: Mask, problem: str) -> None:
        """Refuse the first row for which something does not hold."""
        if not holds.all():
            raise CapcastError(f"{self.place(int(np.argmin(holds)))}: {problem}")

    def keys(self, column: str) -> list[str]:
        """A column in which each row must have a name of its own."""
        cells = names.tidy(self.frame[column])
        self.require(cells.is_not_null().to_numpy(), f"{column} is empty")
        self.require(cells.is_first_distinct().to_numpy(), f"this {column} is listed twice")
        return cells.to_list()

    def keep(self, rows: pl.Series) -> Self:
        if rows.all():
            return self
        return replace(self, frame=self.frame.filter(rows), origins=self.origins.filter(rows))

    def noting_skipped(self, rows: pl.Series, thing: str, why: str) -> Self:
        """Say how many of the rows or cells in a mask were skipped, why, and where."""
        if not (count := int(rows.sum())):
            return self
        origins = self.origins.filter(rows)
        file = origins["file"][0]
        lines = [str(line) for line in origins.head(5).filter(file=file)["line"]]
        where = ("lines " if count > 1 else "line ") + ", ".join(lines)
        where += ", ..." if count > len(lines) else ""
        note = f"{file}: skipped {counted(count, thing)} {why}: {where}"
        return replace(self, notes=(*self.notes, note))

    def sample(self, column: str) -> pl.Series:
        """Up to about 500 cells from all over a column, none of them empty."""
        if column not in self._samples:
            cells = self.frame[column].drop_nulls()
            cells = cells.gather_every(len(cells) // 500 | 1)
            if cells.dtype == pl.String and cells.cast(pl.Float64, strict=False).has_nulls():
                cells = cells.filter(~is_missing(cells))
            self._samples[column] = cells
        return self._samples[column]

    @cached_property
    def plain(self) -> dict[str, NDArray[np.float64]]:
        """A wide table's columns of nothing but numbers and gaps, read many at a time."""
        columns = self.frame.select(cs.string()).get_columns() if self.frame.width > _WIDE else []
        found = {}
        for batch in batched(columns, _BATCH_CELLS // (self.frame.height + 1) + 1, strict=False):
            cells = pl.concat(batch, rechunk=True)
            values = plain_numbers(cells, self.decimal).to_numpy()
            unread = np.flatnonzero(~np.isfinite(values))
            wrong = set(unread[~is_missing(cells[unread]).to_numpy()] // self.frame.height)
            for at, row in enumerate(values.reshape(len(batch), self.frame.height)):
                if at not in wrong and not np.isnan(row).all():
                    found[batch[at].name] = row
        return found

    def is_empty(self, column: str) -> bool:
        return column not in self.plain and self.sample(column).is_empty()

    def holds_numbers(self, column: str) -> bool:
        if column in self.plain:
            return True
        cells = self.sample(column)
        if cells.dtype != pl.String:
            return cells.dtype.is_numeric()
        if _mostly(cells.cast(pl.Float64, strict=False)):
            return True
        return _mostly(
            parse_numbers(cells, "," if self.decimal == "," else ".", where=self.name)["value"]
        )

    def holds_times(self, column: str) -> bool:
        """Numbers count too, if they can be epochs or a spreadsheet's days."""
        cells = self.sample(column)
        if cells.dtype in (pl.Date, pl.Datetime):
            return True
        try:
            return _mostly(parse_clocks(cells, None, where=self.name)["clock"])
        except CapcastError:  # they are dates, in an order that is yet to be settled
            return True

    def holds(self, column: str, pattern: str) -> bool:
        """Whether most of a column's cells fit a regular expression."""
        cells = self.sample(column).cast(pl.String).str.strip_chars()
        return 2 * cells.str.contains(pattern).sum() > len(cells)


def _mostly(parsed: pl.Series) -> bool:
    return 2 * parsed.null_count() <= len(parsed) > 0
