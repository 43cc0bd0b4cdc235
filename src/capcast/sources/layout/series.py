"""From a table's rows, long or wide, to series with their names, units and labels."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from capcast.core.arrays import Rows
from capcast.core.errors import CapcastError, located
from capcast.core.history import FACTS, KEY, History, label_named
from capcast.core.runs import ranks, run_starts, stable_order, take_runs
from capcast.core.time.clock import Times
from capcast.core.units import PERCENT, unit_named
from capcast.settings.reading import ReadOptions
from capcast.sources import limits
from capcast.sources.layout.hosts import hosts_of, undated
from capcast.sources.layout.roles import Roles
from capcast.sources.layout.room import (
    SHARE,
    capacity_in,
    under_limits,
    with_capacities,
    with_leftovers_as_use,
)
from capcast.sources.layout.skipping import (
    noting_repeats,
    noting_unreadable,
    with_lost_seconds,
    without_unplaced,
)
from capcast.sources.layout.times import instants_of
from capcast.sources.tables import names
from capcast.sources.tables.numbers import MISSING, parse_numbers
from capcast.sources.tables.table import Table
from capcast.sources.tables.zones import zone_named

_NOTHING = pl.lit(None, pl.String)


def to_history(table: Table, roles: Roles, options: ReadOptions) -> History:
    """Each host's series depend on its own rows alone, so a fleet can be read in batches."""
    keys = _keys(table, roles)
    origins = keys if roles.host else keys.with_columns(table.origins["file"])
    rows = keys.hstack(instants_of(table, roles.when, origins, options))
    table, rows = without_unplaced(table, roles, rows)
    if not roles.host:
        rows = rows.with_columns(host=_named_after_files(table, roles, rows))
    table, rows = with_lost_seconds(table, rows)
    order = _grouping_order(rows.select(keys.columns))
    table, values, units = _measured(table, roles, order)
    if not (given := np.count_nonzero(np.isfinite(values))):
        cause = table.notes[-1].partition(": ")[2] if table.notes else "no row has a number"
        raise CapcastError(f"{table.name}: holds no samples: {cause}")

    rows = rows.hstack([*_descriptions(table, roles), *units])
    history = _series(rows if order is None else rows[order], values, roles, table.name)
    sources = table.origins["file"].unique(maintain_order=True)
    history = replace(history, sources=(*sources,), notes=table.notes)
    history = noting_repeats(history, int(given), table.name)
    if not roles.is_literal:
        history = with_capacities(with_leftovers_as_use(history))
    return under_limits(history, table.name) if roles.limit else history


def _named_after_files(table: Table, roles: Roles, rows: pl.DataFrame) -> pl.Series:
    files = table.origins["file"]
    samples = table.frame.lazy().select(
        value=pl.struct(roles.measures).hash(),
        series=pl.struct(pl.lit(0), *roles.keys).hash(),
        time=rows["time"],
        file=files,
    )
    return files.replace_strict(hosts_of(files.unique().to_list(), samples), return_dtype=pl.String)


def _measured(
    table: Table, roles: Roles, order: Rows | None
) -> tuple[Table, NDArray[np.float64], list[pl.Series]]:
    """The table with its notes, a row of ordered values for each measure, and the cells' units."""
    values = np.empty((len(roles.measures), table.frame.height))

    rows, others = slice(None) if order is None else order, []
    for index, measure in enumerate(roles.measures):
        if len(values) > 1 and measure in table.plain:
            values[index] = table.plain[measure][rows]
        else:
            others.append(index)

    def parse(index: int) -> pl.DataFrame:
        numbers = parse_numbers(table.frame[roles.measures[index]], table.decimal, where=table.name)
        values[index] = numbers["value"].to_numpy()[rows]
        return numbers

    noted, units = table, []
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for index, (value, unit) in zip(others, pool.map(parse, others), strict=True):
            noted = noting_unreadable(noted, roles.measures[index], value, roles)
            if unit.count():
                units.append(unit.alias(f"unit {index}"))
    return noted, values, units


def _series(rows: pl.DataFrame, values: NDArray[np.float64], roles: Roles, name: str) -> History:
    times, rows = rows["time"].to_numpy(), rows.drop("time")
    starts = run_starts(rows)
    lengths = np.diff(starts, append=len(times))
    runs = rows[starts]
    series = runs.select(cs.by_name(*KEY, "part", require_all=False)).n_unique() * len(values)
    cure = "check that the host and metric columns are the right ones, or split it"
    limits.refuse_over(limits.MAX_SERIES, series, "series", name, cure)
    with located(name):
        return _history(_described(runs, roles), starts, lengths, times, values)


def _history(
    runs: pl.DataFrame, starts: Rows, lengths: Rows, times: Times, values: NDArray[np.float64]
) -> History:
    """Runs go straight to their series' places, which spares a wide table two copies."""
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
    files = table.origins["file"]
    if roles.host:
        keys = [names.tidy(table.frame[roles.host]).alias("host")]
    else:
        hosts = {file: undated(file) for file in files.unique()}
        keys = [files.replace_strict(hosts, return_dtype=pl.String).alias("host")]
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


