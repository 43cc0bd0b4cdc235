"""An inventory's sizes, set against the series that they bound."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History
from capcast.core.resources import IS_CPU_SHARE, IS_PERCENT
from capcast.core.unit_columns import bases
from capcast.core.units import BYTES, CORES, base_of, meant_for, unit_named
from capcast.runtime.fleet import Fleet
from capcast.sources.layout.room import is_leftover
from capcast.sources.tables import names
from capcast.sources.tables.table import Table

_WORDS = {
    "cpu_cores": names.CPU_COUNT,
    "memory": ("memory", "mem", "ram", "arbeitsspeicher"),
    "disk": ("disk", "storage"),
}
_FILLERS = (
    *names.CAPACITY,
    *("no", "num", "number", "of", "count", "installed", "allocated", "assigned", "configured"),
)
_OF_WHOLE_HOST = ~pl.col("metric").str.contains("(?i):|swap|heap|cache|buff|commit|inode")
_RESOURCES = {
    "cpu_cores": IS_CPU_SHARE | (pl.col("base").eq_missing(CORES) & pl.col("planned")),
    "memory": pl.col("resource") == "memory",
    "disk": pl.col("resource") == "storage",
}


def is_size(cells: pl.Series, metrics: Sequence[str]) -> bool:
    """Whether a column is named for a metric or a resource, and has figures."""
    has_figures = cells.cast(pl.String).str.contains(r"^\s*[\d.]").any()
    return has_figures and bool(resource_of(cells.name) or _metric(cells.name, metrics))


def doubtful_sizes(table: Table, sizes: Sequence[str]) -> list[str]:
    """Notes on figures that sound like a size which the table does not otherwise give."""
    given = set(map(resource_of, sizes))
    cures = {"cpu|processor": ("cpu_cores", "vcpus"), r"mem|ram\b": ("memory", "memory [GiB]")}
    return [
        f"{table.name}: {column} is only a label; if it is the host's size, name it '{name}'"
        for sound, (resource, name) in cures.items()
        for column in table.frame.columns
        if resource not in given and column not in sizes and table.holds_numbers(column)
        if re.search(sound, " ".join(names.words(column)))
    ]


def with_sizes(fleet: Fleet, table: Table, columns: Sequence[str], row: pl.Series) -> Fleet:
    """`row` is each series' row of the table. Percentages of a size become amounts."""
    series, changes, notes = fleet.series, [], []
    for column in columns:
        rows = _set_against(series, table, column, row)
        fits = pl.col("meant") & (pl.col("size") > 0)
        bounded = fits & pl.col("planned") & pl.col("alike") & ~pl.col("left")
        series = series.with_columns(
            rows.select(pl.col("capacity").fill_null(pl.when(bounded).then("in unit")))
        )
        changes.append(_changes(rows.filter(fits & ~bounded.any().over("host"))))
        if changes[-1].is_empty() and rows.filter(bounded).is_empty():
            notes.append(f"{table.name}: no series is measured in a unit that {column} can bound")
    fleet = replace(fleet, series=series).noting(*notes)
    if not any(map(len, changes)):
        return fleet
    return fleet.changed(partial(_in_amounts, pl.concat(changes).unique(KEY, keep="first")))


def resource_of(column: str) -> str | None:
    words = names.words(names.split_unit(column)[0])
    kept = [w for w in words if w not in _FILLERS and base_of(unit_named(w))[0] != BYTES]
    return next((name for name, own in _WORDS.items() if "".join(kept) in own), None)


def _metric(column: str, metrics: Sequence[str]) -> str | None:
    return names.find(metrics, [column, names.split_unit(column)[0]])


def _set_against(series: pl.DataFrame, table: Table, column: str, row: pl.Series) -> pl.DataFrame:
    """Each series with its host's `size` in a base unit, and whether the column `meant` it."""
    metrics = series["metric"].unique().to_list()
    resource, own = resource_of(column), _metric(column, metrics)
    numbers, units = table.quantities(column)
    units = units.replace({unit: meant_for(unit, "GiB") for unit in units.drop_nulls().unique()})
    if resource == "cpu_cores":
        units = units.replace("s", CORES).fill_null(CORES)  # as in CPU(s)
        is_count = units.is_in([CORES, "millicores"]).to_numpy() | bool(own)
        table.require(is_count, f"give {column} as a number of CPUs")
    base, scale = bases(pl.col("unit"), series["unit"])
    size_base, size_scale = bases(pl.lit(units.gather(row)), units)
    is_own = pl.col("metric").eq_missing(own)
    meant = is_own | (_RESOURCES[resource] & _OF_WHOLE_HOST) if resource else is_own
    rows = series.with_columns(
        base=base,
        scale=scale,
        size=numbers.gather(row) * size_scale,
        size_unit=size_base,
        left=pl.col("metric").is_in(list(filter(is_leftover, metrics))),
        name=pl.lit(resource or own),
    )
    # A bare number is in the unit of the metric that has its column's name.
    is_bare = pl.col("size_unit").is_null() & pl.col("size").is_not_null()
    as_is = is_bare & is_own & ~IS_PERCENT & pl.col("unit").ne_missing(BYTES)
    rows = rows.with_columns(
        meant=meant,
        alike=as_is | (pl.col("base") == pl.col("size_unit")).fill_null(False),
        **{"in unit": pl.col("size") / pl.when(as_is).then(1).otherwise("scale")},
    )
    if rows.filter("meant", is_bare, ~as_is.any().over("host")).height:
        raise CapcastError(
            f"{table.name}: {column} has no unit; give it in the header, as in '{column} [GiB]'"
        )
    return rows


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    """For each host, the series that tells its use best, as `offset + factor * value`."""
    left, size = pl.col("left"), pl.col("size")
    usable = (IS_PERCENT & ~left & (pl.col("planned") | IS_CPU_SHARE)) | (left & pl.col("alike"))
    rows = rows.filter(usable).sort("left", pl.col("metric").str.contains("(?i)free"), "metric")
    return rows.unique("host", keep="first").select(
        *KEY,
        "name",
        "size",
        "size_unit",
        offset=pl.when(left).then(size).otherwise(0.0),
        factor=pl.when(left).then(-pl.col("scale")).otherwise(size / 100),
    )


def _in_amounts(changes: pl.DataFrame, history: History) -> History:
    found = history.series.select(KEY).join(changes, KEY, "left", maintain_order="left")
    changed = found["name"].is_not_null()
    made, found = history.take(changed.to_numpy()), found.filter(changed)
    offset, factor = (found[name].to_numpy().repeat(made.counts) for name in ("offset", "factor"))
    facts = made.series.with_columns(
        metric=found["name"], unit=found["size_unit"], capacity=found["size"], planned=True
    )
    amounts = History.from_runs(facts, made.counts, made.times, offset + factor * made.values)
    history = replace(history, series=history.series.with_columns(pl.col("planned") & ~changed))
    replaced = history.series.select(pl.struct(KEY).is_in(facts[KEY].to_struct().implode()))
    return History.join([history.take(~replaced.to_series().to_numpy()), amounts])
