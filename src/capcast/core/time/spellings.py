"""Times as people and programs write them."""

import re

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.runs import run_starts
from capcast.core.time.durations import DAY, HOUR, MINUTE, SECOND

DATE_ORDERS = ("dmy", "mdy", "ymd")

_YEARS = 1900, 3000
_CLOCK = pl.Datetime("us")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d(\.\d+)?)?(Z?))?")
_RESPELLINGS = {  # a range of times stands for its start
    r"^\[(.*)\]$": "$1",
    r"(?:上午|오전|午前) ?([\d:]+)$": "$1 am",
    r"(?:下午|오후|午後) ?([\d:]+)$": "$1 pm",
    r"^(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?),? +(\d+[-/.]\w+[-/.]\d+)$": "$2 $1",
    r"^(\d\d?)([a-z]{3})(\d{4}|\d\d)\b": "$1-$2-$3",
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +": "",
    r"^(.*\d:\d\d(?: ?[ap]m)?z?|\S{6,10}) +(?:-|–|to) +\d+[-/.]\w+[-/.]\d.*": "$1",
    r"^(.*\d:\d\d(?: ?[ap]m)?)(?: +(?:-|to) +| *– *)\d\d?:\d\d[\d:]*(?: ?[ap]m)?$": "$1",
    r"^(\d+[-/.]\w+[-/.]\d+)[-/:@](\d\d?:\d\d)": "$1 $2",
    r"^(\d{4})[-_](\d\d)[-_](\d\d)[-_ t](\d\d)[-_.](\d\d)[-_.](\d\d)": "$1-$2-$3 $4:$5:$6",
    r"^(\d{4})[-_](\d\d)[-_](\d\d)[-_ t](\d\d)[-_]?(\d\d)$": "$1-$2-$3 $4:$5",
    r"( \d\d:\d\d:\d\d):(\d{3})\b": "$1.$2",
    r"^(\d{4})(\d\d)(\d\d)[t _/-]?(\d\d):?(\d\d):?(\d\d)?": "$1-$2-$3 $4:$5:0$6",
    r"^([a-z]+ +\d+) ([\d:]+(?: [ap]m)?)( [a-z]+)? (\d{4})$": "$1 $4 $2$3",  # as `date` prints
    r"^(\d+) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일]": "$1-$2-$3",
    r"^\d\d?[-/.]\d\d?\.? +\d\d?$": "",  # a day and an hour, with no year
    r"^(\d{4})[-/](\d\d?)$": "$1-$2-01",
    r"^([a-z]+)[ -](\d{4})$": "$1 1 $2",
    r"(\d)(?:st|nd|rd|th)\b": "$1",
}
_TIME = (
    r"^(?<a>\d{1,4}|\p{L}{3,9})(?<mark>[-/., ]+)(?<b>\d\d?|\p{L}{3,9})[-/., ]+(?<c>\d{1,4})\.?"
    r"(?:(?:[t_]|,? +(?:at |[-@] )?)(?<hour>\d\d?)"
    r"(?:[:.](?<minute>\d\d)(?:[:.](?<second>\d{1,3}(?:[.,]\d+)?))?)? *(?<half>[ap]\.?m\.?)?)?"
    r" *(?<zone>z|[a-z]{3,5})? *(?:(?<sign>[-+])(?<east>\d\d?):?(?<east_minutes>\d\d)?)?"
    r"(?: [a-z]{3,5}| ?\(.*\)|\[.*\])?$"
)
_GROUPED_EPOCH = r"^1[.,\s](\d{3})[.,\s](\d{3})[.,\s](\d{3})(?:[.,\s](\d{3}))?$"
_ROUNDED = r"^\s*1[.,]\d{1,5}E\+(09|1[258])\s*$"
_WEEK = r"^(\d{4})[- ]?k?w ?(\d\d?)$"
_MONTH = r"^(\p{L}{3,9})\.?[ -]'?(\d\d)$"
_MONTH_NAMES = (
    "jan ene gen|feb fév|mar mär mrz|apr avr abr|may mai mag|jun juin giu|jul juil lug|"
    "aug aoû ago|sep set|oct okt ott out|nov|dec dez déc dic"
)
_MONTHS = {
    name: month for month, names in enumerate(_MONTH_NAMES.split("|"), 1) for name in names.split()
}
_SPREADSHEET_1970 = 25_569  # days


def parse_times(text: pl.Series, date_order: str | None = None, *, where: str) -> pl.Series:
    """Datetimes, in UTC if the text tells its offset. What is no time is null."""
    clock, offset = parse_clocks(text, date_order, where=where)
    if offset.null_count() == len(offset):
        return clock.alias(text.name)
    instants = clock.dt.epoch("us") - offset.cast(pl.Int64) * MINUTE
    return instants.cast(_CLOCK).dt.replace_time_zone("UTC").alias(text.name)


