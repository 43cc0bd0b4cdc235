"""The scenarios of one plan, worked out together, so that they share fits and forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Rows
from capcast.core.history import KEY
from capcast.core.time.clock import Times, from_datetime, shared_zone, to_clock
from capcast.core.unit_columns import quantities
from capcast.forecasting.demand import Demand
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.levels import MEDIAN
from capcast.planning.case import Case
from capcast.planning.scenarios.following import Followers
from capcast.planning.scenarios.forecast import ScenarioForecast
from capcast.planning.scenarios.influence import Influence
from capcast.planning.scenarios.links import Linked, map_with_drivers, resolve, with_drivers
from capcast.planning.scenarios.period import Moments
from capcast.planning.scenarios.scenario import Link, Scenario
from capcast.planning.sizing.outcomes import outcomes
from capcast.planning.sizing.statuses import IS_ALARM
from capcast.runtime.runner import Progress

_BEYOND = 0.05  # of a driver's observed range


@dataclass(frozen=True, eq=False)
class ScenarioCase:
    """A case under one scenario."""

    case: Case
    influence: Influence

    @classmethod
    def of_each(
        cls, case: Case, scenarios: Sequence[Scenario], links: Sequence[Link], now: datetime
    ) -> list[Self]:
        found = [Influence.of(case, scenario.changes, now) for scenario in scenarios]
        for linked in resolve(links, case.terms):
            follows = np.array([each.loaded[linked.drivers].any(1) for each in found])
            if (needed := follows.any(0)).any():
                learned = Followers.learn(case, linked.take(needed))
                found = [
                    replace(each, followers=(*each.followers, learned.take(np.flatnonzero(own))))
                    if own.any()
                    else each
                    for each, own in zip(found, follows[:, needed], strict=True)
                ]
        return [cls(case, influence) for influence in found]

    def forecast_of(self, keys: pl.DataFrame) -> Forecast:
        """Of the series in a table of host and metric."""
        wanted = np.sort(self._rows_of(keys))
        rows = with_drivers(wanted, _links([self.influence]))
        baseline = self.case.take(rows).forecast()
        return ScenarioForecast.of(baseline, self.influence.within(rows), rows.searchsorted(wanted))

    def typical_effect(self, keys: pl.DataFrame, instants: Times) -> tuple[Floats, Floats]:
        """[series, instant]: what changes of load do to use, as a factor and an amount to add.

        For a series that follows drivers, that is the line through its use at no load and at its
        recent peak. Projects are left out.
        """
        influence, rows = self.influence.without_projects(), self._rows_of(keys)
        tops = np.ones(influence.count)
        for each in influence.followers:
            tops[np.c_[each.linked.rows, each.linked.drivers]] = each.tops
        tops = np.where(tops > 0, tops, 1)
        shape = influence.count, len(instants)
        clock = np.broadcast_to(to_clock(instants, shared_zone(self.case.terms["zone"])), shape)
        usual = np.broadcast_to(tops[:, None, None] * [0, 1], (*shape, 2))
        changed = influence.carry(usual, clock, lambda _, use, effect: use + effect[0], peaks=False)
        low, high = np.moveaxis(changed[rows], 2, 0)
        return (high - low) / tops[rows, None], low

    def _rows_of(self, keys: pl.DataFrame) -> Rows:
        numbered = self.case.terms.select(KEY).with_row_index("row")
        rows = keys.select(KEY).join(numbered, KEY, maintain_order="left")["row"]
        return rows.to_numpy().astype(np.int64)


def scenario_outcomes(
    cases: Sequence[ScenarioCase], baseline: pl.DataFrame, progress: Progress | None = None
) -> list[pl.DataFrame]:
    """For each scenario, the baseline's rows, with those that it changes worked out again."""
    case, influences = cases[0].case, [each.influence for each in cases]
    reached = np.concatenate([influence.reached for influence in influences])
    if not len(rows := reached[case.terms["planned"].to_numpy()[reached]]):
        return [baseline] * len(cases)
    work = partial(_batch_outcomes, influences)
    batches = map_with_drivers(work, case, rows, _links(influences), progress)
    found = []
    for tables in zip(*batches, strict=True):
        changed = pl.concat(
            [baseline.clear(), *(t.select(baseline.columns) for t in tables if len(t))]
        )
        had_alarm = pl.struct(KEY).is_in(
            baseline.filter(IS_ALARM).select(KEY).to_struct().implode()
        )
        changed = changed.with_columns(changed_from=pl.when(~had_alarm).then("changed_from"))
        found.append(pl.concat([baseline.join(changed, KEY, "anti"), changed]).sort(KEY))
    return found


def _links(influences: Sequence[Influence]) -> list[Linked]:
    return [each.linked for influence in influences for each in influence.followers]


def _batch_outcomes(
    influences: Sequence[Influence], part: Case, rows: Rows, own: Rows
) -> list[pl.DataFrame]:
    baseline, found = part.forecast(), []
    usual = baseline.demand(part.terms["percentile"].to_numpy())
    answered = np.flatnonzero(np.isin(rows, own) & part.terms["planned"].to_numpy())
    for influence in (each.within(rows) for each in influences):
        if not len(changed := np.intersect1d(influence.reached, answered)):
            found.append(pl.DataFrame())
            continue
        forecast = ScenarioForecast.of(baseline, influence, changed)
        demand = forecast.changed(usual)
        table = outcomes(replace(forecast, settled=demand), part.terms[changed])
        beyond = _extrapolations(influence, demand)[changed]
        reason = pl.concat_str(
            influence.causes()[changed], beyond, separator="; ", ignore_nulls=True
        )
        knots = np.isin(demand.knots, usual.knots)
        found.append(
            table.with_columns(
                changed=True,
                changed_from=_instants(influence.starts()[changed], table["zone"]),
                extrapolated=beyond.is_not_null(),
                reason=pl.when(status="unknown").then("reason").otherwise(reason),
                **{
                    name: pl.Series(table[name].to_numpy()[:, knots], nan_to_null=True)
                    for name in ("rising", "likely_rising")
                },
            )
        )
    return found


def _instants(moments: Moments, zones: pl.Series) -> pl.Series:
    """Of moments on each host's own clock."""
    pairs = [*zip(moments.tolist(), zones, strict=True)]
    instants = {pair: from_datetime(*pair) for pair in set(pairs)}
    return pl.Series([instants[pair] for pair in pairs], dtype=pl.Int64)


def _extrapolations(influence: Influence, demand: Demand) -> pl.Series:
    """In words, the first driver whose likely peak is well beyond any that was seen."""
    words = pl.repeat(None, influence.count, dtype=pl.String, eager=True)
    for each in influence.followers:
        texts, relationship = [], each.linked.relationship
        for i, name in enumerate(relationship.drivers):
            peaks = demand.quantiles[each.linked.drivers[:, i], -1, MEDIAN]
            low, high = np.sort(each.seen[:, i] * relationship.signs[i]).T
            edges = peaks.clip(low, high)
            peak, edge = (quantities(pl.lit(pl.Series(v))) for v in (peaks, edges))
            text = pl.format("extrapolated to {} of {}, seen to {}", pl.lit(name), peak, edge)
            texts.append(
                pl.when(pl.Series(np.abs(peaks - edges) > _BEYOND * (high - low))).then(text)
            )
        units = pl.DataFrame({"unit": pl.repeat(None, len(peaks), dtype=pl.String, eager=True)})
        words.scatter(each.linked.rows, units.select(pl.coalesce(texts)).to_series())
    return words
