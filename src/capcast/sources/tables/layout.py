"""From a table's rows, long or wide, to series."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from capcast.core.arrays import Rows
from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History
from capcast.core.runs import ranks, run_starts, stable_order, take_runs
from capcast.sources import limits
from capcast.sources.options import ReadOptions
from capcast.sources.tables import names
from capcast.sources.tables.capacities import with_capacities
from capcast.sources.tables.describing import describe, descriptions
from capcast.sources.tables.hosts import hosts_of
from capcast.sources.tables.instants import instants_of
from capcast.sources.tables.leftovers import with_leftovers_as_use
from capcast.sources.tables.numbers import parse_numbers
from capcast.sources.tables.roles import Roles
from capcast.sources.tables.skipping import noting_repeats, noting_unreadable, without_unplaced
from capcast.sources.tables.table import Table


def to_history(table: Table, roles: Roles, options: ReadOptions) -> History:
    """Each host's series depend on its own rows alone, so a fleet can be read in batches."""
    keys = _keys(table, roles)
    rows = keys.hstack(instants_of(table, roles, keys, options))
    table, rows = without_unplaced(table, roles, rows)
    order = _grouping_order(rows.select(keys.columns))
    table, values, units = _measured(table, roles, order)
    if not (given := np.count_nonzero(np.isfinite(values))):
        cause = table.notes[-1].partition(": ")[2] if table.notes else "no row has a number"
        raise CapcastError(f"{table.name}: holds no samples: {cause}")

    rows = rows.hstack([*descriptions(table, roles), *units])
    history = _series(rows if order is None else rows[order], values, roles, table.name)
    sources = table.origins["file"].unique(maintain_order=True)
    history = replace(history, sources=(*sources,), notes=table.notes)
    return with_capacities(with_leftovers_as_use(noting_repeats(history, int(given), table.name)))


def _measured(
    table: Table, roles: Roles, order: Rows | None
) -> tuple[Table, NDArray[np.float64], list[pl.Series]]:
    """The table with its notes, a row of ordered values for each measure, and the cells' units."""
    values = np.empty((len(roles.measures), table.frame.height))

    def parse(index: int) -> pl.DataFrame:
        numbers = parse_numbers(table.frame[roles.measures[index]], table.decimal, where=table.name)
        values[index] = numbers["value"].to_numpy()[slice(None) if order is None else order]
        return numbers

    noted, units = table, []
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for index, (value, unit) in enumerate(pool.map(parse, range(len(values)))):
            noted = noting_unreadable(noted, roles.measures[index], value, roles)
            if unit.count():
                units.append(unit.alias(f"unit {index}"))
    return noted, values, units


def _series(rows: pl.DataFrame, values: NDArray[np.float64], roles: Roles, name: str) -> History:
    """Runs go straight to their series' places, which spares a wide table two copies."""
    times, rows = rows["time"].to_numpy(), rows.drop("time")
    starts = run_starts(rows)
    lengths = np.diff(starts, append=len(times))
    runs = rows[starts]
    series = runs.select(cs.by_name(*KEY, "part", require_all=False)).n_unique() * len(values)
    cure = "check that the host and metric columns are the right ones, or split it"
    limits.refuse_over(limits.MAX_SERIES, series, "series", name, cure)
    runs = describe(runs, roles)
    if len(values) == 1:
        return History.from_runs(runs, lengths, times, values[0])
    order = np.argsort(ranks(runs.select(KEY)), kind="stable")
    measures, places = np.divmod(order, len(starts))
    starts, lengths = starts[places], lengths[places]
    return History.from_runs(
        runs[order],
        lengths,
        take_runs(times, starts, lengths),
        take_runs(values.ravel(), measures * len(times) + starts, lengths),
    )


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


def _grouping_order(keys: pl.DataFrame) -> Rows | None:
    """The order that brings each series' rows together. None if they are, more or less."""
    first = keys.head(100_000)
    return stable_order(ranks(keys)) if len(run_starts(first)) > first.height / 8 else None
