"""Plan a cluster as a whole.

The members' samples are added up at their own step, and the sum is forecast like any series. It
holds how they peak together or apart, and is blind to load that only moves between them.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints, Mask, Rows
from capcast.core.clock import Times
from capcast.core.durations import MINUTE
from capcast.core.errors import CapcastError, unknown_name
from capcast.core.history import KEY, History, with_facts
from capcast.core.runs import run_rows
from capcast.core.unit_columns import bases
from capcast.core.units import PERCENT
from capcast.forecasting.eligibility import has_stopped
from capcast.forecasting.grid import MAX_LOOK_BACK
from capcast.planning.case import Case
from capcast.planning.sizing.terms import LABEL
from capcast.runtime.compiled import kernel
from capcast.runtime.fleet import Fleet

_ON_ITS_HOST = pl.col("metric").str.contains(":")  # a mount or a device


def pooled(case: Case, label: str, spare: int) -> Case:
    """The case with a series for each pool and metric in the place of the members'.

    Hosts without the label stay. So does a mount, whose use cannot move to another host; it is
    pooled as well if every member has it. A member that has stopped adds no capacity.
    """
    if label not in case.fleet.labels:
        if not case.fleet.labels:
            raise CapcastError(f"--pool-by {label}: the source has no labels; add a text column")
        raise unknown_name("label", label, case.fleet.labels)
    members = _members(case, label)
    if members.is_empty():
        raise CapcastError(f"--pool-by {label}: its hosts have no running series that add up")
    pools = _pools(members, spare).with_columns(pl.col("host").alias(LABEL + label))
    moves = members.filter(~pl.col("stopped"), ~_ON_ITS_HOST)["row"]
    own = case.take(~np.isin(np.arange(len(case.fleet)), moves))
    if len(both := pools.join(own.terms, KEY, "semi")["host"]):
        raise CapcastError(f"--pool-by {label}: {both[0]!r} is both a pool and a host; rename one")
    terms = pl.concat([own.terms, pools], how="diagonal").select(own.terms.columns).sort(KEY)
    fleet = Fleet.join([own.fleet, Fleet.of(_summed(case.fleet, members, pools))])
    return replace(case, fleet=fleet, terms=terms)


def _members(case: Case, label: str) -> pl.DataFrame:
    """The series that add up, pool by pool, each weighted into its pool's unit."""
    unit, size_unit = pl.col("unit"), pl.col("size_unit")
    base, scale = bases(unit, case.terms["unit"])
    size_base, size_scale = bases(size_unit, case.terms["size_unit"])
    pool = ["pool", "metric"]
    is_common = pl.len().over(pool) == pl.col("host").n_unique().over("pool")
    is_mixed = pl.when(pl.struct(unit, size_unit).n_unique().over(pool) > 1)
    members = (
        case.terms.with_row_index("row")
        .with_columns(
            pool=pl.col(LABEL + label),
            stopped=pl.Series(has_stopped(case.fleet, case.horizon)),
            step=pl.Series(case.fleet.steps),
            first=pl.Series(case.fleet.firsts),
            last=pl.Series(case.fleet.lasts),
        )
        .filter(pl.col("pool").is_not_null(), case.fleet.series["additive"])
        .filter(
            base.ne_missing("s"), ~pl.col("stopped").all().over(pool), ~_ON_ITS_HOST | is_common
        )
        .with_columns(
            unit=is_mixed.then(base).otherwise(unit),
            size_unit=is_mixed.then(size_base).otherwise(size_unit),
            weight=is_mixed.then(scale).otherwise(1.0),
            capacity=pl.col("capacity") * is_mixed.then(size_scale).otherwise(1.0),
        )
    )
    # Percentages of unknown sizes say nothing that the same pool's cores do not say better.
    has_cores = (pl.col("metric") == "cpu_cores").any().over("pool")
    running = pl.col("capacity").filter(~pl.col("stopped")).sum().over(pool)
    weight = pl.when(unit == PERCENT).then(pl.col("capacity") / running).otherwise("weight")
    return members.with_columns(
        weight=weight,
        limit=pl.col("limit") * weight,
        planned=pl.col("planned") & ~(has_cores & (pl.col("metric") == "cpu")),
    ).sort(*pool, "host")


