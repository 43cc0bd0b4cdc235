"""Dates as people type them in an option: `2027-03-01`, `1 June`, `March`."""

import re
from datetime import date, datetime, timedelta

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.time.spellings import parse_times

_WITHOUT_YEAR = re.compile(r"(?i)(\d\d?(st|nd|rd|th)?\.? )?[^\W\d]{3,9}\.?( \d\d?(st|nd|rd|th)?)?")
_STILL_AHEAD = timedelta(days=31)  # "from March" typed on 20 March means this March


def parse_date(
    text: str | date, now: datetime, *, ahead: bool, where: str, date_order: str | None = None
) -> datetime:
    """Any date that a table may hold, in UTC if it tells its offset. `where` starts an error.

    One without a year is the next such if `ahead`, and otherwise the latest up to `now`.
    """
    if isinstance(text, datetime):
        return text
    words, now = " ".join(str(text).split()), now.replace(tzinfo=None)
    if not _WITHOUT_YEAR.fullmatch(words):
        found = _parsed([words], date_order, where)
    elif ahead:
        days = _parsed([f"{words} {now.year + more}" for more in (-1, 0, 1)], date_order, where)
        found = [day for day in days if day > now - _STILL_AHEAD]
    else:
        days = _parsed([f"{words} {now.year - less}" for less in (0, 1)], date_order, where)
        found = [day for day in days if day <= now]
    if not found:
        raise CapcastError(
            f"{where}: {words!r} is not a date; write it as 2027-03-01, 2027-03-01T15:00, "
            "1 June or March"
        )
    return found[0]


def _parsed(spellings: list[str], date_order: str | None, where: str) -> list[datetime]:
    return parse_times(pl.Series(spellings), date_order, where=where).drop_nulls().to_list()
