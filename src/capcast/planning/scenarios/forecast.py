"""A scenario's future: its changes, carried from drivers to all that follows them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.forecasting.demand import knots
from capcast.forecasting.distributions import Distribution, FromPaths
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.forecast import Forecast
from capcast.planning.case import Case
from capcast.planning.scenarios.following import Follower
from capcast.planning.scenarios.influence import Influence, Reach, influences, reaches, with_drivers
from capcast.planning.scenarios.scenario import Link, Scenario
from capcast.planning.sizing.outcomes import DATES, outcomes
from capcast.runtime.fleet import Fleet
from capcast.runtime.threads import in_parallel

_GLANCE = 16  # paths that tell how far the drivers go

type Learned = dict[tuple[str, ...], Follower]
"""By host and metric. A plan's scenarios share it, so that each response is fitted once."""


@dataclass(frozen=True, eq=False)
class ScenarioForecast:
    """Rows are those of `case`, which holds only what the scenario bears on, and their drivers."""

    case: Case
    influences: dict[int, Influence]
    reaches: dict[int, Reach]
    learned: Learned

    @classmethod
    def of(cls, case: Case, scenario: Scenario, links: Sequence[Link], learned: Learned) -> Self:
        found = influences(case, scenario, links)
        part = case.take(np.array(with_drivers(found, reaches(found)), dtype=np.int64))
        part = replace(part, fleet=Fleet.of(part.fleet.whole()))
        found = influences(part, scenario, links, among=case.terms)
        return cls(part, found, reaches(found), learned)

    def outcomes(self, baseline: pl.DataFrame) -> pl.DataFrame:
        """The baseline's rows, with those that the scenario bears on worked out again."""
        rows = [row for row in self.case.terms["planned"].arg_true() if row in self.reaches]
        if not rows:
            return baseline
        forecast = self._forecast(rows)
        beyond = pl.Series([self._overreach(row) for row in rows], dtype=pl.String)
        cause = pl.Series([self.reaches[row].cause for row in rows])
        reason = pl.concat_str(cause, beyond, separator="; ", ignore_nulls=True)
        starts = np.array([self.reaches[row].start for row in rows])
        changed = (
            outcomes(forecast, self.case.terms[rows])
            .join(
                baseline.select(*KEY, *DATES), KEY, "left", suffix="_usual", maintain_order="left"
            )
            .with_columns(
                *_dates_at_change(forecast, starts),
                changed=True,
                extrapolated=beyond.is_not_null(),
                reason=pl.when(status="unknown").then("reason").otherwise(reason),
            )
        )
        return pl.concat([baseline.join(changed, KEY, "anti"), changed.select(baseline.columns)])

    def of_series(self, keys: pl.DataFrame) -> Forecast:
        """Of those among `keys` that the scenario bears on."""
        rows = self.case.terms.with_row_index().join(keys, KEY, "semi")["index"].sort()
        return self._forecast([row for row in rows if row in self.reaches])

    @cached_property
    def _baseline(self) -> Forecast:
        return self.case.forecast()

    @cached_property
    def _followers(self) -> dict[int, Follower | str]:
        """For each series that follows a changed driver: how, or why that cannot be told."""
        rows, past = [row for row in self.reaches if self.reaches[row].follows], self._baseline.past
        unfit = skip_reasons(self.case.fleet, self.case.horizon).fill_null(self._baseline.failures)

        def learn(part: slice) -> Follower | str:
            row = rows[part.start]
            link, drivers = self.influences[row].relationship, self.influences[row].drivers
            assert link
            for name, driver in zip(link.drivers, drivers, strict=True):
                if unfit[driver]:
                    return f"its driver {name}: {unfit[driver]}"
            key = past.series.select(KEY).row(row)
            try:
                if key not in self.learned:
                    self.learned[key] = Follower.of(past, row, drivers, link)
            except CapcastError as error:
                return str(error)
            return self.learned[key]

        return dict(zip(rows, in_parallel(learn, len(rows), 1), strict=True))

    def _failure(self, row: int) -> str | None:
        follower = self._followers.get(row)
        if isinstance(follower, Follower):
            return next(filter(None, map(self._failure, self.influences[row].drivers)), None)
        return follower or self._baseline.failures[row]

    def _forecast(self, rows: list[int]) -> Forecast:
        failures = pl.Series("failure", [self._failure(row) for row in rows], pl.String)
        usual = self.case.take(np.array(rows, dtype=np.int64)).forecast()

        def draw(part: slice, count: int, seed: int) -> Floats:
            drawn = np.zeros((len(rows[part]), count, usual.steps))
            for i, (row, failure) in enumerate(zip(rows[part], failures[part], strict=True)):
                drawn[i] = 0 if failure else self._paths(row, count, seed)
            return drawn

        effects = [(self.influences[row], self.reaches[row]) for row in rows]
        distribution = _BesideBaseline(draw, usual.distribution, effects)
        return Forecast(usual.model, usual.past, distribution, failures.to_frame())

    def _paths(self, row: int, count: int, seed: int) -> Floats:
        follower = self._followers.get(row)
        if isinstance(follower, Follower):
            drawn = follower.paths(self._drivers(row, count, seed), seed)
        else:
            drawn = self._baseline.distribution.paths(slice(row, row + 1), count, seed)[0]
        for shift in self.influences[row].shifts if row in self.influences else ():
            drawn = shift.applied(drawn, np.arange(drawn.shape[1]) + 1)
        return np.maximum(drawn, self._baseline.past.floors[row])

    def _drivers(self, row: int, count: int, seed: int) -> Floats:
        return np.stack([self._paths(each, count, seed) for each in self.influences[row].drivers])

    def _overreach(self, row: int) -> str | None:
        follower = self._followers.get(row)
        if not isinstance(follower, Follower) or self._failure(row):
            return None
        return follower.overreach(self._drivers(row, _GLANCE, 0))


@dataclass(frozen=True, eq=False)
class _BesideBaseline(FromPaths):
    """Demand is the baseline's until the change, and then moves only the way that load does."""

    baseline: Distribution
    effects: list[tuple[Influence, Reach]]

    def peak_quantiles(self, rows: slice, knots: Ints, ranks: Floats) -> Floats:
        highs = self.baseline.peak_quantiles(rows, knots, ranks).copy()
        for i, (influence, reach) in enumerate(self.effects[rows]):
            usual = own = highs[i]
            if reach.follows:
                row = rows.start + i
                own = super().peak_quantiles(slice(row, row + 1), knots, ranks[i : i + 1])[0]
            else:  # a series that is changed directly keeps its model's own idea of its highs
                for shift in influence.shifts:
                    own = shift.applied(own, knots[:, None])
            opposed = (own - usual) * reach.direction < 0
            highs[i] = np.where(opposed | (knots <= reach.start)[:, None], usual, own)
        return highs


def _dates_at_change(forecast: Forecast, starts: Ints) -> list[pl.Expr]:
    """Dates are read between knots, so one in the same stretch as a change is the change's."""
    ends = knots(forecast.steps)
    around = np.c_[starts, ends[np.searchsorted(ends, starts, side="right")]]
    begins, next_knot = map(pl.Series, forecast.past.instants(around).T)
    return [
        pl.when(pl.col(name) < next_knot)
        .then(pl.min_horizontal(begins, f"{name}_usual"))
        .otherwise(name)
        .alias(name)
        for name in DATES
    ]
