"""`capcast.place`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from capcast.api.placing_tables import read_current, read_hosts, read_workloads
from capcast.api.reading import Source, read
from capcast.core.durations import Duration
from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.provenance import Provenance, files_among
from capcast.core.selectors import as_list
from capcast.core.units import parse_quantity_in
from capcast.forecasting.classical import model_named
from capcast.forecasting.forecast import Model
from capcast.monotone.relationship import column_named
from capcast.placement import planner
from capcast.placement.metrics import horizon_for, placeable_metrics, unit_of
from capcast.placement.request import Guideline, Hosts, Request, check_risk
from capcast.placement.result import Placement
from capcast.planning.settings import share

Target = float | str | Sequence[str] | Mapping[str, float | str]


def place(
    source: Source,
    *,
    hosts: Source,
    horizon: Duration = "7d",
    risk: float | str = 0.001,
    current: Source | Mapping[str, str] | None = None,
    workloads: Source | None = None,
    target: Target = (),
    survive_host_loss: bool = False,
    guidelines: str | Sequence[str | Guideline] = (),
    measurements: Source | None = None,
    level: float = 0.9,
    model: str | Model = "default",
) -> Placement:
    """Put workloads, which are the history's hosts, on the cheapest `hosts` that keep the risk.

    The risk is the expected share of time that a host is overloaded. With `current`, find the
    fewest moves instead. The other options are those of `capcast place`. A guideline such as
    `"paging(users,io_rate)<20"` is learned from `measurements`, or else from the history.
    """
    accepted = share(risk, "a risk") or 0
    check_risk(accepted)
    chosen, history = model_named(model), read(source)
    offered, notes = read_hosts(hosts, history)
    if measurements is not None and not guidelines:
        raise CapcastError("--measurements are for learning a guideline; add --guideline")
    rules = tuple(
        _guideline(rule, history if measurements is None else measurements, level)
        for rule in ([guidelines] if isinstance(guidelines, str) else guidelines)
    )
    metrics = _metrics(history, offered, rules)
    declared, more = ({}, ()) if workloads is None else read_workloads(workloads, history, metrics)
    request = Request(
        hosts=_with_targets(offered, target),
        metrics=metrics,
        risk=accepted,
        declared=declared,
        guidelines=rules,
        current=None if current is None else read_current(current),
        survive_host_loss=survive_host_loss,
    )
    result = planner.place(history, horizon_for(history, metrics, horizon), chosen, request)
    provenance = Provenance.of(
        history,
        horizon=horizon,
        risk=accepted,
        model=chosen.name,
        target=target,
        survive_host_loss=survive_host_loss,
        guidelines=[f"{rule.name} under {rule.limit:g} at level {rule.level:g}" for rule in rules],
        **files_among(hosts=hosts, current=current, workloads=workloads, measurements=measurements),
    )
    return replace(result, notes=(*notes, *more, *result.notes), provenance=provenance)


def _guideline(given: str | Guideline, measurements: Source, level: float) -> Guideline:
    from capcast.api.whatif import whatif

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


def _with_targets(hosts: Hosts, given: Target) -> Hosts:
    """A host's own target comes first, then one for the metric, then one for all."""
    if isinstance(given, Mapping):
        given = [f"{metric}={value}" for metric, value in given.items()]
    texts = [str(given)] if isinstance(given, int | float) else as_list(given)
    metrics, shares = list(hosts.metrics), np.ones(len(hosts.metrics))
    for metric, _, text in sorted(text.rpartition("=") for text in texts):
        value = share(text, "a target") or 0
        if not 0 < value <= 1:
            raise CapcastError(f"--target is a share up to 100%, such as 0.8 or 80%, not {text}")
        shares[metrics.index(column_named(metric, metrics, "metric")) if metric else ...] = value
    return replace(hosts, target=np.where(np.isnan(hosts.target), shares, hosts.target))
