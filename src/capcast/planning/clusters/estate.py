"""Which workloads run on which cluster of hosts, and what each adds to its load."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError, unknown_name
from capcast.core.estate import Hosts
from capcast.core.wording import counted, some_of
from capcast.forecasting.eligibility import has_stopped
from capcast.planning.case import Case
from capcast.planning.clusters.allocation import Cap, allocations
from capcast.planning.clusters.metrics import additive_series

ONE_CLUSTER = "all"


@dataclass(frozen=True, eq=False)
class Estate:
    """`members` has a row for each series that counts, sorted by `cluster` and `metric`.

    `row` is its place in the case, and `weight` turns its numbers into the hosts' unit. `least` is
    the lowest use on record that cannot be split among hosts. A column named after
    each cap has what a workload is allocated, on the first of its rows.
    """

    case: Case
    hosts: Hosts  # each with its cluster
    members: pl.DataFrame
    spare: int
    caps: tuple[Cap, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, case: Case, hosts: Hosts, *, label: str | None, spare: int, caps: Sequence[Cap]
    ) -> Self:
        """A workload's cluster is the value of `label`, or of the label that names clusters."""
        if not hosts.metrics:
            raise CapcastError("the hosts have no capacity; add a column such as memory")
        series = case.fleet.series.with_columns(case.terms.select("capacity", "size_unit"))
        found = _weighted(additive_series(series, hosts.metrics))
        homes = _homes(case, hosts, label)
        found = found.join(homes, "host", "left").with_columns(
            stopped=pl.Series(has_stopped(case.fleet, case.horizon))[found["row"]],
            peak=pl.Series(case.fleet.peaks)[found["row"]] * pl.col("weight"),
            least=pl.Series(case.fleet.lows)[found["row"]] * pl.col("weight"),
        )
        found = found.with_columns(least=pl.when("stopped").then(0.0).otherwise("least"))
        hosts = replace(hosts, clusters=hosts.clusters or (ONE_CLUSTER,) * len(hosts.names))
        members = found.drop_nulls("cluster").sort("cluster", "metric", "host")
        notes = [*_left_out(found, hosts), *_too_large(members, hosts)]
        is_counted = pl.col("host").is_first_distinct() & ~pl.col("stopped").all().over("host")
        if "power_state" in series:  # a machine that is off takes no allocation
            off = series.filter(pl.col("power_state").str.contains("(?i)off$"))["host"]
            is_counted &= ~pl.col("host").is_in(off.implode())
        for cap in caps:
            sizes, more = allocations(series, case.fleet.peaks, hosts, cap, members["host"])
            given = pl.col("host").replace_strict(sizes, default=0.0, return_dtype=pl.Float64)
            members = members.with_columns((given * is_counted).alias(cap.name))
            notes += more
        return cls(case, hosts, members, spare, tuple(caps), tuple(notes))

    @cached_property
    def loads(self) -> pl.DataFrame:
        """A row for each cluster and metric, with its `members`' rows and its strictest terms."""
        rows = self.members["row"]
        facts = self.case.terms[rows].select("zone", "risk", "percentile", "target")
        members = self.members.hstack([*facts, self.case.fleet.series["resource"][rows]])
        return (
            members.with_row_index("members")
            .group_by("cluster", "metric", maintain_order=True)
            .agg(
                "members",
                pl.first("zone", "resource"),
                pl.min("risk", "target"),
                pl.max("percentile"),
            )
            .with_columns(
                unit=pl.col("metric").replace_strict(
                    dict(self.hosts.metrics), return_dtype=pl.String
                )
            )
        )

    @property
    def homes(self) -> pl.DataFrame:
        """`host, cluster, stopped`"""
        return self.members.group_by("host").agg(pl.first("cluster"), pl.col("stopped").all())

    def column(self, name: str) -> Floats:
        return self.members[name].to_numpy()


def _weighted(found: pl.DataFrame) -> pl.DataFrame:
    """A percentage counts as that share of its workload's size."""
    if len(unsized := found.filter("percent", pl.col("size").is_null())):
        host, metric, source = unsized.select("host", "metric", "source").row(0)
        raise CapcastError(
            f"{source} of {host!r} is a percentage, and percentages do not add up; give its size "
            f"in {metric} with --inventory, or with a limit such as {source}=4cores"
        )
    weight = pl.when("percent").then(pl.col("size") / 100).otherwise("scale")
    return found.select("host", "metric", "source", row="series", weight=weight)


def _homes(case: Case, hosts: Hosts, label: str | None) -> pl.DataFrame:
    """`host, cluster` of the workloads that are in one of the hosts' clusters."""
    series, labels = case.fleet.series, case.fleet.labels
    known = {name.casefold(): name for name in hosts.clusters or [ONE_CLUSTER]}

    def by(label: str) -> pl.DataFrame:
        values = series[label].drop_nulls().unique()
        names = {value: known.get(value.casefold()) for value in values}
        cluster = pl.col(label).replace_strict(names, default=None, return_dtype=pl.String)
        return series.select("host", cluster=cluster).drop_nulls().unique("host", keep="first")

    if label is not None and label not in labels:
        raise unknown_name("label", label, labels)
    if label is not None and hosts.clusters is None:
        raise CapcastError(f"--pool-by {label}: add a cluster column to the hosts, with its values")
    named = [label] if label else [name for name in labels if name.casefold() == "cluster"]
    for name in (named or labels) if hosts.clusters else ():
        if len(homes := by(name)):
            return homes
    if len(known) == 1 and not (named and hosts.clusters):
        return series.select(pl.col("host").unique(), cluster=pl.lit(min(known.values())))
    theirs = f"theirs are {some_of(series[named[0]].drop_nulls())}" if named else "they have none"
    raise CapcastError(
        f"no workload is in a cluster of the hosts ({some_of(known.values())}): {theirs}; give "
        "each its cluster in a column of the history or of --inventory"
    )


def _left_out(found: pl.DataFrame, hosts: Hosts) -> Iterator[str]:
    running = found.filter(~pl.col("stopped").all().over("host"))
    if len(homeless := running.filter(pl.col("cluster").is_null())["host"]):
        count = counted(homeless.n_unique(), "workload")
        yield f"The hosts have no cluster for {count}, left out: {some_of(homeless)}."
    housed = running.drop_nulls("cluster")
    for metric in hosts.metrics:
        lacking = housed.join(housed.filter(metric=metric), "host", "anti")["host"]
        if len(lacking):
            yield f"{some_of(lacking)}: no history of {metric}, so none is counted in the cluster."


def _too_large(members: pl.DataFrame, hosts: Hosts) -> Iterator[str]:
    """More hosts are no cure for a workload that none of them can hold."""
    sizes = pl.DataFrame({"cluster": hosts.clusters, **{m: hosts.sizes[m] for m in hosts.metrics}})
    largest = sizes.group_by("cluster").max().unpivot(index="cluster", variable_name="metric")
    over = members.join(largest, ["cluster", "metric"], maintain_order="left").filter(
        ~pl.col("stopped"), pl.col("peak") > pl.col("value")
    )
    for metric, names in over.group_by("metric", maintain_order=True).agg("host").iter_rows():
        yield f"No host of the cluster has the {metric} that {some_of(names)} has used at once."
