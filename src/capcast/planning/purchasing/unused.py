"""Machines that do no work, which are better retired than resized."""

from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from capcast.core.history import History
from capcast.core.resources import ONE_CPU
from capcast.core.time.clock import to_datetime
from capcast.core.time.durations import DAY, HOUR
from capcast.core.unit_columns import bases
from capcast.core.units import CORES, PERCENT
from capcast.runtime.fleet import Fleet

IDLE, POWERED_OFF = "idle", "powered_off"

_BUSY_FROM = {PERCENT: 5.0, CORES: 0.05, "Hz": 1e8}
_WATCHED = 31 * DAY  # so that a monthly job is seen
_LEAST_WATCHED = 14 * DAY
_MAY_BE_BUSY = HOUR  # in all that time, as for a reboot or an update
_OFF_AFTER = 3 * DAY  # longer than a weekend


@dataclass(frozen=True)
class UnusedMachine:
    host: str
    state: str  # IDLE or POWERED_OFF
    since: date | None  # at least; None where only an inventory says so


def unused_machines(fleet: Fleet) -> tuple[UnusedMachine, ...]:
    """Off is no CPU and no memory at all, or what a `power_state` label says."""
    found = {machine.host: machine for machine in _measured(fleet)}
    if "power_state" in fleet.labels:
        off = fleet.series.filter(pl.col("power_state").str.contains("(?i)off|suspend|stop"))
        for host in off["host"].unique():
            known = found.get(host)
            found[host] = UnusedMachine(host, POWERED_OFF, known.since if known else None)
    return tuple(found[host] for host in sorted(found))


def _measured(fleet: Fleet) -> list[UnusedMachine]:
    base, scale = bases(pl.col("unit"), fleet.series["unit"])
    is_cpu = (pl.col("resource") == "cpu") & ~ONE_CPU
    is_machine = pl.col("container").is_null() if "container" in fleet.labels else pl.lit(True)
    threshold = base.replace_strict(_BUSY_FROM, default=None, return_dtype=pl.Float64) / scale
    series = fleet.series.with_columns(
        busy_from=pl.when(is_cpu, "planned").then(threshold), low=fleet.lows, last=fleet.lasts
    )
    is_running = pl.col("last") > fleet.end - 2 * DAY
    may_rest = ((pl.col("low") < pl.col("busy_from")) & is_running).any().over("host")
    tells = pl.col("busy_from").is_not_null() | (pl.col("resource") == "memory") & pl.col("planned")
    chosen = series.select(is_machine & may_rest & tells).to_series()
    if not chosen.any():
        return []
    rows = series.filter(chosen).select("host", "zone", "busy_from")
    activity = pl.concat(fleet.take(chosen.to_numpy()).map(partial(_activity, fleet.end), rows))
    hosts = activity.group_by("host").agg(
        pl.first("zone"), pl.max("zero_since", "watched_since"), pl.col("busy").max()
    )
    machines = []
    for host, zone, zero_since, watched_since, busy in hosts.iter_rows():
        if fleet.end - zero_since >= _OFF_AFTER:
            machines.append(UnusedMachine(host, POWERED_OFF, to_datetime(zero_since, zone).date()))
        elif busy <= _MAY_BE_BUSY and fleet.end - watched_since >= _LEAST_WATCHED:
            machines.append(UnusedMachine(host, IDLE, to_datetime(watched_since, zone).date()))
    return machines


def _activity(end: int, batch: History, rows: pl.DataFrame) -> pl.DataFrame:
    """Since when each series has been zero, and for how long it was busy of late."""
    starts, times = batch.offsets[:-1], batch.times
    last_used = np.maximum.reduceat(
        np.where(batch.values > 0, times, np.iinfo(np.int64).min), starts
    )
    is_busy = batch.values >= rows["busy_from"].fill_null(np.inf).to_numpy().repeat(batch.counts)
    busy = np.add.reduceat(is_busy & (times >= end - _WATCHED), starts, dtype=np.int64)
    return rows.with_columns(
        zero_since=np.maximum(last_used + batch.steps, batch.firsts),
        watched_since=np.maximum(batch.firsts, end - _WATCHED),
        busy=busy * batch.steps,
    )
