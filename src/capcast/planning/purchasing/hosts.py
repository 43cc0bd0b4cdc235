"""The hosts that each cluster has to buy, as orders."""

import math
from collections.abc import Iterator, Sequence
from datetime import date

import polars as pl

from capcast.core.selectors import fitting
from capcast.core.time.durations import MICROSECOND
from capcast.core.units import parse_quantity_in
from capcast.planning.clusters.results import ClusterMonth, ClusterPlan
from capcast.planning.purchasing.orders import LIKELY, Order, Outlook
from capcast.settings.prices import HOSTS, Cost, Price


def price_of(cluster: ClusterPlan, prices: Sequence[Price]) -> Price | None:
    """The last that names its hosts."""
    names = pl.Series([cluster.name])
    return next((p for p in prices[::-1] if p.for_hosts and fitting(names, p.for_hosts)), None)


def host_orders(cluster: ClusterPlan, prices: Sequence[Price], outlook: Outlook) -> Iterator[Order]:
    """For those that a scenario adds, and for what each month lacks. None without a price."""
    price, bought = price_of(cluster, prices), 0
    runs_out = getattr(cluster.run_out, outlook.date)
    for month in cluster.months:
        first, today = month.start.date(), cluster.months[0].start.date()
        if month.added:
            yield from _order(cluster.name, month, price, month.added, first, today)
        wanted = month.likely if outlook is LIKELY else month.needed
        if (lacking := wanted - month.available - bought) > 0:
            is_first = runs_out and not bought and f"{runs_out:%Y-%m}" == month.month
            day = runs_out.date() if is_first else first
            for order in _order(cluster.name, month, price, lacking, day, today):
                bought += order.count * _hosts_in_one(month, price)
                yield order


def _order(
    cluster: str, month: ClusterMonth, price: Price | None, hosts: int, day: date, today: date
) -> Iterator[Order]:
    """A scenario's own cost comes first, then a price, and then the cost in the hosts' file."""
    if price and not _has_own_cost(month):
        item, cost = price.item, price.price
    elif month.host_cost is not None:
        item, cost = "host", Cost(month.host_cost)
    else:
        return
    count = math.ceil(hosts / _hosts_in_one(month, price))
    by = day - (price.lead_time if price else 0) * MICROSECOND
    yield Order(item, cluster, HOSTS, count, count * cost.amount, by, day, by < today, cost.monthly)


def _hosts_in_one(month: ClusterMonth, price: Price | None) -> int:
    """More than one where a price is for a chassis or a rack."""
    if price is None or _has_own_cost(month):
        return 1
    return math.ceil(parse_quantity_in(price.adds[0][1], None))


def _has_own_cost(month: ClusterMonth) -> bool:
    return month.refreshed and month.host_cost is not None
