"""What to do about each machine and cluster, in the order in which to do it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import polars as pl

from capcast.core.units import PERCENT
from capcast.planning.clusters.results import ClusterPlan
from capcast.planning.purchasing.orders import Order, Saving
from capcast.planning.purchasing.purchases import Purchases
from capcast.planning.purchasing.unused import POWERED_OFF
from capcast.planning.results import RunOut, SeriesPlan, SeriesPlans
from capcast.planning.sizing.dates import iso
from capcast.planning.sizing.statuses import IS_ALARM
from capcast.settings.prices import HOSTS

URGENCIES = ("now", "likely", "possible", "none")
"""At a limit now, more likely than not to reach one, above the risk, or only room to give back."""


@dataclass(frozen=True, kw_only=True)
class Action:
    rank: int
    host: str  # or the cluster's name
    urgency: str
    by: datetime | None  # on the host's clock: its first order's date, or else its early date
    cost: float | None  # of its orders
    saving: float | None
    monthly_cost: float | None  # of those that are rents
    monthly_saving: float | None
    series: tuple[SeriesPlan, ...]  # those that run out, soonest first, then those with a surplus
    orders: tuple[Order, ...]
    cluster: ClusterPlan | None  # that needs hosts; its action has no series

    @property
    def run_out(self) -> RunOut:
        return (self.cluster or self.series[0]).run_out


@dataclass(frozen=True, eq=False, repr=False)
class Actions:
    """One for each machine that has an alarm or a surplus, built only when it is asked for."""

    table: pl.DataFrame  # a row an action, with `metrics` in place of its series and orders
    series: pl.DataFrame
    orders: Sequence[Order]
    clusters: Sequence[ClusterPlan]

    @classmethod
    def of(cls, series: pl.DataFrame, purchases: Purchases) -> Self:
        """`series` is a plan's advice, the most urgent first."""
        due = series.filter(IS_ALARM | pl.col("surplus").is_not_null())
        off = [host for host, state in purchases.unused.items() if state == POWERED_OFF]
        rows = _machines(due, purchases.horizon.start, off), _clusters(purchases.clusters)
        machines = (
            pl.concat(rows, how="diagonal")
            .join(_bought(purchases.orders), _WHO, "left")
            .join(_saved(purchases.savings), _WHO, "left")
            .with_columns(by=pl.min_horizontal("early", "order_by"))
        )
        ranked = machines.sort(_RANKING, nulls_last=True).with_row_index("rank", 1)
        table = ranked.select("rank", "host", "urgency", "by", *_MONEY, "metrics", "is_cluster")
        return cls(table, due, purchases.orders, purchases.clusters)

    def __len__(self) -> int:
        return self.table.height

    def __repr__(self) -> str:
        return f"<{len(self):,} actions, {self.alarms:,} of them for alarms>"

    def __iter__(self) -> Iterator[Action]:
        return iter(self.first(len(self)))

    @property
    def alarms(self) -> int:
        """How many machines and clusters are running out. They come first."""
        return int((self.table["urgency"] != "none").sum())

    def first(self, count: int) -> list[Action]:
        rows = self.table.head(count).drop("metrics")
        series, orders = defaultdict(list), defaultdict(list)
        for each in SeriesPlans(self.series.join(rows, "host", "semi", maintain_order="left")):
            series[each.host].append(each)
        for order in self.orders:
            orders[order.host, order.metric == HOSTS].append(order)
        clusters = {cluster.name: cluster for cluster in self.clusters}

        def action(host: str, is_cluster: bool, **facts: Any) -> Action:
            own, cluster = ((), clusters[host]) if is_cluster else ((*series[host],), None)
            bought = (*orders[host, is_cluster],)
            return Action(host=host, series=own, orders=bought, cluster=cluster, **facts)

        return [action(**row) for row in rows.iter_rows(named=True)]

    def to_frame(self) -> pl.DataFrame:
        return self.table.with_columns(pl.col("metrics").list.join(", "))


