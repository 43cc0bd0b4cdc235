"""From a table's rows, long or wide, to series."""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.errors import CapcastError
from capcast.history import History
from capcast.runs import Rows, ranks, run_starts, stable_order
from capcast.sources import limits
from capcast.sources.options import ReadOptions
from capcast.sources.tables import names
from capcast.sources.tables.capacities import with_capacities, with_leftovers_aside
from capcast.sources.tables.describing import describe, descriptions
from capcast.sources.tables.hosts import hosts_of
from capcast.sources.tables.instants import instants_of
from capcast.sources.tables.numbers import parse_numbers
from capcast.sources.tables.roles import Roles
from capcast.sources.tables.skipping import noting_repeats, noting_unreadable, without_unplaced
from capcast.sources.tables.table import Table


def to_history(table: Table, roles: Roles, options: ReadOptions) -> History:
    """Each host's series depend on its own rows alone, so a fleet can be read in batches."""
    keys = _keys(table, roles)
    rows = keys.hstack(instants_of(table, roles, keys, options))
    table, rows = without_unplaced(table, roles, rows)
    rows = rows.hstack(descriptions(table, roles))
    values = []
    for index, measure in enumerate(roles.measures):
        value, unit = parse_numbers(table.frame[measure], table.decimal, where=table.name)
        table = noting_unreadable(table, measure, value, roles)
        values.append(value.to_numpy())
        if unit.null_count() < len(unit):
            rows = rows.hstack([unit.alias(f"unit {index}")])
    if not (given := sum(np.count_nonzero(np.isfinite(column)) for column in values)):
        cause = table.notes[-1].partition(": ")[2] if table.notes else "no row has a number"
        raise CapcastError(f"{table.name}: holds no samples: {cause}")

    order = _grouping_order(rows.select(keys.columns), table.name, len(values))
    times, rows = rows["time"].to_numpy(), rows.drop("time")
    if order is not None:
        times, values = times[order], [column[order] for column in values]
    starts = run_starts(rows if order is None else rows[order])
    runs = rows[starts if order is None else order[starts]]
    history = History.from_runs(
        describe(runs, roles),
        np.tile(np.diff(starts, append=len(times)), len(values)),
        np.tile(times, len(values)) if len(values) > 1 else times,
        np.concatenate(values) if len(values) > 1 else values[0],
    )
    sources = table.origins["file"].unique(maintain_order=True)
    history = replace(history, sources=(*sources,), notes=table.notes)
    return with_leftovers_aside(with_capacities(noting_repeats(history, int(given), table.name)))


def _keys(table: Table, roles: Roles) -> pl.DataFrame:
    """Columns `host`, and `metric` and `part` if the table has them."""
    keys = [hosts_of(table, roles)]
    if roles.metric:
        keys.append(names.tidy(table.frame[roles.metric]).alias("metric"))
    if roles.parts:
        parts = pl.DataFrame(names.tidy(table.frame[part]) for part in roles.parts)
        joined = pl.concat_str(pl.all(), separator=":", ignore_nulls=True).replace("", None)
        keys.append(parts.select(part=joined).to_series())
    return pl.DataFrame(keys)


def _grouping_order(keys: pl.DataFrame, name: str, measures: int) -> Rows | None:
    """The order that brings each series' rows together. None if they are, more or less."""
    starts = run_starts(keys)
    if len(starts) > keys.height / 8:
        rank = ranks(keys)
        order = stable_order(rank)
        series = 1 + int(np.count_nonzero(np.diff(rank if order is None else rank[order])))
    else:
        order, series = None, keys[starts].n_unique()
    cure = "check that the host and metric columns are the right ones, or split it"
    limits.refuse_over(limits.MAX_SERIES, series * measures, "series", name, cure)
    return order
