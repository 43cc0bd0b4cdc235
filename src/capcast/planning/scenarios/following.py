"""What the history says of series that follow drivers."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Mask, Rows
from capcast.forecasting.eligibility import MIN_SAMPLES, skip_reasons
from capcast.forecasting.grid import Grid, last_columns
from capcast.planning.case import Case
from capcast.planning.scenarios.curves import LoadCurves
from capcast.planning.scenarios.links import Linked, map_with_drivers

_STEPS = 6 * 7 * 24  # that a curve is fitted to
_BUSIEST = 0.02  # of the steps
_SAMPLED_HOSTS = 32
_ARRAYS = ("seen", "tops", "shares", "gaps")
_FULL = 0.98  # of a capacity; use that is held there hides what the load asked for


@dataclass(frozen=True, eq=False)
class Followers:
    """A series' peak is in one of two *moments*: at its own busiest, or at its drivers' busiest.

    They differ where, say, a nightly job sets the peak. Either may set it after a change of load.
    """

    linked: Linked
    curves: LoadCurves
    seen: Floats  # [series, driver, 2]: the lightest and the heaviest load
    tops: Floats  # [series, 1 + driver]: its use at its busiest, and each driver at its own
    shares: Floats  # [series, driver, moment]: each driver, as a share of its top
    gaps: Floats  # [series, moment]: how far its use is under its top
    failures: pl.Series  # why the effect on a series cannot be told

    @classmethod
    def learn(cls, case: Case, linked: Linked) -> Self:
        """Each host is fitted alone, and then takes the fit of all if that explains it as well."""
        common = None
        if len(linked.rows) > 1:
            spread = np.linspace(0, len(linked.rows) - 1, _SAMPLED_HOSTS).astype(np.int64)
            sample = linked.take(np.unique(spread))
            rows = np.union1d(sample.rows, sample.drivers)
            load, use = _observed(_past(case.take(rows)), sample.within(rows))
            common = LoadCurves.fit(load, use, linked.relationship.signs > 0, together=True)
        work = partial(cls._learn_batch, linked, common)
        parts = [part for part in map_with_drivers(work, case, linked.rows, [linked]) if part]
        arrays = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _ARRAYS}
        curves = LoadCurves.join([part.curves for part in parts])
        joined = cls(linked, curves, failures=pl.concat(p.failures for p in parts), **arrays)
        order = np.concatenate([part.linked.rows for part in parts]).argsort()
        return replace(joined.take(order), linked=linked)

    def take(self, series: Rows) -> Self:
        arrays = {name: getattr(self, name)[series] for name in (*_ARRAYS, "failures")}
        return type(self)(self.linked.take(series), self.curves.take(series), **arrays)

    def within(self, rows: Rows) -> Self:
        """Those among `rows` that have their drivers there, numbered as in a case of just those."""
        has_all = np.isin(np.c_[self.linked.rows, self.linked.drivers], rows).all(1)
        some = self.take(np.flatnonzero(has_all))
        return replace(some, linked=some.linked.within(rows))

    def effect(self, use: Floats, before: Floats, after: Floats, added: Floats) -> Floats:
        """[likely, error below or above, series, time, any] as drivers go from `before` to `after`.

        Those are [series, driver, time, any]. `added` is what a driver gains even from 0. A driver
        counts only as far as the series' own forecast, `use`, leaves room for it.
        """
        signs, shape = self.linked.relationship.signs[:, None], before.shape
        start, end, floor = (
            np.broadcast_to(drivers, shape).reshape(*shape[:2], -1) * signs
            for drivers in (before, after, added)
        )
        tops = (self.tops[:, 1:, None] * signs).clip(0)
        slack = (self.curves.heights(tops) - self.tops[:, :1]).clip(0)
        scale = self.curves.scale_to(start, use.reshape(len(use), -1) + slack)
        found = self.curves.effect(scale * start, floor + scale * (end - floor), self.seen)
        return np.reshape(found, (3, *use.shape))

    def effect_on_peak(self, use: Floats, before: Floats, after: Floats, added: Floats) -> Floats:
        """The same for peaks."""
        found = []
        for moment in range(2):
            shares = self.shares[:, :, moment, None, None]
            effect = self.effect(use, shares * before, added + shares * (after - added), added)
            effect[0] -= self.gaps[:, moment, None, None]
            found.append(effect)
        return np.where(found[1][0] > found[0][0], found[1], found[0])

    @classmethod
    def _learn_batch(
        cls, linked: Linked, common: LoadCurves | None, part: Case, rows: Rows, own: Rows
    ) -> Self | None:
        linked, past = linked.take(np.isin(linked.rows, own)), _past(part)
        if not len(linked.rows):
            return None
        here, signs = linked.within(rows), linked.relationship.signs
        load, use = _observed(past, here)
        curves = LoadCurves.fit(load, use, signs > 0)
        if common:
            curves = curves.sharing(common, load, use)

        known = np.isfinite(use)
        seen = np.stack([load.min(2), load.max(2)], axis=2)
        both = np.concatenate([np.nan_to_num(use)[:, None], load * signs[:, None]], axis=1)
        tops = np.stack([busiest(each, each, known) for each in both.swapaxes(0, 1)], axis=1)
        moments = np.stack(
            [busiest(both, by[:, None], known[:, None]) for by in (use, curves.heights(load))], 2
        )
        shares = np.divide(
            moments, tops[..., None], np.ones_like(moments), where=tops[..., None] > 0
        )
        gaps = (moments[:, 0, :1] - moments[:, 0]).clip(0)
        failures = _failures(part, here, known.sum(1), seen)
        return cls(linked, curves, seen, tops, shares[:, 1:], gaps, failures)


def busiest(values: Floats, by: Floats, known: Mask) -> Floats:
    """The mean of `values[..., step]` over the known steps in which `by` is highest."""
    ranked = np.where(known, by, -np.inf)
    count = np.ceil(_BUSIEST * known.sum(-1, keepdims=True)).astype(np.int64).clip(1)
    chosen = ranked >= np.take_along_axis(np.sort(ranked), -count, -1)
    return np.where(chosen & known, values, 0).sum(-1) / chosen.sum(-1)


def _past(case: Case) -> Grid:
    return Grid.of(case.fleet.whole(), case.horizon)


def _observed(past: Grid, linked: Linked) -> tuple[Floats, Floats]:
    """`load[series, driver, step]` and `use[series, step]`, which is NaN if either is unknown."""
    recent = last_columns(past.values, _STEPS)
    load, use = recent[linked.drivers] * linked.relationship.signs[:, None], recent[linked.rows]
    has_room = use < _FULL * past.ceilings[linked.rows, None]
    known = has_room & np.isfinite(load).all(1)
    # A step that is left out repeats a known load, so that it widens no range.
    stand_in = np.nan_to_num(np.take_along_axis(load, known.argmax(1)[:, None, None], 2))
    return np.where(known[:, None], load, stand_in), np.where(known, use, np.nan)


def _failures(case: Case, linked: Linked, counts: Rows, seen: Floats) -> pl.Series:
    unfit = skip_reasons(case.fleet, case.horizon)
    drivers = list(enumerate(linked.relationship.drivers))
    reasons = [f"its driver {name}: " + pl.lit(unfit[linked.drivers[:, i]]) for i, name in drivers]
    few = f"needs {MIN_SAMPLES} steps below its capacity in which its drivers are known"
    reasons.append(pl.when(pl.Series(counts < MIN_SAMPLES)).then(pl.lit(few)))
    reasons += [
        pl.when(pl.Series(seen[:, i, 0] == seen[:, i, 1])).then(
            pl.lit(f"its driver {name} has not varied, so its effect is unknown")
        )
        for i, name in drivers
    ]
    return pl.select(failure=pl.coalesce(reasons)).to_series()
