"""From clock times and offsets to instants and named zones."""

from collections.abc import Iterator, Sequence
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from capcast.core.errors import unknown_name
from capcast.core.history import KEY
from capcast.core.time.clock import to_datetime, to_instants
from capcast.core.time.durations import MINUTE, WEEK

# Tried first, so that offsets get a name that people know.
_WELL_KNOWN = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "Australia/Sydney", "Pacific/Auckland"),
    *("Asia/Kolkata", "Asia/Kathmandu", "Asia/Tehran", "Australia/Darwin", "Australia/Adelaide"),
)


def zone_named(name: str) -> str:
    """The IANA name that a user means, in any letter case."""
    if _is_known(name):
        return name
    zones = {zone.lower(): zone for zone in sorted(available_timezones())}
    if _is_known(zone := zones.get(name.lower(), "")):
        return zone
    places = [zone for zone in zones.values() if "/" in zone]  # EST is near CEST, but hours off
    raise unknown_name("time zone", name, [*_WELL_KNOWN, "UTC", *filter(_is_known, places)])


def zone_for_offset(minutes_east: int) -> str:
    """A zone that keeps this offset all year, or else UTC."""
    if minutes_east and minutes_east % 60 == 0 and -12 * 60 <= minutes_east <= 14 * 60:
        return f"Etc/GMT{-minutes_east // 60:+}"  # these names have the sign reversed
    winter_and_summer = (1_736_000_000_000_000, 1_752_000_000_000_000)
    seen = [(instant, minutes_east) for instant in winter_and_summer]
    return (minutes_east and (_zone_showing(seen) or _zone_showing(seen[:1]))) or "UTC"


def zones_of(samples: pl.DataFrame) -> dict[str, str]:
    """For each `host`, a zone whose clock showed each `offset` at each `instant`."""
    instant = pl.col("instant")
    weeks = samples.group_by("host", "offset", instant.floordiv(WEEK).alias("week"))
    seen = weeks.agg(first=instant.min(), last=instant.max()).drop_nulls()
    if zone := _zone_of(seen):
        return dict.fromkeys(seen["host"].unique(), zone)
    zones: dict[str, str] = {}
    offsets = pl.col("offset").unique().sort().cast(pl.String).str.join().over("host")
    for _, alike in seen.group_by(offsets.alias("offsets")):
        zone = _zone_of(alike) or zone_for_offset(alike.sort("last", "offset")["offset"][-1])
        zones |= dict.fromkeys(alike["host"].unique(), zone)
    return zones


def localise(samples: pl.DataFrame, zone: str, *, by: Sequence[str] = KEY) -> pl.DataFrame:
    """Read the column `time` on the clock of `zone`. Rows must be in their source's order.

    Where the clock was put back, a series is in the second of the two hours once it has repeated
    a time or gone backwards.
    """
    clock = samples["time"].cast(pl.Datetime("us"))
    micros = clock.dt.epoch("us")
    first = pl.Series(to_instants(micros.fill_null(0).to_numpy(), zone))
    second = clock.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
    second = second.dt.epoch("us")
    instants = first.set(clock.is_null(), None)
    if len(rows := (second != first).arg_true()):
        repeated = samples.select(*by, time=micros)[rows]
        falling = (micros.diff().sign().sum() or 0) < 0
        later = repeated.select(_is_second_pass(by, falling=falling)).to_series()
        instants = instants.scatter(rows.filter(later), second.gather(rows.filter(later)))
    time = instants.cast(pl.Datetime("us")).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return samples.with_columns(time=time)


def _is_second_pass(by: Sequence[str], *, falling: bool) -> pl.Expr:
    time = pl.col("time").reverse() if falling else pl.col("time")
    gone_back = (time <= time.cum_max().shift()).fill_null(False)
    second = pl.when(time.is_duplicated()).then(~time.is_first_distinct()).otherwise(gone_back)
    return (second.reverse() if falling else second).over(*by, pl.col("time") // (4 * WEEK))


def _zone_of(seen: pl.DataFrame) -> str | None:
    if seen["offset"].n_unique() == 1:
        return zone_for_offset(seen["offset"][0])
    weeks = seen.group_by("offset", "week").agg(pl.min("first"), pl.max("last"))
    ends = [*weeks.select("first", "offset").rows(), *weeks.select("last", "offset").rows()]
    return _zone_showing(ends)


def _zone_showing(seen: Sequence[tuple[int, int]]) -> str | None:
    def shows(zone: str, instant: int, offset: int) -> bool:
        ahead = to_datetime(instant, zone).utcoffset()
        return ahead is not None and ahead.total_seconds() * 1e6 == offset * MINUTE

    fitting = (zone for zone in _zones() if all(shows(zone, *sample) for sample in seen))
    return next(filter(_is_known, fitting), None)


def _zones() -> Iterator[str]:
    yield from _WELL_KNOWN
    yield from sorted(available_timezones())


def _is_known(zone: str) -> bool:
    """Whether both Python and Polars can use this name."""
    try:
        ZoneInfo(zone)
        pl.Series([0], dtype=pl.Datetime("us")).dt.replace_time_zone(zone)
    except ValueError, KeyError, OSError, pl.exceptions.PolarsError:
        return False
    return True
