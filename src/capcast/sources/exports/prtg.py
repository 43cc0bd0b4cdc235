"""PRTG's historic data. Each RAW column repeats another, and coverage and downtime are no use."""

import re
from dataclasses import replace

import polars as pl

from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export
from capcast.sources.tables import names
from capcast.sources.tables.table import Table

_BOOKKEEPING = ("coverage", "downtime", "abdeckung", "ausfallzeit", "couverture", "cobertura")
_SIZE = r"\s*([KMGT])B(?:yte)?$"


def _is_raw(column: str) -> bool:
    return re.search(r"(?i)[(\uff08]raw[)\uff09]$", column) is not None


def _tidy(table: Table, options: ReadOptions) -> Table:
    columns = table.frame.columns
    kept = [name for name in columns if not _is_raw(name) and names.bare(name) not in _BOOKKEEPING]
    return replace(table, frame=pl.DataFrame(_in_binary_units(table.frame[name]) for name in kept))


def _in_binary_units(cells: pl.Series) -> pl.Series:
    """PRTG's KByte has 1,024 bytes, which is what a unit in a header is taken to mean."""
    units = cells.cast(pl.String).str.extract(_SIZE).drop_nulls().unique()
    if len(units) != 1:
        return cells
    return cells.str.replace(_SIZE, "").alias(f"{cells.name} [{units[0]}iB]")


def _fits(table: Table) -> bool:
    columns = table.frame.columns
    is_covered = columns[:1] == ["Date Time"] and table.has("Coverage")
    return is_covered or sum(map(_is_raw, columns)) > 1


PRTG = Export(_fits, _tidy)
