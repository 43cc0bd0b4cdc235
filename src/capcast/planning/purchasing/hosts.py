"""The hosts that each cluster has to buy, as orders."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from capcast.core.selectors import fitting
from capcast.core.time.durations import MICROSECOND
from capcast.planning.clusters.results import ClusterPlan
from capcast.planning.purchasing.orders import LIKELY, Order, Outlook
from capcast.settings.prices import HOSTS, Cost, Price


def price_of(cluster: ClusterPlan, prices: Sequence[Price]) -> Price | None:
    """The last that names its hosts."""
    names = pl.Series([cluster.name])
    return next((p for p in prices[::-1] if p.for_hosts and fitting(names, p.for_hosts)), None)


def host_orders(cluster: ClusterPlan, prices: Sequence[Price], outlook: Outlook) -> Iterator[Order]:
    """For those that a scenario adds, and for those that it lacks. None without a price."""
    price, left_over = price_of(cluster, prices), 0  # of a chassis or a rack
    for addition in cluster.additions:
        # A scenario's own cost comes first, then a price, and then the cost in the hosts' file.
        if price and not (addition.refreshed and addition.host_cost is not None):
            item, cost = price.item, price.price
            in_one = int(price.adds[0][1])
        elif addition.host_cost is not None:
            item, cost, in_one = "host", Cost(addition.host_cost), 1
        else:
            continue
        hosts = addition.planned
        if lacking := addition.likely if outlook is LIKELY else addition.needed:
            hosts, left_over = max(lacking - left_over, 0), max(left_over - lacking, 0)
        if count := math.ceil(hosts / in_one):
            left_over += count * in_one - hosts
            day, today = addition.by.date(), cluster.months[0].start.date()
            by, total = day - (price.lead_time if price else 0) * MICROSECOND, count * cost.amount
            yield Order(item, cluster.name, HOSTS, count, total, by, day, by < today, cost.monthly)
