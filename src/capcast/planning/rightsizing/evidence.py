"""What a container's history says besides its forecast: its settings, kills and throttling."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.history import History
from capcast.core.resources import IS_CONTEXT
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY, WEEK
from capcast.core.units import BYTES, CORES, base_of
from capcast.runtime.fleet import Fleet

LABELS = ("namespace", "kind", "workload", "container")
UNITS = {"cpu_cores": CORES, "memory": BYTES}
LOOK_BACK = 35 * DAY

_THROTTLED = 10  # percent of CPU periods, from which a step counts as throttled
_OFTEN = 0.05  # of the steps


@dataclass(frozen=True)
class Starvation:
    """Kills or throttling, in which use says less than the container needed."""

    limit: float  # the highest at which it happened
    extent: float  # the number of kills, or the share of the time
    last: int


@dataclass(frozen=True)
class ContainerEvidence:
    """For one resource of one container, in cores or bytes."""

    request: float | None
    limit: float | None
    hpa_target: float | None  # the percentage of the request at which an autoscaler holds it
    peak: float
    busy: float  # the peak for memory, and for CPU what 99% of its running time stays under
    runs: int
    pods: float  # on average over the last week, so a fraction for a CronJob
    starvation: Starvation | None
    init_containers: int = 0  # in its pod, if it is one of them

    @property
    def is_starved(self) -> bool:
        """At today's limit, and not only at a lower one."""
        return self.starvation is not None and self.starvation.limit >= (self.limit or 0)


class _Samples(NamedTuple):
    times: Times
    values: Floats

    def at(self, times: Times) -> Floats:
        return self.values[(self.times.searchsorted(times, "right") - 1).clip(0)]

    def since(self, start: int) -> _Samples:
        first = self.times.searchsorted(start)
        return _Samples(self.times[first:], self.values[first:])


def gather_evidence(fleet: Fleet) -> dict[tuple[str, str], ContainerEvidence]:
    """By host and metric, for `cpu_cores` and `memory` wherever they have all of LABELS."""
    if not {*LABELS} <= {*fleet.labels}:
        return {}
    is_container = pl.all_horizontal(pl.col(LABELS).is_not_null())
    wanted = is_container & (IS_CONTEXT | pl.col("metric").is_in(list(UNITS)))
    containers = fleet.take(fleet.series.select(wanted).to_series().to_numpy())
    if not len(containers):
        return {}
    step = int(np.median(containers.steps))
    return dict(chain.from_iterable(containers.map(partial(_of_batch, containers.end, step))))


def _of_batch(
    end: int, step: int, batch: History
) -> list[tuple[tuple[str, str], ContainerEvidence]]:
    rows = batch.series.select("host", "metric", "unit", "capacity").with_row_index().iter_rows()
    found = []
    for host, its_rows in groupby(rows, key=lambda row: row[1]):
        series, limits = {}, {}
        for row, _, metric, unit, capacity in its_rows:
            (base, scale), own = base_of(unit), slice(*batch.offsets[row : row + 2])
            series[metric] = _Samples(batch.times[own], batch.values[own] * scale)
            if metric in UNITS and base == UNITS[metric]:
                limits[metric] = capacity * scale if capacity else None
        found += [
            ((host, metric), _evidence(series, metric, limit, end, step))
            for metric, limit in limits.items()
        ]
    return found


def _evidence(
    series: Mapping[str, _Samples], metric: str, limit: float | None, end: int, step: int
) -> ContainerEvidence:
    last = series[metric].times[-1]
    use = series[metric].since(last - LOOK_BACK)

    def setting(name: str) -> float | None:
        """One that ended before the container's last sample has been removed."""
        stated = series.get(f"{metric}:{name}")
        return float(stated.values[-1]) if stated and stated.times[-1] >= last - 2 * step else None

    this_week = use.since(end - WEEK).times
    pods = series["pods"].at(this_week).sum() if "pods" in series else len(this_week)
    starvations = _kills(series, use) if metric == "memory" else _throttling(series, use, limit)
    return ContainerEvidence(
        request=setting("request") or limit,  # as Kubernetes fills it in
        limit=limit,
        hpa_target=setting("hpa_target"),
        peak=float(use.values.max()),
        busy=float(use.values.max() if metric == "memory" else np.percentile(use.values, 99)),
        runs=1 + int((np.diff(use.times) > step).sum()),
        pods=float(pods * step / np.clip(end - use.times[0], max(step, 1), WEEK)),
        init_containers=int(series["init_containers"].values[-1])
        if "init_containers" in series
        else 0,
        starvation=max(starvations, key=lambda one: one.limit, default=None),
    )


def _kills(series: Mapping[str, _Samples], use: _Samples) -> Iterator[Starvation]:
    """The reader has raised each step with a kill to the limit of that time."""
    if "oom_kills" in series:
        times, counts = series["oom_kills"].since(use.times[0])
        if counts.any():
            times = times[counts > 0]
            yield Starvation(float(use.at(times).max()), float(counts.sum()), int(times[-1]))


def _throttling(
    series: Mapping[str, _Samples], use: _Samples, limit: float | None
) -> Iterator[Starvation]:
    """Each limit under which the container was often held back."""
    if "throttled" not in series or limit is None:
        return
    times, percents = series["throttled"].since(use.times[0])
    stated = series.get("cpu_cores:limit")
    limits = stated.at(times) if stated else np.full(len(times), limit)
    is_held = percents >= _THROTTLED
    for level in np.unique(limits[is_held]):
        under = limits == level
        # A week of throttling is not to be diluted by the quiet weeks before it.
        lately = under & (times > times[under][-1] - WEEK)
        if (share := is_held[lately].mean()) >= _OFTEN:
            yield Starvation(float(level), float(share), int(times[is_held & under][-1]))
