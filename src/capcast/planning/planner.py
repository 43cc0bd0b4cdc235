"""From a case to a plan, with its scenarios beside it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History
from capcast.forecasting.forecast import Model
from capcast.forecasting.horizon import Horizon
from capcast.planning.case import Case
from capcast.planning.plan import Basis, Plan
from capcast.planning.purchasing.unused import activity, unused_machines
from capcast.planning.sizing.outcomes import fit_on_terms, outcomes
from capcast.runtime.runner import Progress
lazy from capcast.planning.clusters.estate import Estate
lazy from capcast.planning.clusters.planner import cluster_plans
lazy from capcast.planning.clusters.pools import MEMBERS_AS_HOSTS, in_whole_hosts
lazy from capcast.planning.clusters.stages import Effect
lazy from capcast.planning.scenarios.changes import Change
lazy from capcast.planning.scenarios.notes import check_projects, scenario_notes
lazy from capcast.planning.scenarios.outcomes import ScenarioCase, scenario_outcomes
lazy from capcast.planning.scenarios.scenario import Scenario


def make_plan(
    case: Case,
    basis: Basis,
    scenarios: Sequence[Scenario] = (),
    progress: Progress | None = None,
    estate: Estate | None = None,
) -> Plan:
    if not case.terms["planned"].any():
        metric = case.terms["metric"][0]
        raise CapcastError(
            f"nothing to plan: {metric!r} is not known to tell use; name it with --metric if it "
            "does, or add a column of its capacity if it tells what is left"
        )
    planned = case.take(case.terms["planned"].to_numpy())
    work = partial(_batch_findings, case.horizon, case.model)
    batches = planned.fleet.map(work, planned.terms, progress=progress)
    table, activities = map(pl.concat, zip(*batches, strict=True))
    pools = case.terms.drop_nulls("members")
    unused = unused_machines(activities.join(pools, "host", "anti"), case.fleet.series)
    plan = Plan(table.sort(KEY), replace(basis, unused=unused), case.forecast_of)
    plan = _with_hosts(plan, estate, room_for=basis.settings.room_for)
    plan.purchases.check()
    beside = _scenario_plans(plan, case, scenarios, progress, estate) if scenarios else {}
    notes = *plan.notes, *plan.purchases.notes()
    return replace(plan, scenarios=frozendict(beside), notes=notes)


def _batch_findings(
    horizon: Horizon, model: Model, batch: History, terms: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """All that a plain plan needs from the samples, so that they are fetched once."""
    forecast = fit_on_terms(batch, horizon, model, terms)
    return outcomes(forecast, terms), activity(batch, horizon.start)


def _scenario_plans(
    baseline: Plan,
    case: Case,
    scenarios: Sequence[Scenario],
    progress: Progress | None,
    estate: Estate | None,
) -> dict[str, Plan]:
    now, plans = baseline.start.replace(tzinfo=None), {}
    for scenario in () if estate else scenarios:
        check_projects(scenario, case.terms)
    cases = ScenarioCase.of_each(case, scenarios, baseline.basis.links, now)
    tables = scenario_outcomes(cases, baseline.outcomes, progress)
    for scenario, under, table in zip(scenarios, cases, tables, strict=True):
        changes = tuple(change.describe(now) for change in scenario.changes)
        plan = Plan(table, baseline.basis, under.forecast_of, changes=changes)
        plan = _with_hosts(plan, estate, scenario.changes, under.typical_effect)
        held = list(estate.members["source"].unique()) if estate else []
        notes = scenario_notes(scenario, table, now, baseline.end.replace(tzinfo=None), held)
        plans[scenario.name] = replace(plan, notes=tuple(notes))
    return plans


def _with_hosts(
    plan: Plan,
    estate: Estate | None,
    changes: tuple[Change, ...] = (),
    effect: Effect | None = None,
    room_for: Sequence[str] = (),
) -> Plan:
    """The plan with its clusters, or with its pools in whole hosts."""
    if estate:
        clusters = cluster_plans(estate, changes, effect, room_for)
        return replace(plan, clusters=clusters, notes=estate.notes)
    if plan.basis.settings.pool_by:
        return replace(plan, outcomes=in_whole_hosts(plan.outcomes), notes=(MEMBERS_AS_HOSTS,))
    return plan
