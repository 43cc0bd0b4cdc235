"""Lengths of time, in whole microseconds."""

import re
from datetime import timedelta

from capcast.core.errors import CapcastError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

type Duration = str | timedelta

MICROSECOND = timedelta(microseconds=1)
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
_LONGEST = 1000 * 365 * DAY  # so that a date this far from any history still exists
_PART = r"\s*(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*"


def parse_duration(duration: Duration) -> int:
    """The length of `90d`, `1h30m` or `2 weeks`. A month (`mo`) is 30 days, a year 365."""
    length = 0
    if isinstance(duration, timedelta):
        length = duration // MICROSECOND
    elif re.fullmatch(f"(?:{_PART})+", text := str(duration).lower()):
        parts = re.findall(_PART, text)
        if all(unit in _LENGTHS for _, unit in parts):
            length = round(sum(float(count) * _LENGTHS[unit] for count, unit in parts))
    if length <= 0:
        raise CapcastError(f"{duration!r} is not a duration; write it as 15m, 12h, 90d, 6mo or 1y")
    if length > _LONGEST:
        raise CapcastError(f"{duration!r} is too long; a duration is at most 1000y")
    return length


def refuse_months_as_minutes(duration: Duration, least: int) -> None:
    """Where under `least` makes little sense, `6m` is likely meant as months."""
    match = re.fullmatch(r"\s*(\d{1,2})\s*m\s*", str(duration), re.IGNORECASE)
    if match and int(match[1]) * MINUTE < least:
        raise CapcastError(
            f"{duration!r} can be taken two ways; write {match[1]}mo for months, "
            f"or {match[1]}min for minutes"
        )


def format_duration(length: float) -> str:
    """`90d`, `5m` or `1.5h`: the largest unit that fits."""
    units = (("d", DAY), ("h", HOUR), ("m", MINUTE))
    name, unit = next(((name, unit) for name, unit in units if length >= unit), ("s", SECOND))
    return f"{round(length / unit, 1):g}{name}"