def parse_clocks(text: pl.Series, date_order: str | None, *, where: str) -> pl.DataFrame:
    """Columns `clock`, the time as written, and `offset`, its minutes east of UTC if it says."""
    if text.dtype.is_numeric():
        return _from_numbers(text)
    if text.dtype in (pl.Date, pl.Datetime) and not getattr(text.dtype, "time_zone", None):
        return _with_offset(within_years(text.cast(_CLOCK)), None)
    text = text.cast(pl.String)
    if (clocks := _from_iso(text)) is not None:
        return clocks
    starts = run_starts(text.to_frame())  # a fleet's rows repeat each time, often one after another
    heads = text.gather(starts).fill_null("")
    distinct = heads.unique(maintain_order=True)
    rows = heads.cast(pl.Enum(distinct)).to_physical().to_numpy()
    clocks = _from_text(distinct, date_order, where)
    return clocks[rows.repeat(np.diff(starts, append=len(text)))]


def within_years(times: pl.Series) -> pl.Series:
    """A year such as 1 or 9999 stands for no date."""
    first, last = (int(np.datetime64(str(year), "us").astype(np.int64)) for year in _YEARS)
    beyond = ~times.dt.epoch("us").is_between(first, last)
    return times.clone().scatter(beyond.arg_true(), None) if beyond.any() else times


def _with_offset(clock: pl.Series, offset: int | None) -> pl.DataFrame:
    return clock.to_frame("clock").with_columns(offset=pl.lit(offset, pl.Int16))


def _from_iso(text: pl.Series) -> pl.DataFrame | None:
    """The quick way, for a column that keeps to one ISO spelling."""
    if not (match := _ISO.fullmatch(text.first(ignore_nulls=True) or "")):  # type: ignore[arg-type]
        return None
    between, seconds, fraction, utc = match.groups()
    spelling = "%Y-%m-%d"
    if between:
        spelling += f"{between}%H:%M{':%S' if seconds else ''}{'%.f' if fraction else ''}{utc}"
    clock = text.str.to_datetime(spelling, time_unit="us", strict=False).dt.replace_time_zone(None)
    if within_years(clock).null_count() > text.null_count():
        return None
    return _with_offset(clock, 0 if utc else None)


