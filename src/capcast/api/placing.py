"""`capcast.place`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from capcast.api.reading import read_fleet
from capcast.api.verbs import verb
from capcast.core.errors import CapcastError
from capcast.core.estate import Hosts, placeable_metrics, unit_of
from capcast.core.history import History
from capcast.core.provenance import Provenance, files_among
from capcast.core.units import parse_fraction, parse_quantity_in
from capcast.forecasting.classical import model_named
from capcast.monotone.relationship import column_named
from capcast.placement import planner
from capcast.placement.caps import under_cap
from capcast.placement.request import Guideline, Request
from capcast.placement.result import Placement
from capcast.planning.clusters.allocation import caps_of
from capcast.planning.clusters.metrics import horizon_for
from capcast.settings.place import PlaceSpec
from capcast.settings.values import Source
from capcast.sources.inputs.estate import read_current, read_hosts, read_workloads
lazy from capcast.api.whatif import whatif


@verb(PlaceSpec, "source")
def place(spec: PlaceSpec) -> Placement:
    """Put workloads, which are the history's hosts, on the cheapest `hosts` that keep the risk.

    The risk is the expected share of time that a host is overloaded. With `current`, find the
    fewest moves instead. The other options are those of `capcast place`. A guideline such as
    `"paging(users,io_rate)<20"` is learned from `measurements`, or else from the history.
    """
    return place_history(read_fleet(spec).whole(), spec)


def place_history(history: History, spec: PlaceSpec) -> Placement:
    model, (offered, notes) = model_named(spec.model), read_hosts(spec.hosts, history)
    measured = history if spec.measurements is None else spec.measurements
    rules = tuple(_guideline(rule, measured, spec.level) for rule in spec.guidelines)
    metrics = _metrics(history, offered, rules)
    declared, more = (
        ({}, ()) if spec.workloads is None else read_workloads(spec.workloads, history, metrics)
    )
    request = Request(
        hosts=_with_targets(offered, spec.target),
        metrics=metrics,
        risk=spec.risk,
        declared=declared,
        guidelines=rules,
        current=None if spec.current is None else read_current(spec.current),
        survive_host_loss=spec.survive_host_loss,
    )
    if len(set(offered.clusters or ())) > 1:
        notes += ("The hosts' clusters are placed as one; run place for each to keep them apart.",)
    for cap in caps_of(spec.overcommit, offered):
        request, assumed = under_cap(request, history, cap)
        notes += tuple(assumed)
    result = planner.place(history, horizon_for(history, metrics, spec.horizon), model, request)
    provenance = Provenance.of(
        history,
        **spec.picked("horizon", "risk"),
        model=model.name,
        **spec.picked("target", "overcommit", "survive_host_loss"),
        guidelines=[f"{rule.name} under {rule.limit:g} at level {rule.level:g}" for rule in rules],
        **files_among(**spec.picked("hosts", "current", "workloads", "measurements", "config")),
    )
    return replace(result, notes=(*notes, *more, *result.notes), provenance=provenance)


def _guideline(given: str | Guideline, measurements: Source, level: float) -> Guideline:
    if isinstance(given, Guideline):
        return given
    if not (parts := re.fullmatch(r"(.+)\((.+)\)\s*<=?(.+)", given.strip())):
        raise CapcastError(f"--guideline {given!r}: write it as 'paging(users,io_rate)<20'")
    response = whatif(measurements, parts[1].strip(), rises_with=parts[2])
    return Guideline(response, parse_quantity_in(parts[3], response.observations.unit), level)


def _metrics(history: History, hosts: Hosts, rules: Sequence[Guideline]) -> dict[str, str | None]:
    """All that is summed on a host, with its unit."""
    known = placeable_metrics(history)
    drivers = [driver for rule in rules for driver in rule.response.drivers]
    for driver in drivers:
        if driver not in known:
            raise CapcastError(f"the workloads have no history of {driver!r}, a guideline's driver")
    metrics = {
        **hosts.metrics,
        **{d: unit_of(history, d) for d in drivers if d not in hosts.metrics},
    }
    if not metrics:
        raise CapcastError(
            f"the hosts have no capacity; add a column for a metric such as {', '.join(known[:5])}"
        )
    names = [*metrics, *(rule.name for rule in rules)]
    if twice := [rule.name for rule in rules if names.count(rule.name) > 1]:
        raise CapcastError(f"{twice[0]} is limited twice; keep one guideline or column for it")
    return metrics


def _with_targets(hosts: Hosts, texts: Sequence[str]) -> Hosts:
    """A host's own target comes first, then one for the metric, then one for all."""
    metrics, shares = list(hosts.metrics), np.ones(len(hosts.metrics))
    for metric, _, text in sorted(text.rpartition("=") for text in texts):
        value = parse_fraction(text)
        if not 0 < value <= 1:
            raise CapcastError(f"--target is a share up to 100%, such as 0.8 or 80%, not {text}")
        shares[metrics.index(column_named(metric, metrics, "metric")) if metric else ...] = value
    return replace(hosts, target=np.where(np.isnan(hosts.target), shares, hosts.target))
