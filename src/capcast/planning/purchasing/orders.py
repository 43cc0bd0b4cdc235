"""What to order by which date, and what downsizing would save."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from capcast.core.history import KEY
from capcast.core.time.durations import DAY
from capcast.core.units import base_of, parse_quantity, parse_quantity_in
from capcast.forecasting.horizon import Horizon
from capcast.planning.sizing.dates import days
from capcast.planning.sizing.sizes import capacity_for
from capcast.settings.prices import Price

ONE_ORDER_COVERS = 30 * DAY
_MOST_UNITS = 1e15  # whole numbers must not overflow
_PURCHASE = ["offer", "host", "serves"]


class Outlook(NamedTuple):
    """The columns of a plan's table that hold a future's demand and the date of running out."""

    demand: str
    date: str

    @property
    def needed_by(self) -> pl.Expr:
        """What only a scenario needs is not needed before the scenario bears on it."""
        date = pl.col(self.date)
        return pl.when(date < pl.col("changed_from")).then("changed_from").otherwise(date)


AT_RISK, LIKELY = Outlook("rising", "early"), Outlook("likely_rising", "likely")


@dataclass(frozen=True)
class Order:
    item: str
    host: str
    metric: str  # the first to need it
    count: int
    cost: float
    order_by: date
    needed_by: date  # when the chance of running out without it reaches the risk
    late: bool  # the day to order passed before the history ended
    monthly: bool = False  # the cost is a rent, and is not paid just once


@dataclass(frozen=True)
class Saving:
    item: str
    host: str
    metric: str
    count: int
    amount: float
    monthly: bool = False


def orders_for(
    rows: pl.DataFrame, prices: Sequence[Price], horizon: Horizon, outlook: Outlook
) -> tuple[Order, ...]:
    """A schedule that keeps each series within its risk, where an order covers 30 days' growth."""
    if not prices or rows.is_empty():
        return ()
    needed_by, count = pl.col("needed_by"), pl.col("count")
    short = priced(rows, prices).with_columns(rising=outlook.demand, early=outlook.needed_by)
    rises = _units_needed(short.drop_nulls(["shortfall", "early"]), horizon)
    schedule = (
        rises.with_columns(count=count - count.shift(fill_value=0).over(_PURCHASE))
        .filter(count > 0)
        .with_columns(period=(needed_by - needed_by.min().over(_PURCHASE)) // ONE_ORDER_COVERS)
        .group_by(*_PURCHASE, "period")
        .agg(
            pl.first("item", "metric", "price", "monthly", "lead_time", "zone"),
            count.sum(),
            needed_by.min(),
        )
        .with_columns(order_by=needed_by - pl.col("lead_time"))
        .sort("order_by", *KEY, "offer")
    )
    listed = schedule.select(
        "item",
        *KEY,
        "count",
        cost=count * pl.col("price"),
        order_by=days(pl.col("order_by"), schedule),
        needed_by=days(needed_by, schedule),
        late=days(pl.col("order_by"), schedule) < days(pl.lit(horizon.start), schedule),
        monthly="monthly",
    )
    return tuple(Order(*row) for row in listed.iter_rows())


def savings_for(rows: pl.DataFrame, prices: Sequence[Price]) -> tuple[Saving, ...]:
    """Whole units that can go. One that adds to several metrics must be spare in all of them."""
    if not prices or rows.is_empty():
        return ()
    units = (pl.col("surplus").fill_null(0) / pl.col("unit_size") + 1e-9).clip(0, _MOST_UNITS)
    listed = (
        priced(rows, prices)
        .sort(units, *KEY)
        .group_by(_PURCHASE)
        .agg(
            pl.first("item", "metric", "price", "monthly", "parts"),
            count=units.min().cast(pl.Int64),
            found=pl.len(),
        )
        .filter(pl.col("count") > 0, pl.col("found") >= pl.col("parts"))
        .select("item", *KEY, "count", amount=pl.col("count") * pl.col("price"), monthly="monthly")
        .sort(-pl.col("amount"), *KEY)
    )
    return tuple(Saving(*row) for row in listed.iter_rows())


def priced(rows: pl.DataFrame, prices: Sequence[Price]) -> pl.DataFrame:
    """The series that have a price, each with the last that names it in its kind of unit."""
    offers = [
        rows.filter(series.matches_pools_too, pl.col("size_unit").eq_missing(unit)).with_columns(
            offer=pl.lit(number),
            item=pl.lit(price.item),
            price=pl.lit(price.price.amount),
            monthly=pl.lit(price.price.monthly),
            lead_time=pl.lit(price.lead_time, pl.Int64),
            parts=pl.lit(len(price.adds)),
            serves=pl.col("metric") if len(price.adds) == 1 else pl.lit(""),
            unit_size=pl.lit(_unit_size(size, unit), pl.Float64),
        )
        for number, price in enumerate(prices)
        for series, size in price.adds
        for unit in rows["size_unit"].unique()
    ]
    return pl.concat(offers).drop_nulls("unit_size").unique(KEY, keep="last", maintain_order=True)


def _unit_size(size: str, unit: str | None) -> float | None:
    same_kind = parse_quantity(size)[1] in (None, base_of(unit)[0])
    return parse_quantity_in(size, unit) if same_kind else None


def _units_needed(rows: pl.DataFrame, horizon: Horizon) -> pl.DataFrame:
    """For each purchase and knot: how many units it takes in all, and from when."""
    ends = horizon.start + horizon.knots * horizon.step
    opens = np.tile(np.r_[horizon.start, ends[:-1]], rows.height)
    lacking = (capacity_for(pl.col("rising")) - pl.col("capacity")) / pl.col("unit_size")
    return (
        rows.explode("rising")
        .with_columns(
            opens=pl.Series(opens),
            count=(lacking - 1e-9).clip(0, _MOST_UNITS).ceil().cast(pl.Int64),
        )
        .with_columns(needed_by=pl.max_horizontal("opens", "early"))
        .filter(pl.col("count") > 0)
        .sort("needed_by", "opens", *KEY)
        .with_columns(pl.col("count").cum_max().over(_PURCHASE))
    )
