"""From a table's rows, long or wide, to series."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from capcast.errors import CapcastError
from capcast.history import FACTS, KEY, History
from capcast.runs import ranks, run_starts, stable_order
from capcast.sources import limits
from capcast.sources.options import ReadOptions
from capcast.sources.tables import names
from capcast.sources.tables.capacities import capacity_in, with_capacities
from capcast.sources.tables.hosts import hosts_of
from capcast.sources.tables.instants import instants_of
from capcast.sources.tables.numbers import is_missing, parse_numbers
from capcast.sources.tables.roles import Roles
from capcast.sources.tables.table import Table
from capcast.units import unit_named


def to_history(table: Table, roles: Roles, options: ReadOptions) -> History:
    """Each host's series depend on its own rows alone, so a fleet can be read in batches."""
    keys = _keys(table, roles)
    rows = keys.hstack(instants_of(table, roles, keys, options))
    table, rows = _without_unplaced(table, roles, rows)
    rows = rows.hstack(_descriptions(table, roles))
    values = []
    for index, measure in enumerate(roles.measures):
        value, unit = parse_numbers(table.frame[measure], table.decimal, where=table.name)
        table = _noting_unreadable(table, measure, value, roles)
        values.append(value.to_numpy())
        if unit.null_count() < len(unit):
            rows = rows.hstack([unit.alias(f"unit {index}")])
    if not any(np.isfinite(column).any() for column in values):
        cause = table.notes[-1].partition(": ")[2] if table.notes else "no row has a number"
        raise CapcastError(f"{table.name}: holds no samples: {cause}")

    order = _grouping_order(rows.select(keys.columns), table.name, len(values))
    times, rows = rows["time"].to_numpy(), rows.drop("time")
    if order is not None:
        times, values = times[order], [column[order] for column in values]
    starts = run_starts(rows if order is None else rows[order])
    runs = rows[starts if order is None else order[starts]]
    history = History.from_runs(
        _series_runs(runs, roles),
        np.tile(np.diff(starts, append=len(times)), len(values)),
        np.tile(times, len(values)) if len(values) > 1 else times,
        np.concatenate(values) if len(values) > 1 else values[0],
    )
    sources = table.origins["file"].unique(maintain_order=True)
    history = replace(history, sources=(*sources,), notes=table.notes)
    return with_capacities(history)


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


def _without_unplaced(table: Table, roles: Roles, rows: pl.DataFrame) -> tuple[Table, pl.DataFrame]:
    """Skip the rows that lack a time, a host or a metric. Empty rows need no word."""
    for role in ("time", *KEY):
        if role in rows.columns and rows[role].has_nulls():
            lacking = rows[role].is_null()
            cells = table.frame.filter(lacking).select(pl.all().cast(pl.String).str.strip_chars())
            filled = cells.select(pl.any_horizontal(pl.all().fill_null("") != "")).to_series()
            noted = lacking.clone().scatter(lacking.arg_true(), filled)
            why = f"without a {role}"
            if (
                role == "time"
                and (example := cells[roles.time].replace("", None).drop_nulls()).len()
            ):
                why = f"without a readable time, such as {example[0][:40]!r}"
            table, rows = (
                table.noting_skipped(noted, "row", why).keep(~lacking),
                rows.filter(~lacking),
            )
    return table, rows


def _descriptions(table: Table, roles: Roles) -> list[pl.Series]:
    """The columns that say more of a row's series: its unit, its capacity and its labels."""
    columns = [names.tidy(table.frame[name]).alias(f"label {name}") for name in roles.labels]
    if roles.unit:
        columns.append(names.tidy(table.frame[roles.unit]).alias("unit"))
    if roles.capacity:
        value, unit = parse_numbers(table.frame[roles.capacity], table.decimal, where=table.name)
        columns += [value.alias("capacity"), unit.alias("capacity unit")]
    return columns


