"""Durations and clocks, all in whole microseconds.

An *instant* counts from 1970 in UTC. A *clock time* is what a wall clock in the host's zone shows.
Where the zone is unknown (None) the two are the same number, and it is shown without a zone.
"""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.errors import CapcastError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

Duration = str | timedelta
Times = NDArray[np.int64]

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_LENGTHS = {
    spelling: length
    for spellings, length in {
        "s sec second": SECOND,
        "m min minute": MINUTE,
        "h hr hour": HOUR,
        "d day": DAY,
        "w wk week": WEEK,
        "mo month": 30 * DAY,
        "y yr year": 365 * DAY,
    }.items()
    for word in spellings.split()
    for spelling in (word, word + "s")
    if spelling != "ms"
}
_PART = r"\s*(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*"


def parse_duration(duration: Duration) -> int:
    """The length of `90d`, `1h30m` or `2 weeks`. A month (`mo`) is 30 days, a year 365."""
    length = 0
    if isinstance(duration, timedelta):
        length = duration // _MICROSECOND
    elif re.fullmatch(f"(?:{_PART})+", text := str(duration).lower()):
        parts = re.findall(_PART, text)
        if all(unit in _LENGTHS for _, unit in parts):
            length = round(sum(float(count) * _LENGTHS[unit] for count, unit in parts))
    if length <= 0:
        raise CapcastError(f"{duration!r} is not a duration; write it as 15m, 12h, 90d, 6mo or 1y")
    return length


def format_duration(length: float) -> str:
    """`90d`, `5m` or `1.5h`: the largest unit that fits."""
    units = (("d", DAY), ("h", HOUR), ("m", MINUTE))
    name, unit = next(((name, unit) for name, unit in units if length >= unit), ("s", SECOND))
    return f"{round(length / unit, 1):g}{name}"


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


def to_datetime(instant: int, zone: str | None) -> datetime:
    moment = _EPOCH + int(instant) * _MICROSECOND
    return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)) if zone else moment


def from_datetime(moment: datetime, zone: str | None) -> int:
    """The instant of a user's date, which is read on the clock of `zone` unless it has its own."""
    if zone is None:
        return (moment.replace(tzinfo=None) - _EPOCH) // _MICROSECOND
    zoned = moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))
    return (zoned - _EPOCH.replace(tzinfo=UTC)) // _MICROSECOND


def time_column(instants: Times, zones: pl.Series) -> pl.Series:
    """Instants as a table's `time`: in the zone that all share, or in UTC where they differ."""
    column, distinct = _series(instants).alias("time"), zones.unique().to_list()
    if distinct in ([], [None]):
        return column
    zone = distinct[0] if len(distinct) == 1 else "UTC"
    return column.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


def _series(times: Times) -> pl.Series:
    return pl.Series(times.ravel(), dtype=pl.Int64).cast(pl.Datetime("us"))
