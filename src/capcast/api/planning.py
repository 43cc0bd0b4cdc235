"""`capcast.plan`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from capcast.api.config import Config, load_config
from capcast.api.limits import Limits
from capcast.api.reading import Cluster, Source, read_fleet
from capcast.core.durations import Duration
from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.provenance import files_among
from capcast.core.selectors import Selector, as_list, assignment
from capcast.forecasting.classical import ModelOptions, model_named
from capcast.forecasting.fitting import calibrated
from capcast.forecasting.forecast import Model
from capcast.forecasting.horizon import Horizon, step_to_plan
from capcast.planning.case import Case
from capcast.planning.clusters.pools import pooled
from capcast.planning.plan import Basis, Plan
from capcast.planning.planner import make_plan
from capcast.planning.purchasing.orders import Price
from capcast.planning.scenarios.scenario import Link, Scenario
from capcast.planning.settings import DEFAULT_RISK, Rule, Settings, share
from capcast.planning.sizing.terms import doubts_about, terms_of
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress

DEFAULT_HORIZON = "90d"

Texts = str | Sequence[str]


def plan(
    source: Source | None = None,
    *,
    horizon: Duration | None = None,
    risk: float | str | None = None,
    percentile: float | None = None,
    target: float | str | None = None,
    limits: Source | Mapping[str, str | float] | None = None,
    limit: Texts = (),
    model: str | Model | None = None,
    options: ModelOptions | None = None,
    pool_by: str | None = None,
    spare: int | None = None,
    scenarios: Texts | Mapping[str, Texts] = (),
    relationships: Texts = (),
    prices: Texts = (),
    config: str | Path | Config | None = None,
    cluster: Cluster = None,
    progress: Progress | None = None,
) -> Plan:
    """Say what runs out within the horizon (90 days), when, and what size would be enough.

    The options are those of `capcast plan`, and beat those in `config`, a capcast.toml. `limits`
    is a table of host, metric and limit, or a mapping such as `{"memory": "64GiB"}`.
    """
    asked = Config(
        horizon=horizon,
        risk=share(risk, "a risk"),
        percentile=percentile,
        target=share(target, "a target"),
        limits=None if isinstance(limits, Mapping) else limits,
        rules=_rules(limits if isinstance(limits, Mapping) else {}, limit),
        pool_by=pool_by,
        spare=spare,
        links=tuple(map(Link.parse, as_list(relationships))),
        scenarios=_scenarios(scenarios),
        prices=tuple(map(Price.parse, as_list(prices))),
    )
    kept = load_config(config) if isinstance(config, str | Path) else config or Config()
    chosen = model_named(model or kept.model or "default", options)
    sources = kept.sources if source is None else [source]
    fleet = read_fleet(*sources, cluster=cluster, **kept.reading)

    names = _names(fleet, pool_by or kept.pool_by)
    kept, notes = kept.checked(names)
    result = _planned(fleet, kept.overridden_by(asked.checked(names)[0]), chosen, progress)
    return replace(result, notes=(*notes, *result.notes))


def _planned(fleet: Fleet, config: Config, model: Model, progress: Progress | None) -> Plan:
    if config.spare and not config.pool_by:
        raise CapcastError("--spare keeps hosts of a pool in reserve; add --pool-by LABEL")
    limits = None if config.limits is None else Limits.read(config.limits)
    notes = [*(limits.notes(fleet.series) if limits else []), *doubts_about(fleet)]
    settings = Settings(
        risk=config.risk or DEFAULT_RISK,
        percentile=config.percentile,
        target=config.target or 1.0,
        rules=(*(limits.rules if limits else ()), *config.rules),
        limits=limits.exact if limits else None,
    )
    terms, length = terms_of(fleet, settings), config.horizon or DEFAULT_HORIZON
    step = step_to_plan(fleet.steps[terms["planned"].to_numpy()], length)
    case = Case(fleet, terms, Horizon.of(fleet.end, length, step), model)
    if config.pool_by:
        case = pooled(case, config.pool_by, config.spare or 0)
    case = replace(case, model=calibrated(model, case.fleet, case.horizon))
    basis = Basis(
        sources=fleet.sources,
        first=int(fleet.firsts.min()),
        horizon=case.horizon,
        model=model.name,
        method=model,
        settings=settings,
        pool_by=config.pool_by,
        spare=config.spare or 0,
        links=config.links,
        prices=config.prices,
        currency=config.currency or "",
        files=files_among(limits=config.limits, config=config.name),
    )
    result = make_plan(case, basis, config.scenarios, progress)
    return replace(result, notes=(*notes, *result.notes))


def _names(fleet: Fleet, pool_by: str | None) -> pl.DataFrame:
    """Every host and metric that an option may name, with the pools'."""
    names = fleet.series.select(KEY)
    if pool_by not in fleet.labels:
        return names
    pools = fleet.series.select(pl.col(str(pool_by)).alias("host"), "metric").drop_nulls()
    return pl.concat([names, pools])


def _rules(by_name: Mapping[str, str | float], texts: Texts) -> tuple[Rule, ...]:
    pairs = [(Selector.parse(name), str(size)) for name, size in by_name.items()]
    pairs += [
        assignment(text, "--limit", "memory=64GiB or disk:*@db-1=90%") for text in as_list(texts)
    ]
    return tuple(Rule(series=series, limit=size) for series, size in pairs)


def _scenarios(given: Texts | Mapping[str, Texts]) -> tuple[Scenario, ...]:
    if isinstance(given, Mapping):
        return tuple(Scenario.of(name, changes) for name, changes in given.items())
    return tuple(map(Scenario.parse, as_list(given)))
