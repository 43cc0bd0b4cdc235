"""Instants and clock times, in whole microseconds.

An *instant* counts from 1970 in UTC. A *clock time* is what a wall clock in the host's zone shows.
Where the zone is unknown (None) the two are the same number, and it is shown without a zone.
"""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.time.durations import DAY, MICROSECOND

type Times = NDArray[np.int64]

_EPOCH = datetime(1970, 1, 1)


def to_clock(instants: Times, zone: str | None) -> Times:
    if zone in (None, "UTC"):
        return instants
    zoned = _series(instants).dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
    return zoned.dt.replace_time_zone(None).dt.epoch("us").to_numpy().reshape(instants.shape)


def to_instants(clock: Times, zone: str | None) -> Times:
    """The first time that the clock shows each; a skipped time is read as if not yet skipped."""
    if zone in (None, "UTC"):
        return clock

    def instants(times: Times) -> pl.Series:
        zoned = _series(times).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        return zoned.dt.epoch("us")

    found = instants(clock)
    if found.has_nulls():
        found = found.fill_null(instants(clock - DAY) + DAY)
    return found.to_numpy().reshape(clock.shape)


def to_datetime(instant: int | np.integer, zone: str | None) -> datetime:
    moment = _EPOCH + int(instant) * MICROSECOND
    return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)) if zone else moment


def from_datetime(moment: datetime, zone: str | None) -> int:
    """The instant of a user's date, which is read on the clock of `zone` unless it has its own."""
    if zone is None:
        return (moment.replace(tzinfo=None) - _EPOCH) // MICROSECOND
    zoned = moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))
    return (zoned - _EPOCH.replace(tzinfo=UTC)) // MICROSECOND


def shared_zone(zones: pl.Series) -> str | None:
    """The zone that all have, or UTC where they differ."""
    distinct = zones.unique()
    return "UTC" if len(distinct) > 1 else next(iter(distinct), None)


def time_column(instants: Times, zones: pl.Series) -> pl.Series:
    """Instants as a table's `time`, in the shared zone."""
    column, zone = _series(instants).alias("time"), shared_zone(zones)
    return column.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else column


def _series(times: Times) -> pl.Series:
    return pl.Series(times.ravel(), dtype=pl.Int64).cast(pl.Datetime("us"))