_WHO = ["host", "is_cluster"]
_MONEY = ("cost", "saving", "monthly_cost", "monthly_saving")
_RANKING = [
    ~(pl.col("is_cluster") & (pl.col("urgency") != "possible")),  # all its workloads are at stake
    pl.col("urgency").cast(pl.Enum(URGENCIES)),
    ~pl.col("is_cluster"),
    pl.when(pl.col("urgency") == "now").then(-pl.col("chance").round(1)),
    pl.when(pl.col("urgency") == "now").then(-pl.col("lack")),
    (pl.col("likely") - (pl.col("early") - pl.col("by"))).dt.date(),  # less the lead time
    pl.col("by").dt.date(),
    -pl.col("chance").round(2),
    pl.col("by"),
    -pl.col("monthly_saving"),
    -pl.col("saving"),
    -pl.col("freed"),
    pl.col("host"),
]


def _machines(due: pl.DataFrame, start: int, off: Sequence[str]) -> pl.DataFrame:
    """`lack` is a share of the machine's own capacity, and `freed` one of the whole fleet's.

    A machine that is off has no dates, and so comes after the other alarms.
    """
    is_on = ~pl.col("host").is_in(off)
    is_over, is_near = is_on & (pl.col("status") == "over"), is_on & IS_ALARM

    def moment(date: pl.Expr) -> pl.Expr:
        instant = pl.when(is_over).then(start).when(is_near).then(date)
        return iso(instant, due).str.head(19).str.to_datetime("%FT%T", time_unit="us")

    signs = is_over, pl.col("likely").is_not_null(), IS_ALARM, pl.lit(True)
    freed = pl.col("surplus") / pl.col("capacity").sum().over("size_unit")
    return (
        due.with_columns(
            early=moment(pl.col("early").fill_null(start)),
            likely=moment(pl.col("likely")),
            freed=pl.when(pl.col("size_unit").ne_missing(PERCENT)).then(freed),
        )
        .group_by("host")
        .agg(
            pl.min("early", "likely"),
            pl.sum("freed").round_sig_figs(9),
            urgency=pl.coalesce(
                pl.when(sign.any()).then(pl.lit(urgency))
                for urgency, sign in zip(URGENCIES, signs, strict=True)
            ),
            lack=(pl.col("shortfall") / pl.col("capacity")).max(),
            chance=pl.col("breach_probability").filter(IS_ALARM).max(),
            metrics="metric",
            is_cluster=False,
        )
    )


def _clusters(clusters: Sequence[ClusterPlan]) -> pl.DataFrame:
    def row(cluster: ClusterPlan) -> tuple[object, ...]:
        early, likely = cluster.run_out.early, cluster.run_out.likely
        urgency = "now" if cluster.status == "over" else "likely" if likely else "possible"
        dates = (date and date.replace(tzinfo=None) for date in (early, likely))
        return cluster.name, urgency, *dates, [cluster.binding]

    types = {"host": str, "urgency": str, "early": datetime, "likely": datetime}
    schema = pl.Schema(types | {"metrics": list[str]})
    rows = [row(each) for each in clusters if each.to_add]
    return pl.DataFrame(rows, schema, orient="row").with_columns(is_cluster=True)


def _bought(orders: Sequence[Order]) -> pl.DataFrame:
    schema = {"host": pl.String, "cost": pl.Float64, "monthly": pl.Boolean, "order_by": pl.Date}
    rows = pl.DataFrame(
        [(o.host, o.cost, o.monthly, o.order_by) for o in orders], schema, orient="row"
    )
    rows = rows.with_columns(
        is_cluster=pl.Series([o.metric == HOSTS for o in orders], dtype=pl.Boolean)
    )
    return rows.group_by(_WHO).agg(*_sums("cost"), pl.min("order_by").cast(pl.Datetime("us")))


def _saved(savings: Sequence[Saving]) -> pl.DataFrame:
    schema = {"host": pl.String, "saving": pl.Float64, "monthly": pl.Boolean}
    rows = pl.DataFrame([(s.host, s.amount, s.monthly) for s in savings], schema, orient="row")
    return rows.group_by("host").agg(*_sums("saving"), is_cluster=False)


def _sums(name: str) -> list[pl.Expr]:
    """What is paid once and what is paid monthly, apart."""
    parts = {name: ~pl.col("monthly"), f"monthly_{name}": pl.col("monthly")}
    return [
        pl.when(own.any()).then(pl.col(name).filter(own).sum()).alias(n) for n, own in parts.items()
    ]
