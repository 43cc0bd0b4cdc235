"""Series that tell what is free or idle. They fall as a host fills, so use is planned instead."""

import re
from dataclasses import replace

import polars as pl

from capcast.core.history import KEY, History
from capcast.core.units import PERCENT
from capcast.core.wording import first_few
from capcast.sources.tables import names
from capcast.sources.tables.capacities import capacity_in, is_leftover, meaning, measures_room

_LEFT = re.compile("|".join(sorted(names.LEFT, key=len, reverse=True)), re.IGNORECASE)


def with_leftovers_as_use(history: History) -> History:
    """Where nothing else tells the use, it is the whole less what is left."""
    metrics = history.series["metric"].unique().sort()
    metrics = metrics.filter(metrics.str.contains_any([*names.LEFT], ascii_case_insensitive=True))
    if not (left := list(filter(is_leftover, metrics))):
        return history
    planned = pl.col("planned") & ~pl.col("metric").is_in(left)
    history = replace(history, series=history.series.with_columns(planned)).noting(
        f"not planned, as they tell what is left and not what is used: {first_few(left)}"
    )
    if (samples := _used(history, _without_use(history.series, left))).is_empty():
        return history
    note = f"worked out from what is left: {first_few(samples['metric'].unique().sort())}"
    return History.join([history, History.from_samples(samples, notes=[note])])


def _without_use(series: pl.DataFrame, left: list[str]) -> pl.DataFrame:
    """The leftovers that alone tell of their subject, each with the `whole` series if any."""
    uses = {name: name for name in series["metric"].unique()} | {m: _as_use(m) for m in left}
    meanings = pl.DataFrame(
        [(metric, use, *meaning(use), measures_room(metric)) for metric, use in uses.items()],
        ["metric", "use", "subject", "is_whole", "is_room"],
        orient="row",
    )
    rows = series.select(*KEY, "unit").with_row_index("row").join(meanings, on="metric")
    told = rows.filter(~pl.col("is_room"))
    # A bare `Idle` or `Free:/data` may be the other side of any series of that part.
    any_of_part = pl.col("subject").str.replace("^[^:]*", "")
    told = pl.concat([told, told.with_columns(subject=any_of_part)])
    wholes = rows.filter("is_whole").select("host", "subject", whole="row", whole_unit="unit")
    return (
        rows.filter(pl.col("metric").is_in(left), ~pl.col("is_whole"))
        .join(told, ["host", "subject"], "anti")
        .join(wholes, ["host", "subject"], "left")
        .sort(pl.col("metric").str.contains("(?i)free"), "row", "whole")  # available counts cache
        .unique(["host", "subject"], keep="first", maintain_order=True)
    )


def _as_use(metric: str) -> str:
    return _LEFT.sub(lambda word: "used" if word[0].islower() else "Used", metric, count=1)


def _used(history: History, leftovers: pl.DataFrame) -> pl.DataFrame:
    """Samples of use, against the capacity of their own time, so that a resize is no growth."""
    if leftovers.is_empty():
        return leftovers
    samples = pl.DataFrame({"row": history.owners, "time": history.times, "value": history.values})
    samples = samples.cast({"row": leftovers.schema["row"]})
    wholes = samples.select("time", whole="row", capacity="value")
    rows = samples.join(leftovers, on="row", maintain_order="left")
    rows = rows.join_asof(wholes, on="time", by="whole", check_sortedness=False)
    facts = history.series[rows["row"]]
    size = capacity_in(rows.rename({"whole_unit": "capacity unit"})).fill_null(facts["capacity"])
    whole = pl.when(pl.col("unit") == PERCENT).then(100.0).otherwise(size)
    return facts.with_columns(
        metric=rows["use"],
        planned=True,
        time=rows["time"].cast(pl.Datetime("us")),
        value=whole - rows["value"],
    ).filter(pl.col("value") >= 0)
