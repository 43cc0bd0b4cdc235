"""The name, unit, capacity and labels of the series in a table's rows."""

from collections import Counter
from collections.abc import Callable

import polars as pl

from capcast.core.history import FACTS, KEY
from capcast.core.units import unit_named
from capcast.sources.tables import names
from capcast.sources.tables.capacities import capacity_in
from capcast.sources.tables.numbers import MISSING, parse_numbers
from capcast.sources.tables.roles import Roles
from capcast.sources.tables.table import Table

_NOTHING = pl.lit(None, pl.String)


def descriptions(table: Table, roles: Roles) -> list[pl.Series]:
    """What each row says of its series: the unit, the capacity and the labels."""
    columns = [names.tidy(table.frame[name]).alias(f"label {name}") for name in roles.labels]
    if roles.unit:
        columns.append(names.tidy(table.frame[roles.unit]).alias("unit"))
    if roles.capacity:
        value, unit = parse_numbers(table.frame[roles.capacity], table.decimal, where=table.name)
        columns += [value.alias("capacity"), unit.alias("capacity unit")]
    return columns


def describe(runs: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Runs of rows, once for each measure in turn, with the columns of `History.series`.

    Besides keys and `descriptions`, `runs` has `unit 0` if the first measure's cells have units.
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
    if roles.capacity:
        its_unit = pl.col("capacity unit").fill_null(pl.lit(names.split_unit(roles.capacity)[1]))
        capacity = capacity_in(stacked.select("capacity", "unit", its_unit))
        facts.append(pl.when("main").then(capacity).alias("capacity"))
    labels = {name: f"{name} label" if name in (*KEY, *FACTS) else name for name in roles.labels}
    return stacked.select(*facts, **{new: f"label {old}" for old, new in labels.items()})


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
    rows = []
    for measure, (name, unit) in zip(roles.measures, split, strict=True):
        shown: str | None = name if uses[name] == 1 else measure
        if measure == roles.value and roles.metric:
            shown = None
        elif measure == generic and not names.find(roles.measures, ["disk"]):
            shown = "disk"
        main = roles.value in (None, measure)
        rows.append((shown, unit, main, main or not roles.metric))
    schema = {"measure": pl.String, "header": pl.String, "main": pl.Boolean, "planned": bool}
    return pl.DataFrame(rows, schema, orient="row")
