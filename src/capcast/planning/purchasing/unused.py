"""Machines that do no work, which are better retired than resized."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from capcast.core.history import History
from capcast.core.resources import ONE_CPU
from capcast.core.time.clock import to_datetime
from capcast.core.time.durations import DAY, HOUR
from capcast.core.unit_columns import bases
from capcast.core.units import CORES, PERCENT

IDLE, POWERED_OFF = "idle", "powered_off"

_BUSY_FROM = {PERCENT: 5.0, CORES: 0.05, "Hz": 1e8}
_WATCHED = 31 * DAY  # so that a monthly job is seen
_LEAST_WATCHED = 14 * DAY
_MAY_BE_BUSY = HOUR  # in all that time, as for a reboot or an update
_RUNNING = 2 * DAY  # a series with no sample for longer has stopped reporting
_OFF_AFTER = 3 * DAY  # longer than a weekend


@dataclass(frozen=True)
class UnusedMachine:
    host: str
    state: str  # IDLE or POWERED_OFF
    since: date | None  # at least; None where only an inventory says so


def activity(batch: History, end: int) -> pl.DataFrame:
    """A row for each running series of a machine's CPU or memory.

    `zero_since` is set if it has read 0 for days, and `quiet_since` if it is a CPU that rests.
    """
    base, scale = bases(pl.col("unit"), batch.series["unit"])
    is_cpu = (pl.col("resource") == "cpu") & ~ONE_CPU
    threshold = base.replace_strict(_BUSY_FROM, default=None, return_dtype=pl.Float64) / scale
    rows = (
        batch.series.with_columns(busy_from=pl.when(is_cpu).then(threshold), low=batch.lows)
        .with_row_index("\0row")
        .filter(
            pl.col("busy_from").is_not_null() | (pl.col("resource") == "memory"),
            pl.col("container").is_null() if "container" in batch.labels else True,
            pl.Series(batch.lasts > end - _RUNNING),
        )
    )
    # Only the samples of those that ever rest are looked at.
    may_rest = rows.filter((pl.col("low") <= 0) | (pl.col("low") < pl.col("busy_from")))
    rests = _rests(batch.take(may_rest["\0row"].to_numpy()), may_rest["busy_from"], end)
    facts = rows.select("\0row", "host", "zone", is_cpu=pl.col("busy_from").is_not_null())
    return facts.join(rests.with_columns(may_rest["\0row"]), "\0row", "left").drop("\0row")


def unused_machines(activities: pl.DataFrame, series: pl.DataFrame) -> tuple[UnusedMachine, ...]:
    """Off is no CPU and no memory at all, or what a `power_state` label of `series` says."""

    def of_all(since: pl.Expr) -> pl.Expr:
        return pl.when(since.null_count() == 0, pl.col("is_cpu").any()).then(since.max())

    hosts = activities.group_by("host").agg(
        pl.first("zone"),
        off=of_all(pl.col("zero_since")),
        idle=of_all(pl.col("quiet_since").filter("is_cpu")),
    )
    found = {}
    for host, zone, off, idle in hosts.iter_rows():
        if (since := off or idle) is not None:
            state = POWERED_OFF if off else IDLE
            found[host] = UnusedMachine(host, state, to_datetime(since, zone).date())
    if "power_state" in series:
        listed = series.filter(pl.col("power_state").str.contains("(?i)off|suspend|stop"))
        for host in listed["host"].unique():
            known = found.get(host)
            found[host] = UnusedMachine(host, POWERED_OFF, known.since if known else None)
    return tuple(found[host] for host in sorted(found))


def _rests(batch: History, busy_from: pl.Series, end: int) -> pl.DataFrame:
    starts, times = batch.offsets[:-1], batch.times
    never = np.iinfo(np.int64).min
    last_used = np.maximum.reduceat(np.where(batch.values > 0, times, never), starts)
    is_busy = batch.values >= busy_from.fill_null(np.inf).to_numpy().repeat(batch.counts)
    busy = np.add.reduceat(is_busy & (times >= end - _WATCHED), starts, dtype=np.int64)
    zero = np.maximum(last_used + batch.steps, batch.firsts)
    watched = np.maximum(batch.firsts, end - _WATCHED)
    is_quiet = (busy * batch.steps <= _MAY_BE_BUSY) & (end - watched >= _LEAST_WATCHED)
    return pl.select(
        zero_since=pl.when(pl.Series(end - zero >= _OFF_AFTER)).then(pl.Series(zero)),
        quiet_since=pl.when(pl.Series(is_quiet)).then(pl.Series(watched)),
    )
