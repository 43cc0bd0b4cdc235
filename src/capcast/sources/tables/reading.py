"""Many tables as one history."""

from collections import defaultdict
from collections.abc import Sequence

from capcast.errors import CapcastError
from capcast.history import History
from capcast.sources.files import File
from capcast.sources.options import ReadOptions
from capcast.sources.tables.layout import to_history
from capcast.sources.tables.loading import tables_in
from capcast.sources.tables.percentages import with_percentages
from capcast.sources.tables.roles import Roles
from capcast.sources.tables.table import NotHistory, Table


def read_tables(files: Sequence[File], options: ReadOptions) -> History:
    """A sheet, or a file found in a folder, is passed over with a note if it holds no history."""
    alike: dict[object, list[Table]] = defaultdict(list)
    needed: set[str] = set()
    passed: list[NotHistory] = []
    for file in files:
        try:
            tables = tables_in(file, options)
        except NotHistory as error:
            if file.named:
                raise
            passed.append(error)
            continue
        for table in tables:
            alike[*table.frame.schema.items(), table.decimal].append(table)
        if file.named and len(tables) == 1:
            needed.add(tables[0].name)

    parts = []
    for tables in alike.values():
        try:
            parts += _read_alike(tables, options)
        except NotHistory as error:
            if any(table.name in needed for table in tables):
                raise
            passed.append(error)
    if not parts:
        raise passed[0]
    notes = (f"passed over {str(error).partition('; ')[0]}" for error in passed)
    return with_percentages(History.join(parts)).noting(*notes)


def read_table(table: Table, options: ReadOptions) -> History:
    return to_history(table, Roles.of(table, options), options)


def _read_alike(tables: Sequence[Table], options: ReadOptions) -> list[History]:
    """Together if they can be, since one day's file cannot show its order of dates or its zone."""
    try:
        return [read_table(Table.stack(tables), options)]
    except CapcastError:
        if len(tables) == 1:
            raise
    return [read_table(table, options) for table in tables]
