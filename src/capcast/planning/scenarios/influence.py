"""Which series a scenario bears on: those it changes, and those that follow them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.clock import from_datetime, to_datetime
from capcast.core.errors import CapcastError
from capcast.core.selectors import like
from capcast.core.units import parse_quantity_in
from capcast.monotone.relationship import Relationship
from capcast.planning.case import Case
from capcast.planning.scenarios.scenario import Link, LoadChange, Scenario


@dataclass(frozen=True)
class Shift:
    """A change to one series, in its own unit and in steps of the horizon."""

    change: LoadChange
    extra: float
    start: int
    end: int

    def applied(self, use: Floats, after_steps: Ints) -> Floats:
        done = ((after_steps - self.start) / max(self.end - self.start, 1)).clip(0, 1)
        return use + done * ((self.change.factor - 1) * use + self.extra)


@dataclass(frozen=True)
class Influence:
    """What bears on one series directly."""

    shifts: tuple[Shift, ...] = ()
    relationship: Relationship | None = None
    drivers: tuple[int, ...] = ()  # rows, in the relationship's order


@dataclass(frozen=True)
class Reach:
    """What a scenario does to one series in the end."""

    start: int  # the first step that differs from the baseline
    direction: int  # 1 if it can only rise, -1 if only fall, otherwise 0
    follows: bool  # whether a driver of its has changed
    cause: str


def influences(
    case: Case, scenario: Scenario, links: Sequence[Link], among: pl.DataFrame | None = None
) -> dict[int, Influence]:
    """By row. A driver that a host lacks is taken from the only host `among` all that has it."""
    terms = case.terms.with_row_index("row")
    found: dict[int, Influence] = {}
    for link in links:
        for row, *drivers in _linked(terms, link, case.terms if among is None else among):
            found[row] = Influence((), link.relationship, tuple(drivers))
    for change in scenario.changes:
        for row, shift in _shifts(case, terms, change):
            known = found.get(row, Influence())
            found[row] = replace(known, shifts=(*known.shifts, shift))
    return found


def reaches(found: dict[int, Influence]) -> dict[int, Reach]:
    try:
        order = list(TopologicalSorter({r: i.drivers for r, i in found.items()}).static_order())
    except CycleError as error:
        circle = " and ".join(dict.fromkeys(str(found[row].relationship) for row in error.args[1]))
        raise CapcastError(f"relationships go round in a circle: {circle}; drop one") from None
    reached: dict[int, Reach] = {}
    for row in order:
        if row in found and (reach := _reach(found[row], reached)):
            reached[row] = reach
    return reached


def with_drivers(found: dict[int, Influence], reached: dict[int, Reach]) -> list[int]:
    drivers = (d for row, reach in reached.items() if reach.follows for d in found[row].drivers)
    return sorted({*reached, *drivers})


def _reach(influence: Influence, reached: dict[int, Reach]) -> Reach | None:
    effects = [(shift.start, shift.change.direction) for shift in influence.shifts]
    causes = [f"changed by {shift.change.amount}" for shift in influence.shifts]
    follows = any(driver in reached for driver in influence.drivers)
    if follows and (link := influence.relationship):
        named = list(zip(influence.drivers, link.drivers, link.signs, strict=True))
        effects += [
            (reached[row].start, reached[row].direction * int(sign))
            for row, _, sign in named
            if row in reached
        ]
        causes.append("follows " + ", ".join(name for row, name, _ in named if row in reached))
        causes += [f"{name} unchanged" for row, name, _ in named if row not in reached]
    if not effects:
        return None
    starts, directions = zip(*effects, strict=True)
    direction = directions[0] if len(set(directions)) == 1 else 0
    return Reach(min(starts), direction, follows, ", ".join(causes))


def _linked(terms: pl.DataFrame, link: Link, among: pl.DataFrame) -> Iterable[tuple[int, ...]]:
    """The row of each response that has all its drivers, followed by theirs."""
    rows = terms.filter(link.series.matches_pools_too).select("host", "row")
    for number, name in enumerate(link.relationship.drivers):
        is_driver, column = like(pl.col("metric"), name), f"driver {number}"
        drivers = terms.filter(is_driver).select("host", pl.col("row").alias(column))
        if among.filter(is_driver).height == 1:
            rows = rows.join(drivers.drop("host"), how="cross")
        else:
            rows = rows.join(drivers, "host")
    return rows.drop("host").sort("row").iter_rows()


def _shifts(case: Case, terms: pl.DataFrame, change: LoadChange) -> Iterable[tuple[int, Shift]]:
    horizon, series = case.horizon, change.series
    # A pattern of hosts adds its amount to each member of a pool.
    hosts = pl.when(series.matches).then(1).otherwise(pl.col("members").list.len())
    rows = terms.filter(series.matches_pools_too).select("row", "zone", "unit", hosts=hosts)
    for (zone, unit, count), alike in rows.group_by("zone", "unit", "hosts", maintain_order=True):
        now = to_datetime(horizon.start, zone).replace(tzinfo=None)
        start, end = (
            max((from_datetime(date, zone) - horizon.start) // horizon.step, 0)
            for date in change.dates(now)
        )
        if start < horizon.steps:
            shift = Shift(change, count * parse_quantity_in(change.extra, unit), start, end)
            yield from ((row, shift) for row in alike["row"])
