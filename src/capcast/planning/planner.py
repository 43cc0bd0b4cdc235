"""From a case to a plan, with its scenarios beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from capcast.core.durations import format_duration
from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.selectors import like
from capcast.core.wording import and_more
from capcast.planning.case import Case
from capcast.planning.plan import Basis, Plan
from capcast.planning.purchasing.orders import priced
from capcast.planning.scenarios.forecast import Learned, ScenarioForecast
from capcast.planning.scenarios.scenario import LoadChange, Scenario
from capcast.runtime.runner import Progress


def make_plan(
    case: Case, basis: Basis, scenarios: Sequence[Scenario] = (), progress: Progress | None = None
) -> Plan:
    if not case.terms["planned"].any():
        metric = case.terms["metric"][0]
        raise CapcastError(
            f"nothing to plan: {metric!r} is not known to tell use; name it with --metric if it "
            "does, or add a column of its capacity if it tells what is left"
        )
    plan = Plan(case.outcomes(progress), basis, case.forecast_of)
    beside: dict[str, Plan] = {}
    learned: Learned = {}
    for done, scenario in enumerate(scenarios):
        if progress:
            progress(done, len(scenarios))
        beside[scenario.name] = _under(scenario, plan, case, learned)
    return replace(plan, scenarios=frozendict(beside), notes=tuple(_price_notes(plan)))


def _under(scenario: Scenario, baseline: Plan, case: Case, learned: Learned) -> Plan:
    for change in scenario.changes:
        _refuse_part_of_a_pool(change, case.terms)
    forecast = ScenarioForecast.of(case, scenario, baseline.basis.links, learned)
    now = baseline.start.replace(tzinfo=None)
    plan = Plan(
        forecast.outcomes(baseline.outcomes),
        baseline.basis,
        forecast.of_series,
        changes=tuple(change.describe(now) for change in scenario.changes),
    )
    return replace(plan, notes=tuple(_scenario_notes(scenario, plan)))


def _refuse_part_of_a_pool(change: LoadChange, terms: pl.DataFrame) -> None:
    series = change.series
    is_part = series.members_matching.list.any() & ~series.matches_pools_too
    for pool in terms.filter(like(pl.col("metric"), series.metric), is_part)["host"]:
        raise CapcastError(
            f"{series} is only part of the pool {pool!r}; change {series.metric}@{pool} instead"
        )


def _scenario_notes(scenario: Scenario, plan: Plan) -> Iterator[str]:
    now, end = (moment.replace(tzinfo=None) for moment in (plan.start, plan.end))
    starts = [change.dates(now)[0] for change in scenario.changes]
    for start, change in zip(starts, plan.changes, strict=True):
        if start >= end:
            yield f"{change} is after the horizon; lengthen --horizon to see it."
        elif start.date() < now.date():
            yield f"{change} has begun; it is added to what the history already shows."
    if min(starts) < end and plan.changed.table["limit"].is_null().all():
        driver = scenario.changes[0].series.metric
        yield f"Nothing with a limit follows {driver}; add --relationship RESOURCE={driver}."


def _price_notes(plan: Plan) -> Iterator[str]:
    prices = plan.basis.settings.prices
    for price in prices:
        if price.lead_time >= plan.basis.horizon.length:
            wait = format_duration(price.lead_time)
            yield f"{price.item} takes {wait} to arrive; lengthen --horizon to order it in time."
    short = plan.table.drop_nulls("shortfall")
    if prices and (unpriced := short.join(priced(plan.table, prices), KEY, "anti")).height:
        names = and_more(map(" ".join, unpriced.select(KEY).rows()))
        yield f"The orders leave out {names}, for want of a price in the same unit."
