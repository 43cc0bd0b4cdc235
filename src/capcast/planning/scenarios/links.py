"""Which series follow which, and work on batches that hold each series with its drivers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Self

import numpy as np
import polars as pl

from capcast.core.arrays import Mask, Rows
from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.selectors import like
from capcast.monotone.relationship import Relationship
from capcast.planning.case import Case
from capcast.planning.scenarios.scenario import Link
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress


@dataclass(frozen=True, eq=False)
class Linked:
    """The series that one relationship holds for, as rows of a case."""

    relationship: Relationship
    rows: Rows
    drivers: Rows  # [series, driver]

    def take(self, series: Mask | Rows) -> Self:
        return replace(self, rows=self.rows[series], drivers=self.drivers[series])

    def within(self, rows: Rows) -> Self:
        """Numbered as in a case of just `rows`, which must have all of its series."""
        return replace(
            self, rows=rows.searchsorted(self.rows), drivers=rows.searchsorted(self.drivers)
        )


def resolve(links: Sequence[Link], terms: pl.DataFrame) -> list[Linked]:
    """Drivers come before what follows them. A series follows the last link that names it."""
    found: list[Linked] = []
    for link in links:
        table = _rows_of(link, terms.with_row_index("row")).to_numpy().astype(np.int64)
        found = [earlier.take(~np.isin(earlier.rows, table[:, 0])) for earlier in found]
        found.append(Linked(link.relationship, table[:, 0], table[:, 1:]))
    needs = {each: [o for o in found if np.isin(each.drivers, o.rows).any()] for each in found}
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = " and ".join(dict.fromkeys(str(each.relationship) for each in error.args[1]))
        raise CapcastError(f"relationships go round in a circle: {circle}; drop one") from None


def with_drivers(rows: Rows, links: Sequence[Linked]) -> Rows:
    """The rows, their drivers, and the drivers of those."""
    for link in reversed(links):
        rows = np.union1d(rows, link.drivers[np.isin(link.rows, rows)])
    return np.unique(rows)


def map_with_drivers[Result](
    work: Callable[[Case, Rows, Rows], Result],
    case: Case,
    rows: Rows,
    links: Sequence[Linked],
    progress: Progress | None = None,
) -> list[Result]:
    """`work(part, its rows in the case, those that it answers for)`, in batches.

    A batch has whole hosts. A driver that lies elsewhere is sent to every batch.
    """
    homes = case.fleet.index.select(pl.struct("part", case.terms["host"]).rank("dense"))
    home = homes.to_series().to_numpy()
    apart = [link.drivers[home[link.drivers] != home[link.rows, None]] for link in links]
    rows = with_drivers(rows, links)
    far = with_drivers(np.intersect1d(np.concatenate([rows[:0], *apart]), rows), links)
    numbered = replace(case, terms=case.terms.with_columns(row=np.arange(len(case.fleet))))
    guests, here = numbered.take(far), numbered.take(rows)
    guests = Case(Fleet.of(guests.fleet.whole()), guests.terms, case.horizon, case.model)
    return here.fleet.map(partial(_in_batch, work, guests), here.terms, progress=progress)


def _in_batch[Result](
    work: Callable[[Case, Rows, Rows], Result], guests: Case, batch: History, terms: pl.DataFrame
) -> Result:
    own = terms["row"].to_numpy()
    guests = guests.take(~np.isin(guests.terms["row"], own))
    if len(guests.fleet):
        batch = History.join([batch, guests.fleet.whole()])
        terms = pl.concat([terms, guests.terms]).sort("row")
    part = replace(guests, fleet=Fleet.of(batch), terms=terms.drop("row"))
    return work(part, terms["row"].to_numpy(), own)


def _rows_of(link: Link, terms: pl.DataFrame) -> pl.DataFrame:
    """The row of each response that has all its drivers, and then theirs.

    A driver that only one host has, such as a load balancer's requests, serves for all.
    """
    rows = terms.filter(link.series.matches_pools_too).select("host", "row")
    for number, name in enumerate(link.relationship.drivers):
        drivers = terms.filter(like(pl.col("metric"), name))
        drivers = drivers.select("host", pl.col("row").alias(f"driver {number}"))
        if drivers.height == 1:
            rows = rows.join(drivers.drop("host"), how="cross")
        elif drivers["host"].is_duplicated().any():
            raise CapcastError(f"the driver {name!r} fits several metrics of a host; name one")
        else:
            rows = rows.join(drivers, "host")
    return rows.drop("host").sort("row")
