"""For each machine, the cheapest size in a catalogue that fits all its resources."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints, Mask
from capcast.core.resources import ONE_CPU
from capcast.core.unit_columns import bases
from capcast.core.units import BYTES, CORES, PERCENT, format_quantity
from capcast.planning.purchasing.orders import Order, Outlook, Saving
from capcast.planning.sizing.dates import days
from capcast.planning.sizing.sizes import capacity_for, label, vcpu_speed
from capcast.settings.prices import Catalogue

_ESSENTIAL = ("cpu", "memory")  # a size chosen without knowing these could be any amount too small
_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Machine:
    """Prices are for a month."""

    host: str
    current: str | None  # its `instance_type`, or else the cheapest size that holds what it has
    current_price: float | None
    size: str | None
    price: float | None
    needed_by: date | None  # if it is running out
    reason: str | None  # why it has no size

    @property
    def change(self) -> float:
        """In its monthly price."""
        if self.price is None or self.current_price is None:
            return 0.0
        return round(self.price - self.current_price, 6)


def covered(rows: pl.DataFrame, catalogue: Catalogue) -> pl.Expr:
    """Each series' column of the catalogue; null for one that a size has no bearing on."""
    metric, resource = pl.col("metric"), pl.col("resource")
    is_whole = ~metric.str.contains("(?i):|swap|heap")
    column = (
        pl.when(metric.is_in(list(catalogue.units)))
        .then(metric)
        .when(resource == "cpu", ~ONE_CPU)
        .then(pl.lit("cpu"))
        .when(resource == "memory", is_whole)
        .then(pl.lit("memory"))
        .when(resource == "storage")
        .then(pl.lit("disk"))
    )
    is_machine = pl.col("members").is_null() & label(rows, "container").is_null()
    return pl.when(is_machine, column.is_in(list(catalogue.units))).then(column)


def machines_for(
    rows: pl.DataFrame, catalogue: Catalogue, outlook: Outlook, unused: Collection[str]
) -> tuple[Machine, ...]:
    needs = _needs(rows.filter(~pl.col("host").is_in(list(unused))), catalogue, outlook)
    hosts = needs.group_by("host").agg(pl.min("needed_by"), pl.first("type")).sort("host")

    def spread(value: str) -> Floats:
        """[host, column]. What is essential but unknown is NaN."""
        columns = []
        for name in catalogue.units:
            own = hosts.join(needs.filter(column=name), "host", "left", maintain_order="left")
            is_absent = own["column"].is_null().to_numpy() & (name not in _ESSENTIAL)
            columns.append(np.where(is_absent, 0, own[value].to_numpy()))
        return np.column_stack(columns)

    wanted, names = spread("need"), [*catalogue.names, None]
    prices = [*map(float, catalogue.prices), None]
    numbers = {name.casefold(): number for number, name in enumerate(catalogue.names)}
    machines = []
    for (host, needed_by, kind), need, held, size in zip(
        hosts.iter_rows(),
        wanted,
        _cheapest(spread("has"), catalogue),
        _cheapest(wanted, catalogue),
        strict=True,
    ):
        now = numbers.get((kind or "").casefold(), held)
        if now >= 0 and prices[now] == prices[size] and _fits(need, catalogue)[now]:
            size = now  # nothing is gained by a change
        reason = _why_none(need, catalogue) if size < 0 else None
        machines.append(
            Machine(host, names[now], prices[now], names[size], prices[size], needed_by, reason)
        )
    return tuple(machines)


def upgrades(machines: Sequence[Machine]) -> Iterator[Order]:
    for each in machines:
        if each.change > 0 and (day := each.needed_by):
            yield Order(str(each.size), each.host, "size", 1, each.change, day, day, False, True)


def downgrades(machines: Sequence[Machine]) -> Iterator[Saving]:
    for each in machines:
        if each.change < 0:
            yield Saving(str(each.current), each.host, "size", 1, -each.change, True)


def _needs(rows: pl.DataFrame, catalogue: Catalogue, outlook: Outlook) -> pl.DataFrame:
    """What each machine `has` of each column and will `need`, in the column's unit."""
    rows = rows.with_columns(column=covered(rows, catalogue)).drop_nulls("column")
    base, scale = bases(pl.col("size_unit"), rows["size_unit"])
    unit = pl.col("column").replace_strict(dict(catalogue.units), return_dtype=pl.String)
    vcpus = label(rows, "vcpus").cast(pl.Float64, strict=False)
    factor = (
        pl.when(base.eq_missing(unit) | unit.is_null())
        .then(scale)
        .when(unit == CORES, base == "Hz")
        .then(scale / vcpu_speed(rows))
        .when(unit == CORES, base == PERCENT)
        .then(vcpus / 100)
    )
    capacity, is_short = pl.col("capacity"), pl.col("shortfall").is_not_null()
    by_then = capacity_for(pl.col(outlook.demand).arr.last())
    need = (
        pl.when(~pl.col("status").is_in(["ok", "at_risk", "over", "no_limit"]))
        .then(capacity)
        .when(is_short)
        .then(pl.min_horizontal("size", pl.max_horizontal(by_then, capacity)))
        .otherwise("size")
    )

    def total(amount: pl.Expr) -> pl.Expr:
        """Disks add up. Of several measures of one resource, the largest counts."""
        summed = pl.when(amount.null_count() == 0).then(amount.sum())
        return pl.when(pl.col("column").first() == "disk").then(summed).otherwise(amount.max())

    amounts = rows.select(
        "host",
        "column",
        has=capacity * factor,
        need=need * factor,
        needed_by=days(pl.when(is_short).then(outlook.needed_by), rows),
        type=label(rows, "instance_type"),
    )
    return amounts.group_by("host", "column").agg(
        total(pl.col("has")).alias("has"),
        total(pl.col("need")).alias("need"),
        pl.min("needed_by"),
        pl.first("type"),
    )


def _fits(need: Floats, catalogue: Catalogue) -> Mask:
    return (need <= catalogue.sizes * _ROUNDING).all(1)


def _cheapest(needs: Floats, catalogue: Catalogue) -> Ints:
    """Each machine's row of the catalogue, or -1."""
    chosen = np.full(len(needs), -1)
    for row in np.lexsort((-catalogue.sizes.prod(1), catalogue.prices))[::-1]:
        chosen[(needs <= catalogue.sizes[row] * _ROUNDING).all(1)] = row
    return chosen


def _why_none(need: Floats, catalogue: Catalogue) -> str:
    amounts = list(zip(catalogue.units.items(), need, strict=True))
    if unknown := [name for (name, _), amount in amounts if np.isnan(amount)]:
        example = "64GiB" if catalogue.units[unknown[0]] == BYTES else "8cores"
        return f"its {unknown[0]} is not known as an amount, such as {example}"
    wanted = (
        format_quantity(amount, unit) + ("" if unit == CORES else f" of {name}")
        for (name, unit), amount in amounts
    )
    return f"no size has {' and '.join(wanted)}"
