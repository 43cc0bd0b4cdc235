"""When a change happens: `from March by June`, `on 26 Nov`, `from 1 Dec to 24 Dec`."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError
from capcast.core.time.dates import parse_date
from capcast.core.time.durations import MICROSECOND, parse_duration

KEYWORDS = "from|on|in|by|to|until|for"

_MONTH = re.compile(r"\d{4}-\d\d|[^\W\d]+\.?,?( \d{4})?")
_DAY = timedelta(days=1)

type Moments = NDArray[np.datetime64]


@dataclass(frozen=True)
class Dates:
    """A change builds up evenly from `start` to `complete`, and is undone at `end`."""

    start: datetime
    complete: datetime
    end: datetime | None = None

    def share(self, times: Moments) -> Floats:
        """How much of the change has been made at each time, from 0 to 1."""
        since = (times - np.datetime64(self.start)) / np.timedelta64(1, "us")
        done = ((since + 1) / ((self.complete - self.start) / MICROSECOND + 1)).clip(0, 1)
        return done if self.end is None else np.where(times < np.datetime64(self.end), done, 0)


@dataclass(frozen=True)
class Period:
    """Dates as they were typed. One without a year gets it from the day that a plan starts."""

    start: str | None = None
    by: str | None = None
    to: str | None = None  # the last day or month, which is included
    length: int | None = None

    @classmethod
    def parse(cls, text: str, *, passing: bool) -> Self:
        """If the change is `passing`, `on DAY` and `in MONTH` end with that day or month."""
        parts = re.split(rf"(?i)(?:^|\s)({KEYWORDS})(?:\s+|$)", text)[1:]
        words: dict[str, str] = {}
        for keyword, date in zip(map(str.lower, parts[::2]), parts[1::2], strict=True):
            during = ["from", "to"] if passing else ["from"]
            for role in {"on": during, "in": during, "until": ["to"]}.get(keyword, [keyword]):
                if role in words:
                    raise CapcastError(f"{text!r} has two starts or two ends; keep one of each")
                words[role] = date
        if words.keys() >= {"to", "for"}:
            raise CapcastError(f"{text!r} has two ends; keep one")
        length = parse_duration(words.pop("for")) if "for" in words else None
        for date in words.values():
            _date(date, datetime(2000, 1, 1))
        return cls(words.get("from"), words.get("by"), words.get("to"), length)

    @property
    def ends(self) -> bool:
        return bool(self.to or self.length)

    def on(self, now: datetime) -> Dates:
        """The dates for a plan that starts `now`. An event that is just over is next year's."""
        dates = self._after(now)
        return self._after(now + 31 * _DAY) if dates.end and dates.end <= now else dates

    def describe(self, now: datetime) -> str:
        dates = self.on(now)
        words = [f"from {_spelt(dates.start)}"] if self.start else []
        if self.by:
            words.append(f"by {_spelt(dates.complete)}")
        if dates.end:
            whole_days = dates.end.time() == time() and not (self.start and dates.start.hour)
            last = dates.end - _DAY if whole_days else dates.end
            if last == dates.start and not self.by:
                return f"on {_spelt(last)}"
            words.append(f"to {_spelt(last)}")
        return " ".join(words)

    def _after(self, now: datetime) -> Dates:
        start = _date(self.start, now) if self.start else now
        complete = _date(self.by, start) if self.by else start
        end = start + self.length * MICROSECOND if self.length else None
        if self.to:
            end = _end_of(self.to, _date(self.to, start), whole_day=self.to == self.start)
        if self.start and complete < start:
            raise CapcastError(f"'by {self.by}' is before its start, {self.start}")
        if (self.start or self.by) and end and end <= complete:
            raise CapcastError(f"a change from {_spelt(complete)} ends before its start")
        return Dates(start, max(complete, start), end)


@lru_cache
def _date(text: str, now: datetime) -> datetime:
    try:
        return parse_date(text, now, ahead=True, where="--scenario").replace(tzinfo=None)
    except CapcastError:  # its advice may be --date-order, which is for the source's dates
        raise CapcastError(
            f"--scenario: {text!r} is not a date, or can be read two ways; write it as 2027-03-01,"
            " 1 June or March"
        ) from None


def _end_of(text: str, first: datetime, *, whole_day: bool) -> datetime:
    if _MONTH.fullmatch(text):
        return (first + 31 * _DAY).replace(day=1)
    return first if ":" in text and not whole_day else datetime.combine(first + _DAY, time())


def _spelt(moment: datetime) -> str:
    day = f"{moment.day} {moment:%b %Y}"
    return day if moment.time() == time() else f"{day} {moment:%H:%M}"
