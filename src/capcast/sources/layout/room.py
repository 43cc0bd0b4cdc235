"""Series that measure room and not use: `RAM Total` and `RAM Free` beside `RAM Used`."""

import re
from dataclasses import replace

import polars as pl

from capcast.core.history import KEY, History
from capcast.core.unit_columns import bases
from capcast.core.units import PERCENT, unit_named
from capcast.core.wording import counted, first_few
from capcast.sources.tables import names

SHARE = "\0share"  # a label on its way to `under_limits`

_SAME_THING = {"mem": "memory", "ram": "memory"}
_BUSY = "usr|user|sys|system|nice|wai|iowait|stl|steal"
_BUSY_STATE = rf"(?i)(^|cpu\W|[_ ])({_BUSY})$"
_BESIDE_CPU = rf"(?i)^[^:]*|:(idle|{_BUSY})$"  # in `idle:3` and `cpu:3:idle`, all but the number
_LEFT = re.compile("|".join(sorted(names.LEFT, key=len, reverse=True)), re.IGNORECASE)


def with_capacities(history: History) -> History:
    """Such a series gives its latest value to the one it measures, and is not planned itself."""
    metrics = history.series["metric"].unique()
    if not metrics.str.contains_any([*names.CAPACITY], ascii_case_insensitive=True).any():
        return history
    series = _meanings(history.series, {}).with_columns(
        capacity=history.values[history.offsets[1:] - 1]
    )
    given = series.filter("is_capacity").rename({"row": "giver", "unit": "capacity unit"})
    pairs = series.filter(~pl.col("is_capacity")).drop("capacity")
    pairs = pairs.join(given, on=["host", "subject"]).sort("row", "giver")
    is_share = pl.col("unit").eq_missing(PERCENT) & pl.col("capacity unit").ne_missing(PERCENT)
    pairs = pairs.with_columns(capacity=capacity_in(pairs))
    found = pairs.filter(~is_share).drop_nulls("capacity")
    least = found.group_by("row").agg(pl.min("capacity"))
    row = pl.int_range(pl.len())
    capacity = row.replace_strict(*least, default=None, return_dtype=pl.Float64)
    facts = history.series.with_columns(
        pl.col("capacity").fill_null(capacity),
        pl.col("planned") & ~row.is_in(pairs["giver"].implode()),
    )
    return replace(history, series=facts)


def under_limits(history: History, name: str) -> History:
    """A limit such as 90% lowers the capacity to that share of it."""
    share, unit = pl.col(SHARE).cast(pl.Float64), pl.col("unit")
    is_percent = (unit == PERCENT).fill_null(pl.Series(history.peaks <= 100))
    limit = pl.col("capacity").fill_null(pl.when(is_percent).then(100.0)) * share / 100
    series = history.series.with_columns(pl.coalesce(limit, "capacity"))
    if len(unbounded := series.filter("planned", share > 0, pl.col("capacity").is_null())):
        history = history.noting(
            f"{name}: the limit of {unbounded['metric'][0]} is a percentage of an unknown "
            "capacity; add a column of capacities, or give the limit as a size"
        )
    return replace(history, series=series.drop(SHARE))


def _meanings(series: pl.DataFrame, uses: dict[str, str]) -> pl.DataFrame:
    """Each series' `row`, and what it measures. `uses` renames what is left as what is used."""
    uses = {metric: metric for metric in series["metric"].unique()} | uses
    meanings = pl.DataFrame(
        [(metric, use, *meaning(use), measures_room(metric)) for metric, use in uses.items()],
        ["metric", "use", "subject", "is_capacity", "is_room"],
        orient="row",
    )
    rows = series.select(*KEY, "unit").with_row_index("row")
    return rows.join(meanings, on="metric", maintain_order="left")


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
    """`100 - idle` is use already."""
    if metric.lower().endswith((":idle", ":free")):
        return True
    kind = re.sub(r"^[A-Z]: ", "", metric).partition(":")[0]
    return not (set(names.LEFT).isdisjoint(names.words(kind)) or re.match(r"\W*1(00)? ?- ?", kind))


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


