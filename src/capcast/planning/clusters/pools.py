"""Hosts that share a label, planned as one series for each metric."""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError, unknown_name
from capcast.core.history import KEY, History
from capcast.core.unit_columns import bases
from capcast.core.units import PERCENT
from capcast.forecasting.eligibility import has_stopped
from capcast.planning.case import Case
from capcast.planning.clusters.sums import summed
from capcast.planning.sizing.terms import LABEL, terms_of
from capcast.runtime.fleet import Fleet
from capcast.settings.sizing import SizingSpec

MEMBERS_AS_HOSTS = "A pool counts its members as hosts. If they are VMs, add --hosts FILE."
_ON_ITS_HOST = pl.col("metric").str.contains(":")  # a mount or a device


def pooled(case: Case, label: str, settings: SizingSpec) -> Case:
    """The case with a series for each pool and metric in the place of the members'.

    Hosts without the label stay. So does a mount, whose use cannot move to another host. A member
    that has stopped adds no capacity.
    """
    if label not in case.fleet.labels:
        if not case.fleet.labels:
            raise CapcastError(f"--pool-by {label}: the source has no labels; add a text column")
        raise unknown_name("label", label, case.fleet.labels)
    members = _members(case, label)
    if members.is_empty():
        raise CapcastError(f"--pool-by {label}: its hosts have no running series that add up")
    pools = _pools(members, settings.spare).with_columns(pl.col("host").alias(LABEL + label))
    own = case.take(~np.isin(np.arange(len(case.fleet)), members.filter(stopped=False)["row"]))
    if len(both := pools.join(own.terms, KEY, "semi")["host"]):
        raise CapcastError(f"--pool-by {label}: {both[0]!r} is both a pool and a host; rename one")
    full = pl.when(pl.col("unit").ne_missing(PERCENT)).then("capacity")
    series = pools.select(*KEY, "unit", "zone", "planned", "resource", capacity=full)
    parts = members.select(
        "row", "host", "weight", "stopped", sum=pl.struct("pool", "metric").rle_id()
    )

    def resum(copies: pl.Expr) -> History:
        return summed(case.fleet, parts.with_columns(pl.col("weight") * copies), series)

    sums = resum(pl.lit(1))
    pools = _with_own_settings(pools, sums, settings, case.terms)
    terms = pl.concat([own.terms, pools], how="diagonal").select(own.terms.columns).sort(KEY)
    return replace(case, fleet=Fleet.join([own.fleet, Fleet.of(sums)]), terms=terms, resum=resum)


def in_whole_hosts(outcomes: pl.DataFrame) -> pl.DataFrame:
    """A pool needs the hosts that any of its metrics needs, and can give back only the others."""
    count, needed = pl.col("members").list.len(), pl.col("hosts_needed")
    in_doubt = (count.is_not_null() & (pl.col("status") == "unknown")).any().over("host")
    free = pl.col("capacity") * (count - needed) / count
    surplus = pl.when(free > 0, ~in_doubt, pl.col("surplus") > 0).then(free.round_sig_figs(14))
    return outcomes.with_columns(
        hosts_needed=pl.when(needed.is_not_null()).then(needed.max().over("host"))
    ).with_columns(surplus=pl.when(count.is_null()).then("surplus").otherwise(surplus))


def _members(case: Case, label: str) -> pl.DataFrame:
    """The series that add up, pool by pool, each weighted into its pool's unit."""
    unit, size_unit = pl.col("unit"), pl.col("size_unit")
    base, scale = bases(unit, case.terms["unit"])
    size_base, size_scale = bases(size_unit, case.terms["size_unit"])
    pool = ["pool", "metric"]
    is_mixed = pl.when(pl.struct(unit, size_unit).n_unique().over(pool) > 1)
    members = (
        case.terms.with_row_index("row")
        .with_columns(
            pool=pl.col(LABEL + label),
            stopped=pl.Series(has_stopped(case.fleet, case.horizon)),
            resource=case.fleet.series["resource"],
        )
        .filter(pl.col("pool").is_not_null(), case.fleet.series["additive"])
        .filter(base.ne_missing("s"), ~pl.col("stopped").all().over(pool), ~_ON_ITS_HOST)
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
        .then(_too_few(spare, hosts))
        .otherwise(pl.col("skip_reason").drop_nulls().first())
    )
    is_limited = (limit.null_count() == 0) & (hosts > spare)
    return (
        members.filter(~pl.col("stopped"))
        .rename({"host": "member", "pool": "host"})
        .group_by(KEY, maintain_order=True)
        .agg(
            pl.first("unit", "size_unit", "zone", "resource"),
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


def _with_own_settings(
    pools: pl.DataFrame, sums: History, settings: SizingSpec, hosts: pl.DataFrame
) -> pl.DataFrame:
    """A setting that names a pool and no host beats what the pool has from its members."""
    rules = tuple(rule for rule in settings.rules if hosts.filter(rule.series.matches).is_empty())
    own = terms_of(sums, replace(settings, rules=rules))
    is_set = {
        name: pl.any_horizontal(False, *(r.series.matches for r in rules if name in r.given))
        for name in ("risk", "percentile", "target", "limit")
    }
    if settings.limits is not None:
        listed = settings.limits.select(pl.struct(pl.col(KEY).str.to_lowercase())).to_series()
        is_set["limit"] |= pl.struct(pl.col(KEY).str.to_lowercase()).is_in(listed.implode())

    def where(name: str, value: pl.Expr | pl.Series, column: str) -> pl.Expr:
        return pl.when(is_set[name]).then(value).otherwise(column).alias(column)

    count = pl.col("members").list.len()
    spared = (pl.col("reserve") / pl.col("capacity")).fill_null(settings.spare / count)
    target = where("target", own["target"], "target")
    whole = own["limit"] / own["target"] * target
    return pools.with_columns(pl.col("limit") * target / pl.col("target")).with_columns(
        *(where(name, own[name], name) for name in ("risk", "percentile", "target")),
        *(where("limit", own[name], name) for name in ("capacity", "size_unit", "planned")),
        where("limit", pl.when(spared < 1).then(whole * (1 - spared)), "limit"),
        where("limit", own["capacity"] * spared, "reserve"),
        where(
            "limit",
            pl.when(spared < 1).then(own["skip_reason"]).otherwise(_too_few(settings.spare, count)),
            "skip_reason",
        ),
    )


def _too_few(spare: int, hosts: pl.Expr) -> pl.Expr:
    return pl.format(f"cannot keep {spare} spare out of {{}}", hosts)
