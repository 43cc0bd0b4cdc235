"""Rows and cells that give no sample, and the notes that say so."""

from dataclasses import replace

import polars as pl

from capcast.core.history import KEY, History
from capcast.core.wording import counted
from capcast.sources.layout.roles import Roles
from capcast.sources.layout.times import with_seconds_restored
from capcast.sources.tables.numbers import is_missing
from capcast.sources.tables.table import Table


def without_unplaced(table: Table, roles: Roles, rows: pl.DataFrame) -> tuple[Table, pl.DataFrame]:
    """Skip the rows that lack a time, a host or a metric. Empty rows need no word."""
    for role in ("time", *KEY):
        if role in rows.columns and rows[role].has_nulls():
            lacking = rows[role].is_null()
            cells = table.frame.filter(lacking).select(pl.all().cast(pl.String).str.strip_chars())
            filled = cells.select(pl.any_horizontal(pl.all().fill_null("") != "")).to_series()
            noted = lacking.clone().scatter(lacking.arg_true(), filled)
            why = f"without a {role}"
            if role == "time" and (example := next(filter(None, cells[roles.when[0]]), None)):
                why = f"without a readable time, such as {example[:40]!r}"
            table = table.noting_skipped(noted, "row", why).keep(~lacking)
            rows = rows.filter(~lacking)
    return table, rows


def with_lost_seconds(table: Table, rows: pl.DataFrame) -> tuple[Table, pl.DataFrame]:
    """Rows that share a minute are samples of their own, unless they are plain repeats."""
    times = with_seconds_restored(rows.drop("zone"))
    if times is None or table.frame.n_unique() < 1.1 * rows.n_unique():
        return table, rows
    note = (
        f"{table.name}: spread rows of the same minute over it, as their seconds seem to be lost; "
        "if they are of different hosts, name that column with --host-column"
    )
    return replace(table, notes=(*table.notes, note)), rows.with_columns(times)


def noting_unreadable(table: Table, measure: str, value: pl.Series, roles: Roles) -> Table:
    """An empty cell is a gap, which in a wide table needs no word."""
    cells, finite, is_wide = table.frame[measure], value.is_finite(), len(roles.measures) > 1
    if finite.sum() == (cells.count() if is_wide else len(cells)):
        return table
    unusable = ~finite.fill_null(False) & (cells.is_not_null() | (not is_wide))
    rows = unusable.arg_true()
    empty = is_missing(cells.gather(rows))
    if not is_wide:
        table = table.noting_skipped(
            unusable.clone().scatter(rows, empty), "row", "without a value"
        )
    if empty.all():
        return table
    example = str(cells[rows.filter(~empty)[0]])[:40]
    why = f"of {measure} with no number, such as {example!r}"
    return table.noting_skipped(unusable.scatter(rows, ~empty), "cell", why)


def noting_repeats(history: History, given: int, name: str) -> History:
    """`given` is the number of samples before exact repeats were dropped."""
    if repeats := given - len(history.times):
        history = history.noting(f"{name}: counted {counted(repeats, 'repeated sample')} once")
    if not len(ties := history.ties):
        return history
    host, metric = history.series.select(KEY).row(int((history.offsets <= ties[0]).sum()) - 1)
    cure = "if the clock was put back, --timezone tells the two hours apart"
    if 5 * len(ties) > len(history.times):
        cure = "if they are of different hosts, name that column with --host-column"
    return history.noting(
        f"{name}: kept {counted(len(ties), 'sample')} with the same time as another, as in "
        f"{metric} of {host}; {cure}"
    )
