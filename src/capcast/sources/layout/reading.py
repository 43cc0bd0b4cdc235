"""Many tables as one history."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.runtime.fleet import Fleet
from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export, export_of
from capcast.sources.files import File
from capcast.sources.layout.harmony import harmonised, with_one_spelling
from capcast.sources.layout.hosts import kept_apart
from capcast.sources.layout.roles import Roles
from capcast.sources.layout.series import to_history
from capcast.sources.layout.times import with_times_in_rows
from capcast.sources.notes import passed_over
from capcast.sources.tables import names
from capcast.sources.tables.loading import table_of, tables_in
from capcast.sources.tables.table import NotHistory, Table
from capcast.sources.unread import kind_unread
lazy from capcast.sources.tools.meanings import with_resources

# Results often lie in the folder that is read. A forecast would move the end of the history.
_OWN_RESULTS = (
    "host,metric,time,quantile,value",
    "host,cpu,status,mean,demand,chance",
    "breach_probability",
    "host_risk",
    "quarter,start,end,likely",
    "current_price,size,price",
    "host,state,since",
    "saving_share,loss_probability",
    "order_by,needed_by",
    "rank,host,urgency",
)


def read_tables(files: Sequence[File], options: ReadOptions) -> History:
    """A sheet, or a file found in a folder, is passed over with a note if it holds no history."""
    alike: dict[object, list[Table]] = defaultdict(list)
    needed: set[str] = set()
    passed: list[NotHistory] = []
    for file in files:
        try:
            if kind := kind_unread(file):
                raise NotHistory(f"{file.name}: {kind}")
            tables = tables_in(file, options, in_blocks=True)
        except NotHistory as error:
            if file.named:
                raise
            passed.append(error)
            continue
        for table in tables:
            alike[*table.frame.schema.items(), table.decimal == ","].append(table)
        if file.named and len(tables) == 1:
            needed.add(tables[0].name)

    parts: dict[Export | None, list[History]] = defaultdict(list)
    hostless = True
    for tables in alike.values():
        export = _export(tables[0], options)
        try:
            found = _read_alike(tables, export, options)
            parts[export] += found
            hostless &= not tables[0].find(*names.HOST)
        except NotHistory as error:
            if any(table.name in needed for table in tables):
                raise
            passed.append(error)
    if not parts:
        raise passed[0]
    if hostless:
        parts = {export: kept_apart(histories) for export, histories in parts.items()}
    whole = History.join([_finished(histories, export) for export, histories in parts.items()])
    return whole.noting(*map(passed_over, passed))


def read_frame(frame: object, options: ReadOptions) -> History:
    table = table_of(frame, options)
    export = _export(table, options)
    return _finished([_read_table(table, export, options)], export)


def _export(table: Table, options: ReadOptions) -> Export | None:
    """A user who names columns says what they mean."""
    return None if any(name.endswith("_column") for name in options.given) else export_of(table)


def _finished(parts: Sequence[History], export: Export | None) -> History:
    fleet = Fleet.of(History.join(parts))
    if export and export.meanings is not None:
        return with_resources(with_one_spelling(fleet).whole(), export.meanings)
    return harmonised(fleet).whole()


def _read_table(table: Table, export: Export | None, options: ReadOptions) -> History:
    header = f",{','.join(table.frame.columns)},"
    if any(f",{columns}," in header for columns in _OWN_RESULTS):
        raise NotHistory(f"{table.name}: is a result of capcast's; name the measurements instead")
    if table.has("VM", "Powerstate", "Template"):
        raise NotHistory(f"{table.name}: is an RVTools inventory; pass it with --inventory")
    table = with_times_in_rows(_with_groups_filled(table))
    table = export.tidy(table, options) if export and table.frame.height else table
    roles = Roles.of(table, options)
    if export and export.meanings is not None:
        roles = replace(roles, is_literal=True)
    return to_history(table, roles, options)


def _with_groups_filled(table: Table) -> Table:
    """Pivot tables and merged cells name a host or a date once, in the first of its rows."""
    if table.frame.width < 3 or table.frame.dtypes[0] != pl.String:
        return table
    first = table.frame.to_series()
    if 2 * first.null_count() < len(first):
        return table
    is_row = table.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    named = first.drop_nulls()
    is_key = names.plain(first.name) in (*names.HOST, *names.TIME_WORD)
    if not is_key or 2 * len(named) > is_row.sum() or named.is_duplicated().any():
        return table
    filled = pl.when(is_row).then(first.forward_fill()).alias(first.name)
    return replace(table, frame=table.frame.with_columns(filled))


def _read_alike(
    tables: Sequence[Table], export: Export | None, options: ReadOptions
) -> list[History]:
    """Together if they can be, since one day's file cannot show its order of dates or its zone."""
    try:
        return [_read_table(Table.stack(tables), export, options)]
    except CapcastError:
        if len(tables) == 1:
            raise
    return [_read_table(table, export, options) for table in tables]
