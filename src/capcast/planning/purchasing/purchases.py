"""All that a plan says about money: orders, savings, machine sizes and the budget."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.time.durations import format_duration
from capcast.core.wording import and_more, some_of
from capcast.forecasting.horizon import Horizon
from capcast.planning.clusters.results import ClusterPlan
from capcast.planning.purchasing.budget import Quarter, budget_for
from capcast.planning.purchasing.catalogue import (
    Machine,
    covered,
    downgrades,
    machines_for,
    upgrades,
)
from capcast.planning.purchasing.hosts import host_orders, price_of
from capcast.planning.purchasing.orders import (
    AT_RISK,
    LIKELY,
    Order,
    Outlook,
    Saving,
    orders_for,
    priced,
    savings_for,
)
from capcast.settings.plan import PlanSpec
from capcast.settings.prices import HOSTS


@dataclass(frozen=True, eq=False)
class Purchases:
    rows: pl.DataFrame  # a plan's advice
    settings: PlanSpec  # with its catalogue read
    horizon: Horizon
    days: tuple[date, date]  # the horizon's first and last
    unused: frozendict[str, str]  # machines that are to be retired, with their state
    clusters: tuple[ClusterPlan, ...]

    @cached_property
    def machines(self) -> tuple[Machine, ...]:
        return self._machines(AT_RISK)

    @cached_property
    def orders(self) -> tuple[Order, ...]:
        return self._orders(AT_RISK, self.machines)

    @cached_property
    def savings(self) -> tuple[Saving, ...]:
        found = [*savings_for(self._by_the_unit, self.settings.prices), *downgrades(self.machines)]
        return tuple(sorted(found, key=lambda saving: -saving.amount))

    @cached_property
    def budget(self) -> tuple[Quarter, ...]:
        """Empty where nothing has a price."""
        has_costs = any(m.host_cost is not None for c in self.clusters for m in c.months)
        if not (has_costs or self.settings.prices or self.settings.catalogue):
            return ()
        return budget_for(self._orders(LIKELY, self._machines(LIKELY)), self.orders, *self.days)

    def check(self) -> None:
        """Refuse a price or a catalogue that applies to nothing."""
        from_file = self.settings.from_file
        for price in self.settings.prices:
            if from_file.lenient and price in from_file.entries:
                continue
            if len(priced(self.rows, [price])) or any(price_of(c, [price]) for c in self.clusters):
                continue
            series, size = price.adds[0]
            why = f"no planned series like {series} has a size in the unit of {size}"
            if price.for_hosts:
                names = some_of(cluster.name for cluster in self.clusters)
                why = f"the clusters are {names}" if names else "add --hosts FILE"
            raise CapcastError(f"the price of {price.item} fits nothing: {why}")
        if (catalogue := self.settings.catalogue) and not any(m.size for m in self.machines):
            why = "; ".join(f"{each.host}: {each.reason}" for each in self.machines[:3])
            why = why or f"no machine has a series of {' or '.join(catalogue.units)}"
            raise CapcastError(f"{catalogue.name}: no size fits any machine; {why}")

    def notes(self) -> Iterator[str]:
        for price in self.settings.prices:
            if price.lead_time >= self.horizon.length:
                wait = format_duration(price.lead_time)
                yield f"{price.item} takes {wait} to arrive; lengthen --horizon to order in time."
        ordered = {order.host for order in self.orders if order.metric == HOSTS}
        growing = (c for c in self.clusters if c.additions)
        if self.budget and (names := some_of(c.name for c in growing if c.name not in ordered)):
            yield f"The budget leaves out the hosts of {names}; add --price hosts=1,PRICE,WAIT."
        rest = self._by_the_unit.drop_nulls("shortfall")
        if self.settings.prices and len(rest):
            rest = rest.join(priced(rest, self.settings.prices), KEY, "anti")
        # What a workload gets from its cluster is paid for with the hosts.
        rest = rest.filter(
            ~pl.col("metric").is_in([name for c in self.clusters for name in c.units])
        )
        if self.budget and len(rest):
            names = and_more(map(" ".join, rest.select(KEY).rows()))
            yield f"The orders and the budget leave out {names}, for want of a price."

    @cached_property
    def _by_the_unit(self) -> pl.DataFrame:
        """What a catalogue's size provides is not bought a second time."""
        if not (catalogue := self.settings.catalogue):
            return self.rows
        is_sized = pl.col("host").is_in([each.host for each in self.machines if each.size])
        return self.rows.filter(~is_sized | covered(self.rows, catalogue).is_null())

    def _machines(self, outlook: Outlook) -> tuple[Machine, ...]:
        catalogue = self.settings.catalogue
        return machines_for(self.rows, catalogue, outlook, self.unused) if catalogue else ()

    def _orders(self, outlook: Outlook, machines: tuple[Machine, ...]) -> tuple[Order, ...]:
        units = orders_for(self._by_the_unit, self.settings.prices, self.horizon, outlook)
        hosts = (o for c in self.clusters for o in host_orders(c, self.settings.prices, outlook))
        found = [*units, *hosts, *upgrades(machines)]
        return tuple(sorted(found, key=lambda order: order.order_by))
