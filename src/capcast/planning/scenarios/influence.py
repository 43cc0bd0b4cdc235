"""What a scenario does to each series: directly, through its drivers, and through projects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Mask, Rows
from capcast.core.errors import CapcastError
from capcast.core.selectors import like
from capcast.core.time.clock import Times
from capcast.core.time.durations import MICROSECOND
from capcast.core.units import parse_quantity_in
from capcast.planning.case import Case
from capcast.planning.scenarios.changes import AddWorkloads, Change, LoadChange, RetireWorkloads
from capcast.planning.scenarios.following import Followers
from capcast.planning.scenarios.period import Dates, Moments
from capcast.planning.scenarios.projects import project_shares

_RECENT_DAYS = 28

type Doubt = Callable[[Followers, Floats, Floats], Floats]
"""The use of followers, from their usual use and an effect with its two standard errors."""


@dataclass(frozen=True, eq=False)
class Shift:
    """One change, with its amount for each row that it applies to directly.

    For a change of load that is the extra use, in the row's own unit. For a project it is the
    share by which the row grows.
    """

    change: Change
    dates: Dates
    rows: Rows
    amounts: Floats

    def within(self, rows: Rows) -> Self:
        kept = np.isin(self.rows, rows)
        return replace(self, rows=rows.searchsorted(self.rows[kept]), amounts=self.amounts[kept])


@dataclass(frozen=True, eq=False)
class Influence:
    """Rows are those of one case. `followers` come after their drivers."""

    count: int
    shifts: tuple[Shift, ...]
    followers: tuple[Followers, ...] = ()

    @classmethod
    def of(cls, case: Case, changes: Sequence[Change], now: datetime) -> Self:
        """The direct part. Changes that begin after the horizon are left out."""
        end = now + case.horizon.length * MICROSECOND
        dates = {each: _in_steps(each, now, case.horizon.step * MICROSECOND) for each in changes}
        coming = [
            each for each in changes if dates[each].start < end and (dates[each].end or end) > now
        ]
        loads = [each for each in coming if isinstance(each, LoadChange)]
        projects = [each for each in coming if isinstance(each, AddWorkloads | RetireWorkloads)]
        projects.sort(key=lambda each: dates[each].start)
        amounts = [*(_extras(case, each) for each in loads), *project_shares(case, projects)]
        shifts = (
            Shift(each, dates[each], *found)
            for each, found in zip([*loads, *projects], amounts, strict=True)
        )
        return cls(len(case.fleet), tuple(shifts))

    def within(self, rows: Rows) -> Self:
        shifts = (shift.within(rows) for shift in self.shifts)
        followers = (each.within(rows) for each in self.followers)
        return type(self)(len(rows), (*shifts,), (*(f for f in followers if len(f.linked.rows)),))

    @cached_property
    def loaded(self) -> Mask:
        """The rows whose load changes, directly or through a driver."""
        found = np.zeros(self.count, bool)
        for rows in (
            *(shift.rows for shift in self.shifts if isinstance(shift.change, LoadChange)),
            *(each.linked.rows for each in self.followers),
        ):
            found[rows] = True
        return found

    @cached_property
    def reached(self) -> Rows:
        return np.unique(
            np.concatenate([np.flatnonzero(self.loaded), *(s.rows for s in self.shifts)])
        )

    def starts(self) -> Moments:
        """When each row first differs from the baseline; NaT if it never does."""
        found = np.full(self.count, "NaT", "datetime64[us]")
        for shift in self.shifts:
            found[shift.rows] = np.fmin(found[shift.rows], np.datetime64(shift.dates.start))
        for each in self.followers:
            rows = each.linked.rows
            found[rows] = np.fmin.reduce(found[np.c_[rows, each.linked.drivers]], axis=1)
        return found

    def without_projects(self) -> Self:
        return replace(
            self, shifts=(*(s for s in self.shifts if isinstance(s.change, LoadChange)),)
        )

    def carry(self, usual: Floats, clock: Times, doubt: Doubt, *, peaks: bool) -> Floats:
        """Use under the scenario, from `usual[row, time, any]` at the times `clock[row, time]`."""
        changed, added = usual.astype(float), np.zeros((*clock.shape, 1))
        times, waiting = clock.astype("datetime64[us]")[..., None], np.ones(self.count, bool)
        for each in self.followers:
            waiting[each.linked.rows] = False
        self._shift((changed, added), times, waiting)
        for each in self.followers:
            rows, drivers = each.linked.rows, each.linked.drivers
            effect_of, gains = each.effect_on_peak if peaks else each.effect, added[drivers]
            effect = effect_of(usual[rows], usual[drivers], changed[drivers], gains)
            added[rows] = each.effect(added[rows], np.zeros_like(gains), gains, gains)[0]
            changed[rows] = doubt(each, usual[rows], effect)
            self._shift((changed, added), times, np.isin(np.arange(self.count), rows))

        growth = np.ones(added.shape)
        for shift in self.shifts:
            if not isinstance(shift.change, LoadChange):
                share = shift.dates.share(times[shift.rows])
                growth[shift.rows] += share * shift.amounts[:, None, None]
        return np.maximum(changed * growth.clip(0), np.minimum(usual, 0))

    def causes(self) -> pl.Series:
        """Why each row differs from the baseline, in words."""
        words = []
        for each in self.followers:
            rows, names = each.linked.rows, each.linked.relationship.drivers
            moved = self.loaded[each.linked.drivers].T
            follows = _listed(
                [self._on(rows[m], name) for m, name in zip(moved, names, strict=True)]
            )
            words.append("follows " + pl.when(follows != "").then(follows))
            words += [
                self._on(rows[~m], f"{n} unchanged") for m, n in zip(moved, names, strict=True)
            ]
        for shift in self.shifts:
            change = shift.change
            text = f"changed by {change.amount}" if isinstance(change, LoadChange) else change.text
            words.append(self._on(shift.rows, text))
        return pl.select(cause=_listed(words)).to_series()

    def _on(self, rows: Rows, text: str) -> pl.Expr:
        return pl.when(pl.Series(np.isin(np.arange(self.count), rows))).then(pl.lit(text))

    def _shift(self, uses: tuple[Floats, ...], times: Moments, chosen: Mask) -> None:
        for shift in self.shifts:
            if isinstance(shift.change, LoadChange):
                rows, extras = shift.rows[chosen[shift.rows]], shift.amounts[chosen[shift.rows]]
                factors, repeats = shift.change.progress(shift.dates, times[rows])
                for use in uses:
                    use[rows] = factors * use[rows] + repeats * extras[:, None, None]


def _in_steps(change: Change, now: datetime, step: timedelta) -> Dates:
    """What builds up does so from now at the earliest. An event lasts to the end of its step."""
    dates = change.period.on(now)
    end = dates.end and dates.end + (datetime.min - dates.end) % min(step, timedelta(days=1))
    if dates.complete > now or (isinstance(change, LoadChange) and change.per):
        return Dates(max(dates.start, now), max(dates.complete, now), end)
    begun = now - timedelta(days=1)  # on the clock of every zone
    return Dates(begun, begun, end)


def _listed(words: list[pl.Expr]) -> pl.Expr:
    return pl.concat_str(words, separator=", ", ignore_nulls=True)


def _extras(case: Case, change: LoadChange) -> tuple[Rows, Floats]:
    """The rows that a change applies to, and what it adds to each."""
    terms = case.terms.with_row_index("row")
    series = change.series
    if case.clusters is not None and terms.filter(like(pl.col("host"), series.host)).is_empty():
        return _cluster_extras(terms.join(case.clusters, "host", maintain_order="left"), change)
    is_part = series.members_matching.list.any() & ~series.matches_pools_too
    if len(pools := terms.filter(like(pl.col("metric"), series.metric), is_part)["host"]):
        raise CapcastError(
            f"{series} is only part of the pool {pools[0]!r}; change {series.metric}@{pools[0]}"
        )
    # A pattern of hosts adds its amount to each member of a pool.
    hosts = pl.when(series.matches).then(1).otherwise(pl.col("members").list.len())
    rows = terms.filter(series.matches_pools_too).select("row", "unit", hosts=hosts)
    return _in_own_units(rows, change)


def _cluster_extras(terms: pl.DataFrame, change: LoadChange) -> tuple[Rows, Floats]:
    """An amount is added once to a cluster, and its running workloads share it."""
    series, is_running = change.series, ~pl.col("stopped")
    rows = terms.filter(like(pl.col("metric"), series.metric), like(pl.col("cluster"), series.host))
    share = is_running / is_running.sum().over("cluster", "metric").clip(1)
    return _in_own_units(rows.select("row", "unit", hosts=share), change)


def _in_own_units(rows: pl.DataFrame, change: LoadChange) -> tuple[Rows, Floats]:
    """`rows` says for how many `hosts` each takes the change's amount."""
    each = {unit: parse_quantity_in(change.extra, unit) for unit in rows["unit"].unique()}
    extras = np.array([each[unit] for unit in rows["unit"]]) * rows["hosts"].to_numpy()
    return rows["row"].to_numpy().astype(np.int64), extras
