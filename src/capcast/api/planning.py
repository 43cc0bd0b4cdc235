"""`capcast.plan`."""

from dataclasses import replace

from capcast.api.reading import read_fleet
from capcast.api.sizing import NameCheck
from capcast.api.verbs import verb
from capcast.core.errors import CapcastError
from capcast.core.estate import NODE_POOL
from capcast.core.provenance import files_among
from capcast.forecasting.classical import model_named
from capcast.forecasting.horizon import Horizon, step_to_plan
from capcast.planning.case import Case
from capcast.planning.plan import Basis, Plan
from capcast.planning.planner import make_plan
from capcast.planning.rightsizing.advice import Rightsizer
from capcast.planning.sizing.terms import doubts_about, terms_of
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress
from capcast.settings.plan import PlanSpec, RelationshipSpec
from capcast.settings.prices import Price
lazy from capcast.monotone.relationship import Relationship
lazy from capcast.planning.clusters.allocation import caps_of
lazy from capcast.planning.clusters.estate import Estate
lazy from capcast.planning.clusters.nodes import node_pools
lazy from capcast.planning.clusters.pools import pooled
lazy from capcast.planning.scenarios.scenario import Link, Scenario
lazy from capcast.sources.inputs.catalogue import read_catalogue
lazy from capcast.sources.inputs.estate import read_hosts


@verb(PlanSpec, "source")
def plan(spec: PlanSpec, *, progress: Progress | None = None) -> Plan:
    """Say what runs out within the horizon, when, and what size would be enough.

    The options are those of `capcast plan`, and beat those in `config`, a capcast.toml. `limits`
    may also be a mapping such as `{"memory": "64GiB"}`, and `scenarios` one of names to changes.
    """
    return plan_fleet(read_fleet(spec), spec, progress)


def plan_fleet(fleet: Fleet, spec: PlanSpec, progress: Progress | None = None) -> Plan:
    label = spec.pool_by
    if spec.hosts is not None:  # the label then says which cluster, and nothing else is pooled
        spec = replace(spec, pool_by=None)
    model, names = model_named(spec.model, spec.options), NameCheck(spec, fleet)
    settings = names.with_limits()
    links = names.usable(spec.relationships, lambda link: [link.series, *link.drivers], _link)
    prices: tuple[Price, ...] = names.usable(
        spec.prices, lambda price: () if price.for_hosts else dict(price.adds)
    )
    settings = replace(settings, prices=prices)
    if spec.catalogue is not None:
        catalogue = read_catalogue(spec.catalogue, fleet.series["metric"].unique())
        settings = replace(settings, catalogue=catalogue)
        names.notes.extend(catalogue.notes)

    rightsizer = Rightsizer.of(fleet, spec.rightsizing)
    terms = rightsizer.with_requests(terms_of(fleet, settings))
    step = step_to_plan(fleet.steps[terms["planned"].to_numpy()], spec.horizon)
    case = Case(fleet, terms, Horizon.of(fleet.end, spec.horizon, step), model)
    if spec.pool_by:
        case = pooled(case, spec.pool_by, settings)
    if estate := _estate(case, spec, label):
        case = replace(case, clusters=estate.homes)
    scenarios = replace(names, clusters=case.clusters).usable(
        spec.scenarios,
        lambda scenario: scenario.selectors,
        lambda typed: Scenario.of(typed.name, typed.changes),
    )
    basis = Basis(
        settings=settings,
        sources=fleet.sources,
        files=frozendict(files_among(**spec.picked("limits", "hosts", "catalogue", "config"))),
        first=int(fleet.firsts.min()),
        horizon=case.horizon,
        method=model,
        case=case,
        links=links,
        notes=fleet.notes,
    )
    result = rightsizer.revised(make_plan(case, basis, scenarios, progress, estate))
    return replace(result, notes=(*names.notes, *doubts_about(fleet), *result.notes))


def _estate(case: Case, spec: PlanSpec, label: str | None) -> Estate | None:
    """The clusters of the hosts' file, or else those that the source itself tells of."""
    if spec.hosts is not None:
        hosts, notes = read_hosts(spec.hosts, case.fleet)
        caps = caps_of(spec.overcommit, hosts)
        estate = Estate.of(case, hosts, label=label, spare=spec.spare, caps=caps)
        return replace(estate, notes=(*notes, *estate.notes))
    nodes = node_pools(case, spec.spare) if NODE_POOL in case.fleet.labels and not label else None
    if spec.spare and not (label or nodes):
        raise CapcastError("--spare keeps hosts in reserve; add --hosts FILE or --pool-by LABEL")
    return nodes


def _link(typed: RelationshipSpec) -> Link:
    return Link(Relationship(typed.response, typed.rises_with, typed.falls_with), typed.host)
