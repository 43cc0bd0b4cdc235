"""What to order by which date, and what downsizing would save."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from capcast.core.durations import DAY, parse_duration, refuse_months_as_minutes
from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.selectors import Selector, assignment
from capcast.core.units import base_of, parse_quantity, parse_quantity_in
from capcast.forecasting.demand import knots
from capcast.forecasting.horizon import Horizon
from capcast.planning.sizing.dates import days
from capcast.planning.sizing.sizes import capacity_for

ONE_ORDER_COVERS = 30 * DAY
_MOST_UNITS = 1e15  # whole numbers must not overflow
_PURCHASE = ["offer", "host", "serves"]


@dataclass(frozen=True, kw_only=True)
class Price:
    """Something that can be bought. A server adds to several metrics at once."""

    item: str
    adds: tuple[tuple[Selector, str], ...]
    price: float
    lead_time: int = 0

    def __post_init__(self) -> None:
        if not self.adds or any(parse_quantity(size)[0] <= 0 for _, size in self.adds):
            raise CapcastError(f"{self.item!r} must add some capacity, such as 500GiB of a disk")
        if not 0 <= self.price < math.inf:
            raise CapcastError(f"the price of {self.item!r} must be 0 or more, not {self.price:g}")

    @classmethod
    def parse(cls, text: str) -> Self:
        example = "METRIC=SIZE,PRICE,LEAD_TIME, such as disk:*=500GiB,120,6w"
        series, terms = assignment(text, "--price", example)
        try:
            size, price, *wait = (part.strip() for part in terms.split(","))
            (lead,), cost = wait or ["0"], float(price)
        except ValueError:
            raise CapcastError(f"--price {text!r}: write it as {example}") from None
        item = f"{size} {series.metric.rstrip(':*')}"
        return cls(item=item, adds=((series, size),), price=cost, lead_time=lead_time(lead))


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


@dataclass(frozen=True)
class Saving:
    item: str
    host: str
    metric: str
    count: int
    amount: float


def lead_time(text: str) -> int:
    refuse_months_as_minutes(text, DAY)
    return 0 if text.strip() in ("0", "0d") else parse_duration(text)


def orders_for(rows: pl.DataFrame, prices: Sequence[Price], horizon: Horizon) -> tuple[Order, ...]:
    """A schedule that keeps each series within its risk, where an order covers 30 days' growth."""
    if not prices:
        return ()
    needed_by, count = pl.col("needed_by"), pl.col("count")
    rises = _units_needed(priced(rows, prices).drop_nulls(["shortfall", "early"]), horizon)
    schedule = (
        rises.with_columns(count=count - count.shift(fill_value=0).over(_PURCHASE))
        .filter(count > 0)
        .with_columns(period=(needed_by - needed_by.min().over(_PURCHASE)) // ONE_ORDER_COVERS)
        .group_by(*_PURCHASE, "period")
        .agg(pl.first("item", "metric", "price", "lead_time", "zone"), count.sum(), needed_by.min())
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
    )
    return tuple(Order(*row) for row in listed.iter_rows())


def savings_for(rows: pl.DataFrame, prices: Sequence[Price]) -> tuple[Saving, ...]:
    """Whole units that can go. One that adds to several metrics must be spare in all of them."""
    if not prices:
        return ()
    units = (pl.col("surplus").fill_null(0) / pl.col("unit_size") + 1e-9).clip(0, _MOST_UNITS)
    listed = (
        priced(rows, prices)
        .sort(units, *KEY)
        .group_by(_PURCHASE)
        .agg(
            pl.first("item", "metric", "price", "parts"),
            count=units.min().cast(pl.Int64),
            found=pl.len(),
        )
        .filter(pl.col("count") > 0, pl.col("found") >= pl.col("parts"))
        .select("item", *KEY, "count", amount=pl.col("count") * pl.col("price"))
        .sort(-pl.col("amount"), *KEY)
    )
    return tuple(Saving(*row) for row in listed.iter_rows())


def priced(rows: pl.DataFrame, prices: Sequence[Price]) -> pl.DataFrame:
    """The series that have a price, each with the last that names it in its kind of unit."""
    offers = [
        rows.filter(series.matches_pools_too, pl.col("size_unit").eq_missing(unit)).with_columns(
            offer=pl.lit(number),
            item=pl.lit(price.item),
            price=pl.lit(float(price.price)),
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
    ends = horizon.start + knots(horizon.steps) * horizon.step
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