def with_leftovers_as_use(history: History) -> History:
    """Where nothing else tells the use, it is the whole less what is left."""
    metrics = history.series["metric"].unique().sort()
    metrics = metrics.filter(metrics.str.contains_any([*names.LEFT], ascii_case_insensitive=True))
    if not (left := list(filter(is_leftover, metrics))):
        return history
    if idle := [metric for metric in left if "idl" in metric.lower()]:
        history = _without_blank_states(_with_states_in_percent(history, idle), idle)
    planned = pl.col("planned") & ~pl.col("metric").is_in(left)
    history = replace(history, series=history.series.with_columns(planned)).noting(
        f"not planned, as they tell what is left and not what is used: {first_few(left)}"
    )
    if (samples := _used(history, _without_use(history.series, left))).is_empty():
        return history
    note = f"worked out from what is left: {first_few(samples['metric'].unique().sort())}"
    return History.join([history, History.from_samples(samples, notes=[note])])


def _with_states_in_percent(history: History, idle: list[str]) -> History:
    """Idle time within 0 to 100 is a percentage, as are `usr` and `sys` beside it."""
    metric, peak = pl.col("metric"), pl.col("peak")
    kind = metric.str.replace(":.*", "")
    fits = pl.col("unit").is_null() & (pl.col("low") >= 0) & (peak <= 101)
    is_idle, is_busy = fits & metric.is_in(idle) & (peak > 1), fits & kind.str.contains(_BUSY_STATE)
    is_cpu = kind.str.contains("(?i)cpu|usage_") | (is_busy.sum() > 1)
    is_state = (is_idle | is_busy) & (is_idle & is_cpu).any().over("host")
    ranges = history.series.with_columns(low=history.lows, peak=history.peaks)
    units = ranges.select(unit=pl.when(is_state).then(pl.lit(PERCENT)).otherwise("unit"))
    return replace(history, series=history.series.with_columns(units))


def _without_blank_states(history: History, idle: list[str]) -> History:
    """A CPU that is neither idle nor busy was not measured."""
    metric = pl.col("metric")
    is_state = pl.col("unit").eq_missing(PERCENT) & pl.col("resource").is_in(["cpu", "unknown"])
    facts = history.series.select(
        cpu=pl.struct("host", metric.str.replace_all(_BESIDE_CPU, "")).rank("dense"),
        is_idle=metric.is_in(idle),
        is_state=is_state,
    )
    if not (
        history.lows[facts.select(pl.col("is_idle") & pl.col("is_state")).to_series()] == 0
    ).any():
        return history
    samples = facts[history.owners].with_columns(time=history.times, value=history.values)
    state = pl.col("is_state")
    is_blank = (
        (pl.col("value").filter(state) == 0).all()
        & (state & pl.col("is_idle")).any()
        & (state.sum() > 1)
    )
    blank = samples.select(state & is_blank.over("cpu", "time")).to_series()
    if not blank.any():
        return history
    return history.keep(~blank.to_numpy()).noting(
        f"took {counted(int(blank.sum()), 'sample')} for gaps, as all the CPU's states were 0"
    )


def _without_use(series: pl.DataFrame, left: list[str]) -> pl.DataFrame:
    """The leftovers that alone tell of their subject, each with the `whole` series if any."""
    rows = _meanings(series, {metric: _as_use(metric) for metric in left})
    is_one_state = pl.col("metric").str.replace(":.*", "").str.contains(_BUSY_STATE)
    told = rows.filter(~pl.col("is_room"), ~is_one_state)
    # A bare `Idle` or `Free:/data` may be the other side of any series of that part.
    any_of_part = pl.col("subject").str.replace("^[^:]*", "")
    told = pl.concat([told, told.with_columns(subject=any_of_part)])
    wholes = rows.filter("is_capacity").select("host", "subject", whole="row", whole_unit="unit")
    return (
        rows.filter(pl.col("metric").is_in(left), ~pl.col("is_capacity"))
        .join(told, ["host", "subject"], "anti")
        .join(wholes, ["host", "subject"], "left")
        .sort(
            pl.col("whole").is_null() & pl.col("unit").ne_missing(PERCENT),
            pl.col("metric").str.contains("(?i)free"),  # what is available includes the cache
            "row",
            "whole",
        )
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
