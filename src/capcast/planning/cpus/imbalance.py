"""Single CPUs: how unevenly they are loaded, and which are heading for saturation."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime

import numpy as np
import polars as pl

from capcast.core.history import History
from capcast.core.time.clock import to_datetime
from capcast.core.time.durations import WEEK
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.forecast import Model, fit
from capcast.forecasting.horizon import Horizon
from capcast.planning.cpus.partitions import PERCENTILE, Split

_PER_CPU = r"(?i)^cpu:(?:cpu)?(\d{1,5})$"
_ALL = "all CPUs"


@dataclass(frozen=True, kw_only=True)
class Cpu:
    cpu: int
    status: str  # at_risk, ok or unknown
    mean: float  # percent busy in its last week
    demand: float | None  # what its 99th percentile stays under, with probability 1 - risk
    chance: float | None  # that its 99th percentile passes the limit
    early: datetime | None  # by when that chance reaches the risk
    likely: datetime | None  # and a half
    reason: str | None  # why it is unknown


@dataclass(frozen=True, kw_only=True)
class Processors:
    host: str
    cpus: tuple[Cpu, ...]
    needed: int | None  # how many CPUs would stay under the limit, were the load shared evenly

    @property
    def imbalance(self) -> float:
        """The busiest CPU's mean use over that of all; 1 is even."""
        means = [cpu.mean for cpu in self.cpus]
        return max(means) * len(means) / sum(means) if sum(means) > 0 else 1.0

    @property
    def at_risk(self) -> tuple[Cpu, ...]:
        return tuple(cpu for cpu in self.cpus if cpu.status == "at_risk")


@dataclass(frozen=True, repr=False, kw_only=True)
class CpuPlan:
    start: datetime
    horizon: Horizon
    risk: float
    limit: float  # percent busy at which a CPU is saturated
    hosts: tuple[Processors, ...]
    splits: tuple[Split, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        cpus, at_risk = (sum(len(getattr(h, of)) for h in self.hosts) for of in ("cpus", "at_risk"))
        return f"<CpuPlan of {cpus:,} CPUs, {at_risk:,} at risk; {len(self.splits):,} hosts split>"

    def to_frame(self) -> pl.DataFrame:
        """A row a partition, if hosts were split; otherwise a row a CPU."""
        if self.splits:
            rows = [
                {"host": split.host, **asdict(part), "cpus": len(part.cpus), "cpuset": part.cpuset}
                for split in self.splits
                for part in split.partitions
            ]
        else:
            rows = [{"host": host.host, **asdict(cpu)} for host in self.hosts for cpu in host.cpus]
        return pl.DataFrame(rows, infer_schema_length=None)


def per_cpu(history: History) -> History:
    """The series `cpu:0`, `cpu:1` and so on."""
    return history.take(history.series["metric"].str.contains(_PER_CPU).to_numpy())


def processors(
    cpus: History, horizon: Horizon, model: Model, *, risk: float, limit: float
) -> tuple[Processors, ...]:
    if not len(cpus):
        return ()
    totals = _totals(cpus.take(skip_reasons(cpus, horizon).is_null().to_numpy()))
    needed = {}
    if len(totals):
        sizes = fit(totals, horizon, model).demand(PERCENTILE).size(risk)
        counts = pl.Series(np.ceil(sizes / limit).clip(1)).cast(pl.Int64, strict=False)
        needed = dict(zip(totals.series["host"], counts, strict=True))
    hosts: dict[str, list[Cpu]] = {host: [] for host in cpus.series["host"].sort()}
    for host, cpu in zip(
        cpus.series["host"], _outlook(cpus, horizon, model, risk, limit), strict=True
    ):
        hosts[host].append(cpu)
    return tuple(
        Processors(host=host, cpus=tuple(sorted(own, key=lambda c: c.cpu)), needed=needed.get(host))
        for host, own in hosts.items()
    )


def _outlook(
    cpus: History, horizon: Horizon, model: Model, risk: float, limit: float
) -> Iterator[Cpu]:
    forecast, limits = fit(cpus, horizon, model), np.full(len(cpus), limit)
    demand, reasons = forecast.demand(PERCENTILE), skip_reasons(cpus, horizon)
    sizes, chances = demand.size(risk).tolist(), demand.breach_probability(limits).tolist()
    waits = np.c_[demand.steps_until(limits, risk), demand.steps_until(limits, 0.5)] * horizon.step
    recent = cpus.times > (cpus.lasts - WEEK).repeat(cpus.counts)
    means = np.bincount(cpus.owners, cpus.values * recent) / np.bincount(cpus.owners, recent)
    for row, (metric, zone) in enumerate(cpus.series.select("metric", "zone").iter_rows()):
        reason = reasons[row] or forecast.failures[row]
        early, likely = (
            None if reason or np.isnan(wait) else to_datetime(horizon.start + int(wait), zone)
            for wait in waits[row]
        )
        yield Cpu(
            cpu=int(re.sub(_PER_CPU, r"\1", metric)),
            status="unknown" if reason else "at_risk" if early else "ok",
            mean=float(means[row]),
            demand=None if reason else sizes[row],
            chance=None if reason else chances[row],
            early=early,
            likely=likely,
            reason=reason,
        )


def _totals(cpus: History) -> History:
    """Each host's CPUs summed, with the others' mean for any that missed a sample."""
    facts = cpus.series.select("host", "zone", count=pl.len().over("host"))
    samples = facts[cpus.owners].with_columns(
        time=pl.Series(cpus.times).cast(pl.Datetime("us")), value=pl.Series(cpus.values)
    )
    summed = samples.group_by("host", "zone", "time").agg(
        value=(pl.mean("value") * pl.first("count")).round(6)
    )
    return History.from_samples(summed.with_columns(metric=pl.lit(_ALL)))
