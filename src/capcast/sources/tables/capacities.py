"""Series that measure room, not use: `RAM Total` and `RAM Free` beside `RAM Used`."""

from dataclasses import replace

import polars as pl

from capcast.core.history import History
from capcast.core.unit_columns import bases
from capcast.core.units import PERCENT, unit_named
from capcast.sources.tables import names

_SAME_THING = {"mem": "memory", "ram": "memory"}


def with_capacities(history: History) -> History:
    """Such a series gives its latest value to the one it measures, and is not planned itself."""
    metrics = history.series["metric"].unique()
    if not metrics.str.contains_any([*names.CAPACITY], ascii_case_insensitive=True).any():
        return history
    meanings = pl.DataFrame(
        [(metric, *meaning(metric)) for metric in metrics],
        {"metric": pl.String, "subject": pl.String, "is_capacity": pl.Boolean},
        orient="row",
    )
    series = history.series.select("host", "metric", "unit").with_row_index("row")
    series = series.with_columns(capacity=history.values[history.offsets[1:] - 1])
    series = series.join(meanings, on="metric")
    given = series.filter("is_capacity").rename({"row": "giver", "unit": "capacity unit"})
    pairs = series.filter(~pl.col("is_capacity")).drop("capacity")
    pairs = pairs.join(given, on=["host", "subject"]).sort("row", "giver")
    is_share_of_it = pl.col("unit").eq_missing(PERCENT) & pl.col("capacity unit").ne_missing(
        PERCENT
    )
    pairs = pairs.with_columns(capacity=capacity_in(pairs))
    found = pairs.filter(~is_share_of_it).drop_nulls("capacity")
    least = found.group_by("row").agg(pl.min("capacity"))
    row = pl.int_range(pl.len())
    capacity = row.replace_strict(*least, default=None, return_dtype=pl.Float64)
    facts = history.series.with_columns(
        pl.col("capacity").fill_null(capacity),
        pl.col("planned") & ~row.is_in(pairs["giver"].implode()),
    )
    return replace(history, series=facts)


def capacity_in(rows: pl.DataFrame) -> pl.Series:
    """`capacity` from `capacity unit` to `unit`. Null if they are of different kinds."""
    (their_base, their_size), (base, size) = (
        bases(pl.col(unit).cast(pl.String), rows[unit]) for unit in ("capacity unit", "unit")
    )
    alike = their_base == base
    capacity = pl.col("capacity") * pl.when(alike).then(their_size / size).otherwise(1)
    usable = alike.fill_null(True) & capacity.is_finite() & (capacity > 0)
    return rows.select(pl.when(usable).then(capacity)).to_series()


def measures_room(metric: str) -> bool:
    return is_leftover(metric) or meaning(metric)[1]


def is_leftover(metric: str) -> bool:
    return not set(names.LEFT).isdisjoint(names.words(metric.partition(":")[0]))


def meaning(metric: str) -> tuple[str, bool]:
    """What a metric measures, and whether it is the capacity of that."""
    kind, colon, part = metric.partition(":")
    words, tail = names.words(kind), names.words(part)[-1:]
    is_capacity = not set(names.CAPACITY).isdisjoint(words)
    if tail and tail[0] in names.CAPACITY and part.lower().removesuffix(tail[0])[-1:] in "_ ":
        is_capacity, part = True, part[: -len(tail[0])].rstrip("_ ")
    ignored = (*names.CAPACITY, *names.USE, "space", *(["disk"] if colon else []))
    kept = [word for word in words if word not in ignored and not unit_named(word)]
    return " ".join(_SAME_THING.get(word, word) for word in kept) + colon + part, is_capacity