def _noting_unreadable(table: Table, measure: str, value: pl.Series, roles: Roles) -> Table:
    """An empty cell is a gap, which in a wide table needs no word."""
    cells, unusable = table.frame[measure], ~value.is_finite().fill_null(False)
    if len(roles.measures) > 1:
        unusable &= cells.is_not_null()
    if not unusable.any():
        return table
    rows = unusable.arg_true()
    empty = is_missing(cells.gather(rows))
    if len(roles.measures) == 1:
        table = table.noting_skipped(
            unusable.clone().scatter(rows, empty), "row", "without a value"
        )
    if empty.all():
        return table
    example = str(cells[rows.filter(~empty)[0]])[:40]
    why = f"of {measure} with no number, such as {example!r}"
    return table.noting_skipped(unusable.scatter(rows, ~empty), "cell", why)


def _grouping_order(keys: pl.DataFrame, name: str, measures: int) -> np.ndarray | None:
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


def _series_runs(runs: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """The runs of rows once for each measure, with the columns of `History.series`."""

    def optional(name: str) -> pl.Expr:
        return pl.col(name) if name in runs.columns else pl.lit(None, pl.String)

    def each_distinct(name: str, meaning: dict[str, str | None]) -> pl.Expr:
        return optional(name).replace_strict(meaning, default=None, return_dtype=pl.String)

    def distinct(name: str) -> list[str]:
        return runs[name].drop_nulls().unique().to_list() if name in runs.columns else []

    written = [c for c in runs.columns if c.startswith("unit ")]
    no_unit = pl.Series([None], dtype=pl.String).new_from_index(0, runs.height)
    cell_units = [runs.get_column(f"unit {i}", default=no_unit) for i in range(len(roles.measures))]
    stacked = _measures(roles).join(runs.drop(written), how="cross", maintain_order="left_right")
    stated = {word: unit_named(word, binary=True) or word for word in distinct("unit")}
    implied = {metric: names.split_unit(metric)[1] for metric in distinct("metric")}
    unit = pl.coalesce(
        pl.lit(pl.concat(cell_units)),
        pl.when("main").then(each_distinct("unit", stated)),
        "header unit",
        pl.when("main").then(each_distinct("metric", implied)),
    )
    name = [optional("metric"), pl.col("measure"), optional("part")]
    stacked = stacked.with_columns(
        metric=pl.concat_str(name, separator=":", ignore_nulls=True), unit=unit
    )
    facts = [pl.col(*KEY, "unit", "zone", "planned")]
    if roles.capacity:
        its_unit = pl.col("capacity unit").fill_null(pl.lit(names.split_unit(roles.capacity)[1]))
        capacity = capacity_in(stacked.select("capacity", "unit", its_unit))
        facts.append(pl.when("main").then(capacity).alias("capacity"))
    labels = {name: f"{name} label" if name in (*KEY, *FACTS) else name for name in roles.labels}
    return stacked.select(*facts, **{new: f"label {old}" for old, new in labels.items()})


def _measures(roles: Roles) -> pl.DataFrame:
    """For each measure: what it adds to a metric's name, its header's unit, and its standing."""
    split = [names.split_unit(measure) for measure in roles.measures]
    uses = Counter(name for name, _ in split)
    on_mounts = names.find(roles.parts, names.MOUNT) and not roles.metric
    generic = names.find(roles.measures, (*names.VALUE, *names.USE)) if on_mounts else None
    rows = []
    for measure, (name, unit) in zip(roles.measures, split, strict=True):
        shown: str | None = name if uses[name] == 1 else measure
        if measure == roles.value and roles.metric:
            shown = None
        elif measure == generic and not names.find(roles.measures, ["disk"]):
            shown = "disk"
        main = roles.value in (None, measure)
        rows.append((shown, unit, main, main or not roles.metric))
    schema = {"measure": pl.String, "header unit": pl.String, "main": pl.Boolean, "planned": bool}
    return pl.DataFrame(rows, schema, orient="row")
