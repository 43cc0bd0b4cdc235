"""The user's columns, on their way in and out."""

from collections.abc import Collection

import polars as pl

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError

LARGEST = 1e30


def numbers_in(column: pl.Series) -> Floats:
    """A column as numbers, with NaN for an empty cell."""
    if column.dtype == pl.String:
        column = column.str.strip_chars().replace("", None)
    elif not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise CapcastError(f"column {column.name!r} holds {column.dtype}; name a column of numbers")
    numbers = column.cast(pl.Float64, strict=False)
    huge = numbers.is_finite() & ~numbers.is_between(-LARGEST, LARGEST)
    if (unusable := huge | (numbers.is_null() & column.is_not_null())).any():
        row = unusable.arg_true()[0]
        raise CapcastError(
            f"column {column.name!r}, row {row + 1}: {column[row]!r} is not a usable number;"
            " correct it or leave the cell empty"
        )
    return numbers.to_numpy()


def making_room(table: pl.DataFrame, reserved: Collection[str]) -> pl.DataFrame:
    """Add underscores to a user's column that has the name of one of a result's own."""
    for name in set(reserved) & set(table.columns):
        free = name
        while free in table.columns:
            free += "_"
        table = table.rename({name: free})
    return table
