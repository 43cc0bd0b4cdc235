"""A scenario's forecast: the baseline's one distribution, with the scenario's effect added."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
lazy from scipy.special import ndtri

from capcast.core.arrays import Floats, Ints, Rows
from capcast.core.time.clock import Times
from capcast.core.time.durations import WEEK
from capcast.forecasting.demand import Demand
from capcast.forecasting.distributions import EVERY_STEP, Steps
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.levels import LEVELS, MEDIAN
from capcast.forecasting.sampling.paths import generators
from capcast.planning.scenarios.following import Followers
from capcast.planning.scenarios.influence import Doubt, Influence

_LONGEST_EVENT = 4 * WEEK  # a longer one is taken to hold the highest peak so far


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScenarioForecast(Forecast):
    """The series at `rows` of a baseline, which also has their drivers."""

    baseline: Forecast
    influence: Influence
    rows: Rows
    settled: Demand | None = None  # `changed`'s answer at a plan's percentiles, if it is known

    @classmethod
    def of(cls, baseline: Forecast, influence: Influence, rows: Rows) -> Self:
        failures = baseline.failures.clone()
        for each in influence.followers:
            inherited = (pl.lit(failures[drivers]) for drivers in each.linked.drivers.T)
            own = pl.coalesce(failures[each.linked.rows], each.failures, *inherited)
            failures.scatter(each.linked.rows, pl.select(own).to_series())
        return cls(
            baseline.model,
            baseline.past.take(rows),
            baseline.distribution,
            failures[rows].to_frame(),
            baseline=baseline,
            influence=influence,
            rows=rows,
        )

    def quantiles(
        self, levels: Sequence[float] = (0.1, 0.5, 0.9), steps: Steps = EVERY_STEP
    ) -> Floats:
        usual = self.baseline.quantiles([*levels, 0.5], steps)
        clock = self._clock(np.arange(self.steps)[steps])
        doubt = _across_levels(np.array([*levels, 0.5]), -1)
        changed = self.influence.carry(usual, clock, doubt, peaks=False)[..., :-1]
        return np.minimum(self._own(changed), self.past.ceilings[:, None, None])

    def paths(self, count: int = 200, *, seed: int = 0) -> Floats:
        """Doubt about a curve stays with a path from start to end."""

        def doubt(followers: Followers, usual: Floats, effect: Floats) -> Floats:
            series = self.baseline.series[followers.linked.rows]
            luck = np.array([chance.permutation(count) for chance in generators(series, seed)])
            scores = ndtri((luck[:, None] + 0.5) / count)
            likely, below, above = effect
            drawn = likely + scores * np.where(scores < 0, below, above)
            return usual + np.where(drawn * np.sign(likely) > 0, drawn, 0)

        usual, clock = self.baseline.paths(count, seed=seed).mT, self._clock(np.arange(self.steps))
        return self._own(self.influence.carry(usual, clock, doubt, peaks=False)).mT

    def demand(self, percentile: ArrayLike = 100) -> Demand:
        percentiles = np.full(len(self.baseline.past), 100.0)
        percentiles[self.rows] = percentile
        demand = self.settled or self.changed(self.baseline.demand(percentiles))
        growth, season = demand.growth[self.rows], demand.season[self.rows]
        return Demand(demand.knots, self._own(demand.quantiles), growth, season)

    def changed(self, demand: Demand) -> Demand:
        """The baseline's demand under the scenario, with knots on both sides of each change."""
        knots = np.union1d(demand.knots, self._marks)
        usual = _between(demand.quantiles, demand.knots, knots)
        peaks = usual.copy()  # what each knot's change acts on: in an event, the event's own peak
        for first, end in sorted(self._events, key=lambda steps: steps[0] - steps[1]):
            during = (first < knots) & (knots <= end)
            peaks[:, during] = np.minimum(usual[:, during], self._peak(demand, first, end)[:, None])
        doubt, clock = _across_levels(LEVELS, MEDIAN), self._clock(knots - 1)
        changed = self.influence.carry(peaks, clock, doubt, peaks=True)
        needed = np.where(changed >= peaks, np.maximum(usual, changed), usual + changed - peaks)
        needed = np.maximum.accumulate(np.maximum.accumulate(needed, axis=1), axis=2)
        # What is known to be coming is a reason to buy, as growth is.
        growth = demand.growth + needed[:, -1, MEDIAN] - usual[:, -1, MEDIAN]
        return Demand(knots, needed, growth, demand.season)

    def _own(self, values: Floats) -> Floats:
        return np.where(
            self.failures.is_null().to_numpy()[:, None, None], values[self.rows], np.nan
        )

    def _clock(self, steps: Ints) -> Times:
        """[baseline's series, step]: the last moment of each step, on the series' own clock."""
        return self.baseline.past.origins[:, None] + (steps + 1) * self.past.horizon.step - 1

    def _steps_before(self, moment: datetime) -> Ints:
        """How many whole steps pass before it, on each clock that the series have."""
        since = np.datetime64(moment, "us").astype(np.int64) - np.unique(self.baseline.past.origins)
        return (since // self.past.horizon.step).clip(0, self.steps)

    @cached_property
    def _marks(self) -> Ints:
        moments = [m for shift in self.influence.shifts for m in vars(shift.dates).values() if m]
        steps = np.concatenate([np.arange(0), *map(self._steps_before, moments)])
        return np.r_[steps, steps + 1].clip(1, self.steps)

    @property
    def _events(self) -> set[tuple[int, int]]:
        """The first step and the end of each short change."""
        spans = {
            (int(self._steps_before(dates.start).min()), int(self._steps_before(dates.end).max()))
            for dates in (shift.dates for shift in self.influence.shifts if shift.change.passes)
            if dates.end
        }
        step = self.past.horizon.step
        return {(first, end) for first, end in spans if 0 < (end - first) * step <= _LONGEST_EVENT}

    def _peak(self, demand: Demand, first: int, end: int) -> Floats:
        """[series, level] of the peak of some steps, which is above that of the highest of them.

        The margin is taken from as many steps at the start, whose peak the baseline states.
        """
        count = end - first
        steps = self.baseline.quantiles(list(LEVELS), np.r_[:count, first:end])
        opening = _between(demand.quantiles, demand.knots, np.array([count]))[:, 0]
        return steps[:, count:].max(1) + (opening - steps[:, :count].max(1)).clip(0)


def _across_levels(levels: Floats, median: int) -> Doubt:
    """Doubt about a curve is independent of the baseline's, so the two add as variances do."""

    def doubt(followers: Followers, usual: Floats, effect: Floats) -> Floats:
        scores, (likely, below, above) = ndtri(levels), effect
        # A series may be high for reasons of its own, so less load saves no more at high levels.
        likely = np.where(
            scores > 0, np.maximum(likely, likely[..., median, None].clip(max=0)), likely
        )
        changed = usual + likely
        spread = np.abs(changed - changed[..., median, None])
        error = scores * np.where(scores < 0, below, above)
        moved = likely + np.sign(scores) * (np.hypot(spread, error) - spread)
        return usual + np.where(moved * np.sign(likely) > 0, moved, 0)

    return doubt


def _between(values: Floats, knots: Ints, wanted: Ints) -> Floats:
    """`values[series, knot, level]` at other knots, along straight lines."""
    place = np.interp(wanted, knots, np.arange(len(knots)))
    below = place.astype(np.int64)
    low, high = values[:, below], values[:, np.minimum(below + 1, len(knots) - 1)]
    return low + (place - below)[:, None] * (high - low)
