"""A plan in Prometheus' text format, for node_exporter's textfile collector and for `serve`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

import polars as pl
lazy from prometheus_client import Metric, generate_latest

from capcast.core.history import KEY
from capcast.core.time.durations import SECOND
from capcast.core.units import base_of
from capcast.planning.plan import Plan
from capcast.planning.sizing.outcomes import DATES
from capcast.planning.sizing.terms import LABEL
from capcast.report.text import printable
from capcast.runtime.atomic import write_text

GAUGES = {
    "plan_start_timestamp_seconds": "When the history ends and the plan starts.",
    "plan_horizon_seconds": "How far the plan looks.",
    "status": "1, with the series' status as a label.",
    "run_out_seconds": "From the plan's start until it runs out; +Inf if not within the horizon.",
    "breach_probability": "The chance of passing the limit within the horizon.",
    "accepted_risk": "The chance above which a series is at risk.",
    "use": "The latest sample.",
    "demand": "The capacity that is enough, at the accepted risk.",
    "limit": "The limit that the series is planned against.",
    "forecast": "A bound or the median of use, some time after the plan's start.",
    "container_request": "What each pod requests today.",
    "container_limit": "Each pod's limit today.",
    "container_advised_request": "What each pod should request.",
    "container_pods": "How many pods ran, on average over the last week.",
}
_OURS = ("plan", "host", "metric", "status", "estimate", "unit", "ahead", "bound", "resource")
_TAKEN = (*_OURS, "job", "instance", "le", "quantile")  # the others are Prometheus' own

type _Labels = dict[str, str]
type _Sample = tuple[str, _Labels, float | None]


def write_metrics(plan: Plan, path: Path) -> None:
    """The file's name is the label `plan`, so that several plans can share a collector."""
    labels = {key: _identifying(path.stem, *key) for key in plan.outcomes.select(KEY).rows()}
    _write(_samples(plan, path.stem, labels), path)


def write_served_metrics(plan: Plan, bands: pl.DataFrame, name: str, path: Path) -> None:
    """Also with the series' own labels, and with forecast bands."""
    own = plan.outcomes.select(pl.col(f"^{LABEL}.*$"))
    names = _label_names(column.removeprefix(LABEL) for column in own.columns)
    labels = {
        (host, metric): _identifying(name, host, metric)
        | {label: _tidy(value) for label, value in zip(names, values, strict=True) if value}
        for host, metric, *values in plan.outcomes.select(*KEY, *own.columns).rows()
    }
    forecasts = (
        _in_base_unit(
            "forecast", labels[host, metric] | {"ahead": ahead, "bound": bound}, value, unit
        )
        for host, metric, unit, ahead, bound, value in bands.rows()
    )
    _write([*_samples(plan, name, labels), *forecasts], path)


def _samples(plan: Plan, name: str, labels: Mapping[tuple[str, str], _Labels]) -> Iterator[_Sample]:
    horizon = plan.basis.horizon
    yield "plan_start_timestamp_seconds", {"plan": _tidy(name)}, horizon.start / SECOND
    yield "plan_horizon_seconds", {"plan": _tidy(name)}, horizon.length / SECOND
    figures = ("status", "unit", "risk", "breach_probability", "now", "demand", "limit", *DATES)
    for row in plan.outcomes.select(*KEY, *figures).sort(KEY).iter_rows(named=True):
        yield from _of_series(row, labels[row["host"], row["metric"]], horizon.start)
    for size in plan.rightsizing.containers:
        own = labels[size.host, size.metric]
        yield "container_pods", own, size.pods
        yield _in_base_unit("container_request", own, size.request, size.unit)
        yield _in_base_unit("container_limit", own, size.limit, size.unit)
        yield _in_base_unit("container_advised_request", own, size.new_request, size.unit)


def _of_series(row: dict[str, Any], labels: _Labels, start: int) -> Iterator[_Sample]:
    yield "status", labels | {"status": row["status"]}, 1
    yield "breach_probability", labels, row["breach_probability"]
    yield "accepted_risk", labels, row["risk"]
    for gauge, column in (("use", "now"), ("demand", "demand"), ("limit", "limit")):
        yield _in_base_unit(gauge, labels, row[column], row["unit"])
    for date in DATES:
        if row["status"] == "over":
            yield "run_out_seconds", labels | {"estimate": date}, 0
        elif row["breach_probability"] is not None:
            left = inf if row[date] is None else max(row[date] - start, 0) / SECOND
            yield "run_out_seconds", labels | {"estimate": date}, left


def _in_base_unit(gauge: str, labels: _Labels, value: float | None, unit: str | None) -> _Sample:
    base, scale = base_of(unit)
    return gauge, labels | {"unit": _tidy(base or "")}, None if value is None else value * scale


def _identifying(plan: str, host: str, metric: str) -> _Labels:
    return {"plan": _tidy(plan), "host": _tidy(host), "metric": _tidy(metric)}


def _label_names(names: Iterable[str]) -> list[str]:
    """Valid before Prometheus 3 too, and all different."""
    valid: list[str] = []
    for name in names:
        label = re.sub(r"\W", "_", name, flags=re.ASCII)
        while label in (*_TAKEN, *valid) or not label[:1].isalpha():
            label = f"label_{label}"
        valid.append(label)
    return valid


def _tidy(text: str) -> str:
    """The format can escape a line break. Other controls are spelt out, as in the terminal."""
    return "\n".join(map(printable, text.split("\n")))


@dataclass(frozen=True)
class _Gauges:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def _write(samples: Iterable[_Sample], path: Path) -> None:
    gauges = {name: Metric(f"capcast_{name}", text, "gauge") for name, text in GAUGES.items()}
    for name, labels, value in samples:
        if value is not None:
            gauges[name].add_sample(f"capcast_{name}", labels, value)
    filled = _Gauges([gauge for gauge in gauges.values() if gauge.samples])
    write_text(generate_latest(filled).decode(), path)
