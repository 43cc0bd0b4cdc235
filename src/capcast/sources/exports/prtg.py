"""PRTG's historic data. Each RAW column repeats another, and coverage and downtime are no use."""

import re
from dataclasses import replace

from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export
from capcast.sources.tables import names
from capcast.sources.tables.table import Table

_BOOKKEEPING = ("coverage", "downtime", "abdeckung", "ausfallzeit", "couverture", "cobertura")


def _is_raw(column: str) -> bool:
    return re.search(r"(?i)[(\uff08]raw[)\uff09]$", column) is not None


def _tidy(table: Table, options: ReadOptions) -> Table:
    columns = table.frame.columns
    kept = [name for name in columns if not _is_raw(name) and names.bare(name) not in _BOOKKEEPING]
    return replace(table, frame=table.frame.select(kept))


PRTG = Export(lambda table: sum(map(_is_raw, table.frame.columns)) > 1, _tidy)