def _from_numbers(numbers: pl.Series) -> pl.DataFrame:
    """Epochs from seconds to nanoseconds, 20260131 and the like, and a spreadsheet's days."""
    number = pl.first().cast(pl.Float64)
    table = numbers.to_frame()
    usual = table.gather_every(len(numbers) // 1000 + 1).select(number.median()).item() or 0
    for digits in (8, 10, 12, 14, 17):
        if 1970 <= usual / 10 ** (digits - 4) < 2200:
            text = numbers.cast(pl.Int64, strict=False).cast(pl.String).str.pad_end(17, "0")
            dates = text.str.to_datetime("%Y%m%d%H%M%S%3f", time_unit="us", strict=False)
            if digits != 10 or dates.count() > 0.9 * text.count():  # else epochs from 2032 on
                return _with_offset(dates, None)
    if table.select(number.is_between(30_000, 80_000).mean() > 0.9).item():
        micros = ((number - _SPREADSHEET_1970) * (DAY // SECOND)).round() * SECOND
        plausible, offset = number.is_between(1, 80_000), None
    else:
        scale = pl.when(number < 1e11).then(1e6).when(number < 1e14).then(1e3)
        micros = number * scale.when(number < 1e17).then(1.0).otherwise(1e-3)
        plausible, offset = number.is_between(1e8, 1e19), 0
    clock = pl.when(plausible).then(micros.round()).cast(pl.Int64, strict=False).cast(_CLOCK)
    return _with_offset(table.select(clock).to_series(), offset)


def _from_text(text: pl.Series, date_order: str | None, where: str) -> pl.DataFrame:
    ungrouped = text.str.strip_chars().str.replace(_GROUPED_EPOCH, "1$1$2$3$4")
    numbers = ungrouped.str.replace(",", ".").cast(pl.Float64, strict=False)
    if numbers.null_count() < len(numbers) / 2:
        if len(rounded := text.filter(text.str.contains(_ROUNDED))) > len(text) / 2:
            raise CapcastError(
                f"{where}: times such as {rounded[0]} have lost their last digits, as happens in "
                "a spreadsheet; pass the original file"
            )
        return _from_numbers(numbers)
    tidy = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    for spelling, usual in _RESPELLINGS.items():
        tidy = tidy.str.replace(spelling, usual)
    parts = _periods_as_days(tidy).str.extract_groups(_TIME).struct.unnest().with_columns(text=text)
    day = _day(date_order, parts, where)
    zero = pl.when(pl.col("zone").is_in(["z", "utc", "gmt"])).then(0)
    east = _whole("east") * 60 + _whole("east_minutes").fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-east).otherwise(east).fill_null(zero)
    clock = pl.when(offset.fill_null(0).abs() <= 14 * 60).then(day + _time_of_day())
    return parts.select(clock=clock.cast(_CLOCK), offset=offset.cast(pl.Int16))


def _periods_as_days(text: pl.Series) -> pl.Series:
    """The first days of weeks such as `2026-w11`, and of months such as `mar-26`."""
    monday = text.str.replace(_WEEK, "$1 $2 1").str.to_date("%G %V %u", strict=False)
    text = monday.cast(pl.String).fill_null(text)
    months, years = text.str.extract_groups(_MONTH).struct.unnest().drop_nulls()
    if months.n_unique() <= years.n_unique():  # then they may be days without a year
        return text
    return text.str.replace(_MONTH, "$1 1 $2")


def _whole(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)


def _month_named(part: str) -> pl.Expr:
    long, short = (pl.col(part).str.head(n).replace_strict(_MONTHS, default=None) for n in (4, 3))
    return long.fill_null(short)


def _day(date_order: str | None, parts: pl.DataFrame, where: str) -> pl.Expr:
    """The start of each day, in microseconds."""
    a, b, c = map(_whole, "abc")
    year_first = pl.col("a").str.contains(r"^\d{4}$")
    unsure = parts.filter(~year_first, a.is_not_null(), b.is_not_null())
    order = _order_of(unsure, date_order, where) if unsure.height else None
    year_first |= pl.lit(order == "ymd")
    month_first = ~year_first & (a.is_null() | (b.is_not_null() & (order == "mdy")))
    digits = pl.when(year_first).then("a").otherwise("c")
    year = digits.cast(pl.Int64, strict=False)
    year += pl.when(digits.str.len_chars() > 2).then(0).when(year < 69).then(2000).otherwise(1900)
    months = a.fill_null(_month_named("a")), b.fill_null(_month_named("b"))
    month = pl.when(month_first).then(months[0]).otherwise(months[1])
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    return pl.when(year.is_between(*_YEARS)).then(date.dt.epoch("us"))


def _order_of(dates: pl.DataFrame, given: str | None, where: str) -> str:
    """Which of an all-figure date's parts is the day. A likely order must fit the rows' spacing."""
    a, b, c = map(_whole, "abc")
    examples = {
        order: found["text"][0].strip()
        for order, shows in (("dmy", (a > 12) & (b <= 12)), ("mdy", (b > 12) & (a <= 12)))
        if (found := dates.filter(shows)).height
    }
    if given in ("dmy", "mdy") and examples and given not in examples:
        ((order, example),) = examples.items()
        raise CapcastError(f"{where}: {example} is not in the order {given}; try {order}")
    if given:
        return given
    first = dates["text"][0].strip()
    is_dotted = dates.select(((a == b) | pl.col("mark").str.starts_with(".")).all()).item()
    # No one writes the month first with dots.
    likely = next(iter(examples), "dmy" if is_dotted else None)
    steady = [order for order in DATE_ORDERS if _has_daily_steps(dates, order)]
    if likely and len(examples) < 2 and len(steady) == 1 and _is_within_days(dates):
        return steady[0]
    if (
        steady == ["ymd"]
        or dates.select(
            (c.max() <= 31) & (c.n_unique() > a.n_unique() + 1) & (b.max() <= 12)
        ).item()
    ):
        problem = (
            f"dates such as {first} may start with the year; pass --date-order ymd, dmy or mdy"
        )
    elif likely and len(examples) < 2:
        return likely
    elif examples:
        both = "{dmy} is day-first and {mdy} is month-first".format(**examples)
        problem = f"{both}; mend one, or pass --date-order dmy or mdy to skip the other"
    else:
        problem = (
            f"dates such as {first} can be day-first or month-first; pass --date-order dmy or mdy"
        )
    raise CapcastError(f"{where}: {problem}")


def _has_daily_steps(dates: pl.DataFrame, order: str) -> bool:
    """Whether all are dates in this order, and most come a day after another."""
    part = dict(zip(order, map(_whole, "abc"), strict=True))
    spelt = pl.format("{}-{}-{}", part["y"] % 100 + 2000, part["m"], part["d"])
    days = dates.unique([*"abc"]).select(spelt.str.to_date("%Y-%m-%d", strict=False)).to_series()
    gaps = days.cast(pl.Int32).sort().diff().drop_nulls()
    return not days.has_nulls() and 2 * (gaps == 1).sum() > len(gaps)


def _is_within_days(dates: pl.DataFrame) -> bool:
    """Whether there are several times a day, so that days are due to follow one another."""
    return dates.height >= 2 * dates.n_unique([*"abc"])


def _time_of_day() -> pl.Expr:
    hour, minute = _whole("hour").fill_null(0), _whole("minute").fill_null(0)
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    half = pl.col("half").str.head(1).replace_strict({"a": 0, "p": 12}, default=None)
    hour = pl.when(half.is_not_null() & (hour <= 12)).then(hour % 12 + half).otherwise(hour)
    time = hour * HOUR + minute * MINUTE + (second * SECOND).round().cast(pl.Int64)
    return pl.when((time <= DAY) & (minute < 60) & (second < 61)).then(time)
