"""What runs out, when, and how much is needed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.statuses import STATUSES, known_statuses
from capcast.core.time.clock import shared_zone, to_datetime
from capcast.core.time.durations import MICROSECOND, format_duration
from capcast.core.unit_columns import bases
from capcast.core.units import PERCENT
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon
from capcast.planning.actions import Actions
from capcast.planning.case import Case
from capcast.planning.clusters.results import ClusterPlan
from capcast.planning.purchasing.budget import Quarter
from capcast.planning.purchasing.catalogue import Machine
from capcast.planning.purchasing.orders import Order, Saving
from capcast.planning.purchasing.purchases import Purchases
from capcast.planning.purchasing.unused import IDLE, POWERED_OFF, UnusedMachine
from capcast.planning.results import SeriesPlan, SeriesPlans
from capcast.planning.rightsizing.results import Rightsizing
from capcast.planning.sizing.statuses import IS_ALARM
from capcast.settings.plan import PlanSpec
lazy from capcast.planning.scenarios.scenario import Link

type Links = tuple[Link, ...]  # an alias, so that a plain plan loads no scenario's code


@dataclass(frozen=True, kw_only=True, eq=False)
class Basis:
    """What a plan was made from and asked for."""

    settings: PlanSpec  # with its table of limits read
    sources: tuple[str, ...]
    files: frozendict[str, str]  # of settings, by their option
    notes: tuple[str, ...]  # from reading the sources
    first: int  # the instant of the earliest sample
    horizon: Horizon
    method: Model  # the model itself, so that it can be tried at past dates
    case: Case  # the series that were planned, and their samples
    links: Links = ()
    unused: tuple[UnusedMachine, ...] = ()


@dataclass(frozen=True)
class Total:
    """A resource over the whole fleet, in a base unit. All mounts count as `disk`."""

    resource: str
    unit: str | None
    series: int
    capacity: float
    shortfall: float
    surplus: float


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    outcomes: pl.DataFrame  # as `planning.outcomes` gives them, in any order
    basis: Basis
    forecaster: Callable[[pl.DataFrame], Forecast]  # from a table of host and metric
    scenarios: Mapping[str, Plan] = frozendict()
    changes: tuple[str, ...] = ()  # what a scenario supposes
    notes: tuple[str, ...] = ()
    clusters: tuple[ClusterPlan, ...] = ()
    rightsizing: Rightsizing = field(default_factory=Rightsizing)

    def __repr__(self) -> str:
        counts = ", ".join(f"{n:,} {status}" for status, n in self.counts.items() if n)
        return f"<Plan for {format_duration(self.basis.horizon.length)}: {counts}>"

    def __getitem__(self, key: tuple[str, str]) -> SeriesPlan:
        """`plan["db-1", "memory"]`"""
        return SeriesPlans(self._rows([key]))[0]

    @cached_property
    def table(self) -> pl.DataFrame:
        """The outcomes, most urgent first."""
        rank = pl.col("status").cast(pl.Enum(STATUSES))
        fullness = (pl.col("demand") / pl.col("limit")).round_sig_figs(6)
        chance = pl.col("breach_probability").round(2)
        return self.outcomes.sort(
            rank, "likely", -chance, "early", -fullness, *KEY, nulls_last=True
        )

    @cached_property
    def advice(self) -> pl.DataFrame:
        """The table, with only the amounts that are advised, which all totals and orders are of.

        A machine that is not in use is to be retired, not cut down, and nothing is bought for one
        that is off. With one CPU saturated, the cure may well need those that look spare.
        """
        is_cpu = pl.col("metric").str.starts_with("cpu")
        is_wanted = is_cpu & (is_cpu & IS_ALARM).any().over("host")
        is_unused, is_off = (
            pl.col("host").is_in([each.host for each in machines])
            for machines in (self.basis.unused, self.powered_off)
        )
        return self.table.with_columns(
            shortfall=pl.when(~is_off).then("shortfall"),
            surplus=pl.when(~is_wanted, ~is_unused).then("surplus"),
        )

    @property
    def series(self) -> SeriesPlans:
        return SeriesPlans(self.table)

    def having(self, *statuses: str) -> SeriesPlans:
        return SeriesPlans(self.table.filter(pl.col("status").is_in(known_statuses(statuses))))

    @property
    def at_risk(self) -> SeriesPlans:
        """Those at their limit now, and then those that may reach it, soonest first."""
        return self.having("over", "at_risk")

    @property
    def undersized(self) -> SeriesPlans:
        """Those with capacity to add, in the order in which they need it."""
        rows = self.advice.drop_nulls("shortfall")
        return SeriesPlans(rows.sort(pl.col("status") != "over", "early", maintain_order=True))

    @property
    def oversized(self) -> SeriesPlans:
        """Those with capacity to give back, first those that free most of their resource."""
        rows = self.advice.drop_nulls("surplus")
        share = pl.col("surplus") / pl.col("capacity").sum().over("size_unit")
        is_relative = pl.col("size_unit").eq_missing(PERCENT)
        return SeriesPlans(rows.sort(is_relative, -share.round_sig_figs(9), *KEY))

    @property
    def changed(self) -> SeriesPlans:
        """Those that a scenario bears on."""
        return SeriesPlans(self.table.filter("changed"))

    def differences(self, baseline: Plan) -> pl.DataFrame:
        """`changed`: first where an alarm comes or goes, then where a shortfall moves."""
        usual = baseline.outcomes.select(*KEY, was_alarm=IS_ALARM, lacked="shortfall")
        return (
            self.changed.table.join(usual, KEY, "left", maintain_order="left")
            .with_columns(
                same_alarm=IS_ALARM.eq_missing(pl.col("was_alarm")),
                same_shortfall=pl.col("shortfall").eq_missing(pl.col("lacked")),
            )
            .sort("same_alarm", "same_shortfall", maintain_order=True)
        )

    @property
    def counts(self) -> dict[str, int]:
        return {status: int((self.outcomes["status"] == status).sum()) for status in STATUSES}

    @cached_property
    def machine_counts(self) -> dict[str, int]:
        """Each host, or pool, counts under the status of its most urgent series."""
        worst = self.table.unique("host", keep="first")["status"]
        return {status: int((worst == status).sum()) for status in STATUSES}

    @cached_property
    def actions(self) -> Actions:
        return Actions.of(self.advice, self.purchases)

    @property
    def zone(self) -> str | None:
        return shared_zone(self.outcomes["zone"])

    @property
    def start(self) -> datetime:
        return to_datetime(self.basis.horizon.start, self.zone)

    @property
    def end(self) -> datetime:
        return to_datetime(self.basis.horizon.start + self.basis.horizon.length, self.zone)

    @cached_property
    def totals(self) -> tuple[Total, ...]:
        return _totals(self.advice)

    @cached_property
    def unused_totals(self) -> tuple[Total, ...]:
        """Of the idle and powered-off machines, whose whole capacity could be freed."""
        return _totals(self.advice.filter(pl.col("host").is_in([*self.purchases.unused])))

    @cached_property
    def purchases(self) -> Purchases:
        basis, days = self.basis, (self.start.date(), (self.end - MICROSECOND).date())
        unused = frozendict({machine.host: machine.state for machine in basis.unused})
        return Purchases(self.advice, basis.settings, basis.horizon, days, unused, self.clusters)

    @property
    def orders(self) -> tuple[Order, ...]:
        return self.purchases.orders

    @property
    def savings(self) -> tuple[Saving, ...]:
        return self.purchases.savings

    @property
    def budget(self) -> tuple[Quarter, ...]:
        return self.purchases.budget

    @property
    def machines(self) -> tuple[Machine, ...]:
        """Each with its size from the catalogue."""
        return self.purchases.machines

    @property
    def idle(self) -> tuple[UnusedMachine, ...]:
        return tuple(each for each in self.basis.unused if each.state == IDLE)

    @property
    def powered_off(self) -> tuple[UnusedMachine, ...]:
        return tuple(each for each in self.basis.unused if each.state == POWERED_OFF)

    @property
    def cost(self) -> float:
        """Of the orders, up to the end of the horizon."""
        return round(sum(quarter.at_risk for quarter in self.budget), 2)

    @property
    def saved(self) -> float:
        """What the surplus was bought for. Rents are in `saved_monthly`."""
        return sum(saving.amount for saving in self.savings if not saving.monthly)

    @property
    def saved_monthly(self) -> float:
        return sum(saving.amount for saving in self.savings if saving.monthly)

    def forecast(self, *keys: tuple[str, str]) -> Forecast:
        """The forecast behind some series, each given as (host, metric); of all if none is."""
        return self.forecaster((self._rows(keys) if keys else self.outcomes).select(KEY))

    def to_frame(self) -> pl.DataFrame:
        return self.series.to_frame()

    def _rows(self, keys: Sequence[tuple[str, str]]) -> pl.DataFrame:
        wanted = pl.DataFrame(keys, schema=KEY, orient="row")
        if missing := wanted.join(self.outcomes, KEY, "anti").rows():
            host, metric = missing[0]
            raise CapcastError(f"the plan has no series {metric!r} of {host!r}")
        return self.outcomes.join(wanted, KEY, "semi")


def _totals(rows: pl.DataFrame) -> tuple[Total, ...]:
    base, scale = bases(pl.col("size_unit"), rows["size_unit"])
    sized = rows.drop_nulls(["size", "capacity"]).filter(base.ne_missing(PERCENT))
    sums = sized.group_by(resource=pl.col("metric").str.split(":").list.first(), unit=base).agg(
        pl.len(), (pl.col("capacity", "shortfall", "surplus") * scale).sum().round_sig_figs(12)
    )
    return tuple(Total(*row) for row in sums.sort("resource", "unit").iter_rows())