def _descriptions(table: Table, roles: Roles) -> list[pl.Series]:
    """What each row says of its series: the unit, the capacity and the labels."""
    columns = [names.tidy(table.frame[name]).alias(f"label {name}") for name in roles.labels]
    columns += [_fact(table, name).alias(f"fact {name.lower()}") for name in roles.facts]
    if roles.unit:
        columns.append(names.tidy(table.frame[roles.unit]).alias("unit"))
    for role, column in (("capacity", roles.capacity), ("limit", roles.limit)):
        if column:
            cells = table.frame[column].alias(f"{roles.measures[0].partition('[')[0]} {column}")
            value, unit = parse_numbers(cells, table.decimal, where=table.name)
            stated = pl.Series([names.split_unit(column)[1]], dtype=pl.String)
            columns += [value.alias(role), unit.fill_null(stated).alias(f"{role} unit")]
    return columns


def _fact(table: Table, column: str) -> pl.Series:
    kind, cells = FACTS[column.lower()], table.frame[column]
    if kind == pl.Float64:
        return table.numbers(column)
    if kind == pl.Boolean:  # as a spreadsheet spells it, in any of several languages
        return ~names.tidy(cells).str.contains("(?i)^(f|0|no)")
    words = names.tidy(cells)
    if column.lower() == "zone":
        return words.replace({zone: zone_named(zone) for zone in words.drop_nulls().unique()})
    return words.cast(kind, strict=False)


def _described(runs: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Runs of rows, once for each measure in turn, with the columns of `History.series`.

    Besides keys and `_descriptions`, `runs` has `unit 0` if the first measure's cells have units.
    """
    written = [f"unit {index}" for index in range(len(roles.measures))]
    none = pl.repeat(None, runs.height, dtype=pl.String, eager=True)
    in_cells = pl.concat(runs.get_column(name, default=none) for name in written)
    runs = runs.drop(written, strict=False)
    absent = {name: _NOTHING for name in ("metric", "part", "unit") if name not in runs.columns}
    runs = runs.with_columns(**absent)

    stated = _translated(runs["unit"], _stated_unit)
    implied = _translated(runs["metric"], lambda metric: names.split_unit(metric)[1])
    stacked = _measures(roles).join(runs, how="cross", maintain_order="left_right")
    stacked = stacked.with_columns(
        metric=pl.concat_str("metric", "measure", "part", separator=":", ignore_nulls=True),
        unit=pl.coalesce(
            pl.lit(in_cells), pl.when("main").then(stated), "header", pl.when("main").then(implied)
        ),
    )
    facts = [pl.col(*KEY, "unit", "zone", "planned")]
    bounds = [
        capacity_in(stacked.select("unit", capacity=role, **{"capacity unit": f"{role} unit"}))
        for role in ("limit", "capacity")
        if role in stacked
    ]
    if roles.limit:
        is_share = pl.col("limit unit").eq_missing(PERCENT)
        facts.append(pl.when("main", is_share).then("limit").alias(SHARE))
        bounds[0] = bounds[0].set(stacked.select(is_share).to_series(), None)
    if bounds:
        facts.append(pl.when("main").then(pl.coalesce(bounds)).alias("capacity"))
    labels = {name: label_named(name) for name in roles.labels}
    described = stacked.select(*facts, **{new: f"label {old}" for old, new in labels.items()})
    return described.with_columns(**{n.lower(): stacked[f"fact {n.lower()}"] for n in roles.facts})


def _translated(column: pl.Series, meaning: Callable[[str], str | None]) -> pl.Expr:
    meanings = {word: meaning(word) for word in column.drop_nulls().unique()}
    return pl.col(column.name).replace_strict(meanings, default=None, return_dtype=pl.String)


def _stated_unit(word: str) -> str | None:
    if word.lower() in MISSING:
        return None
    return unit_named(word, binary=True) or word


def _measures(roles: Roles) -> pl.DataFrame:
    """For each measure: what it adds to a metric's name, its header's unit, and its standing."""
    split = [names.split_unit(measure) for measure in roles.measures]
    uses = Counter(name for name, _ in split)
    on_mounts = names.find(roles.parts, names.MOUNT) and not roles.metric
    generic = names.find(roles.measures, (*names.VALUE, *names.USE)) if on_mounts else None
    # Beside a metric's average, its samples' count and sum are not in its unit.
    is_summary = (roles.metric or roles.unit) and names.find(roles.measures, ("average", "avg"))
    tallies = [m for m in roles.measures if is_summary and names.plain(m) in names.TALLY]
    rows = []
    for measure, (name, unit) in zip(roles.measures, split, strict=True):
        shown: str | None = name if uses[name] == 1 else measure
        if measure == roles.value and roles.metric:
            shown = None
        elif measure == generic and not names.find(roles.measures, ["disk"]):
            shown = "disk"
        main = roles.value in (None, measure) and measure not in tallies
        rows.append((shown, unit, main, main or not (roles.metric or tallies)))
    schema = {"measure": pl.String, "header": pl.String, "main": pl.Boolean, "planned": bool}
    return pl.DataFrame(rows, schema, orient="row")
