"""The first line of a sar report, which alone holds its host and date."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath

from capcast.core.errors import CapcastError

_DATE = r"(?P<date>\d{1,4}(?P<mark>[-/.]|[^\x00-\x7f]) ?\d\d?\D ?\d{1,4})"
BANNER = re.compile(
    rf"^[ \t]*(?:Linux \S+ \((?P<host>[^()\s]+)\)|(?:AIX|SunOS|HP-UX) (?P<unix>\S+) .*\s)"
    rf"\s*[^\d\s]*{_DATE}(?!\d)",
    re.MULTILINE,
)
_CPUS = re.compile(r"\((\d{1,5}) CPU\)")
_DAY_IN_NAME = re.compile(r"sar?(?:\d{6})?(\d\d)(?:\.\w+)*")


@dataclass(frozen=True)
class Banner:
    file: str
    host: str
    text: str
    readings: dict[str, date]  # by date order; two where day and month could be either way round

    @classmethod
    def of(cls, line: str, file: str) -> Banner | None:
        if not (found := BANNER.match(line[:512])):
            return None
        readings = _readings(found["date"], found["mark"])
        host = found["host"] or found["unix"]
        return cls(file, host, found["date"], readings) if readings else None


def cpus_in(line: str) -> float:
    """The count that a banner or a restart states, or NaN."""
    return float(found[1]) if (found := _CPUS.search(line)) else float("nan")


def dates_of(banners: Sequence[Banner], date_order: str | None) -> list[date]:
    """Each report's date. A host's other reports and names such as sar09 settle what they can."""
    orders: dict[str, set[str]] = {banner.host: set() for banner in banners}
    for banner in banners:
        if len(possible := _orders(banner)) == 1:
            orders[banner.host] |= possible - {"ymd"}
    return [
        _date(banner, {date_order} if date_order else orders[banner.host]) for banner in banners
    ]


def _date(banner: Banner, orders: set[str]) -> date:
    for choices in (set(banner.readings), orders, _orders(banner)):
        if len(dates := {day for order, day in banner.readings.items() if order in choices}) == 1:
            return dates.pop()
    raise CapcastError(
        f"{banner.file}: the date {banner.text} can be day-first or month-first; "
        "pass --date-order dmy or mdy"
    )


def _orders(banner: Banner) -> set[str]:
    named = _DAY_IN_NAME.fullmatch(PurePath(banner.file).name)
    agreeing = {
        order for order, day in banner.readings.items() if named and day.day == int(named[1])
    }
    return agreeing or set(banner.readings)


def _readings(text: str, mark: str) -> dict[str, date]:
    first, second, third = map(int, re.findall(r"\d+", text))
    year = third if third > 99 else third + (2000 if third < 70 else 1900)
    parts = {"ymd": (first, second, third)} if first > 99 else {"dmy": (year, second, first)}
    if first <= 99 and mark != ".":
        parts["mdy"] = (year, first, second)
    readings = {}
    for order, numbers in parts.items():
        with suppress(ValueError):
            readings[order] = date(*numbers)
    return readings