def _pools(members: pl.DataFrame, spare: int) -> pl.DataFrame:
    """The pools' terms. The spares are the largest members."""
    limit, capacity, hosts = pl.col("limit"), pl.col("capacity"), pl.len()
    skip_reason = (
        pl.when(pl.struct("unit", "size_unit").n_unique() > 1)
        .then(pl.lit("its hosts measure this in different units"))
        .when(limit.null_count().is_between(1, hosts - 1))
        .then(pl.format("{} has no limit", pl.col("member").filter(limit.is_null()).first()))
        .when(hosts <= spare, limit.null_count() == 0)
        .then(pl.format(f"cannot keep {spare} spare out of {{}}", hosts))
        .otherwise(pl.col("skip_reason").drop_nulls().first())
    )
    is_limited = (limit.null_count() == 0) & (hosts > spare)
    return (
        members.filter(~pl.col("stopped"))
        .rename({"host": "member", "pool": "host"})
        .group_by(KEY, maintain_order=True)
        .agg(
            pl.first("unit", "size_unit", "zone"),
            pl.min("risk", "target"),
            pl.max("percentile"),
            pl.col("planned").any(),
            limit=pl.when(is_limited).then(limit.sum() - limit.top_k(spare).sum()),
            capacity=pl.when(is_limited).then(capacity.sum()),
            reserve=capacity.top_k(spare).sum(),
            members="member",
            skip_reason=skip_reason,
        )
    )


def _summed(fleet: Fleet, members: pl.DataFrame, pools: pl.DataFrame) -> History:
    cells = members.group_by("pool", "metric", maintain_order=True).agg(
        pl.col("step").quantile(0.5, "lower").cast(pl.Int64).clip(MINUTE),
        pl.min("first"),
        pl.max("last"),
        hosts=pl.len(),
    )
    steps, firsts, lasts = (cells[name].to_numpy() for name in ("step", "first", "last"))
    counts = (np.minimum(lasts - firsts, MAX_LOOK_BACK) + steps // 2) // steps + 1
    offsets, starts = np.r_[0, counts.cumsum()], lasts - (counts - 1) * steps
    sums, seen = np.zeros(offsets[-1]), np.zeros(offsets[-1], np.bool_)
    homes = np.arange(cells.height).repeat(cells["hosts"].to_numpy())
    places = pl.Series("place", np.c_[offsets[:-1], counts, starts, steps][homes])
    shares = members.select("row", "weight", "stopped", places).sort("row")
    for where, added, has_sample in fleet.take(shares["row"].to_numpy()).map(_batch_sums, shares):
        sums[where] += added
        seen[where] |= has_sample

    into = np.arange(offsets[-1]) - offsets[:-1].repeat(counts)
    times = starts.repeat(counts) + into * steps.repeat(counts)
    full = pl.when(pl.col("unit").ne_missing(PERCENT)).then("capacity")
    series = with_facts(pools.select(*KEY, "unit", "zone", "planned", capacity=full))
    return History(series, offsets, times, sums).keep(seen)


def _batch_sums(batch: History, shares: pl.DataFrame) -> tuple[Rows, Floats, Mask]:
    """The cells of the pools that a batch has members of, and what those add to them."""
    places = shares["place"].to_numpy().copy()
    offsets, first, pool = np.unique(places[:, 0], return_index=True, return_inverse=True)
    counts = places[first, 1]
    places[:, 0] = (counts.cumsum() - counts)[pool]
    sums, seen = np.zeros(counts.sum()), np.zeros(counts.sum(), np.bool_)
    spans = np.c_[batch.offsets[:-1], batch.offsets[1:]]
    weights, stopped = shares["weight"].to_numpy().copy(), shares["stopped"].to_numpy()
    _add_up(batch.times, batch.values, spans, places, weights, stopped, sums, seen)
    return run_rows(offsets, counts), sums, seen


@kernel
def _add_up(
    times: Times,
    values: Floats,
    spans: Ints,
    places: Ints,
    weights: Floats,
    stopped: Mask,
    sums: Floats,
    seen: Mask,
) -> None:
    """Add each member's peak in each cell. Through a gap it keeps its last value, unless stopped.

    `spans[member]` bounds its samples; `places[member]` is its pool's offset, cells, start, step.
    """
    for member in range(len(spans)):
        i, end = spans[member, 0], spans[member, 1]
        offset, step, level = places[member, 0], places[member, 3], 0.0
        for cell in range(places[member, 1]):
            if i == end and stopped[member]:
                break
            closes, peak = places[member, 2] + cell * step + step // 2, -np.inf
            while i < end and times[i] <= closes:
                peak, i = max(peak, values[i]), i + 1
            if peak > -np.inf:
                level, seen[offset + cell] = peak, True
            sums[offset + cell] += weights[member] * level
