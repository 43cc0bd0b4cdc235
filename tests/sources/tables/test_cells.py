from datetime import UTC, datetime

import polars as pl
import pytest

from capcast.core.errors import CapcastError
from capcast.core.time.spellings import parse_times
from capcast.sources.tables.names import split_unit
from capcast.sources.tables.numbers import parse_numbers

FOUR = datetime(2004, 9, 18, 16)


def times(*cells, order=None):
    return parse_times(pl.Series(cells), order, where="f").to_list()


def numbers(*cells, decimal=None, column="x"):
    return parse_numbers(pl.Series(column, cells), decimal, where="f").rows()


@pytest.mark.parametrize(
    "text",
    [
        *("2004-09-18 16:00", "2004-09-18T16:00:00.000", " 2004/9/18 16:00:00 ", "9/18/04 4:00PM"),
        *("18/09/2004 16:00", "18.09.2004, 16:00:00", "18-SEP-04 04.00.00 PM", "20040918T160000"),
        *("Sep 18, 2004 4 pm", "Saturday, September 18th 2004 at 4:00 p.m.", "20040918160000"),
        *("Sat Sep 18 16:00:00 CEST 2004", "2004年9月18日 16:00", "18. Sept. 2004 16:00"),
        *("38248.666666667", "200409181600", "2004-09-18 16:00:00,000", "2004-09-18_16:00"),
    ],
)
def test_spellings_of_a_clock_time(text):
    assert times(text) == [FOUR]


@pytest.mark.parametrize(
    "cell",
    [
        *("2004-09-18T16:00:00Z", "2004-09-18 18:00+02:00", "2004-09-18T10:30:00-0530"),
        *("2004-09-18 17:00:00+01", "Sat, 18 Sep 2004 16:00:00 GMT", "18/Sep/2004:16:00:00 +0000"),
        *("2004-09-18 16:00:00 +0000 UTC", "1095523200", "1095523200000", "1095523200.0"),
        *(1095523200, 1095523200e3, 1095523200 * 10**6, 1095523200 * 10**9),
    ],
)
def test_spellings_of_an_instant(cell):
    assert times(cell) == [FOUR.replace(tzinfo=UTC)]


def test_twelve_on_a_twelve_hour_clock():
    assert [time.hour for time in times("9/18/04 12:10 AM", "9/18/04 12:10 PM")] == [0, 12]


def test_what_is_no_time_is_null():
    cells = ["2004-09-18 16:00", "2004-02-30 10:00", "2004-09-18 25:00", "Total", "", None]
    assert times(*cells) == [FOUR, *[None] * 5]
    assert times(cells[0], "0001-01-01 00:00", "9999-12-31 00:00") == [FOUR, None, None]


@pytest.mark.parametrize(
    ("cells", "order", "cause"),
    [
        (["03/04/26", "04/04/26"], None, "03/04/26 can be day-first or month-first; pass --date"),
        (["13/04/26", "04/14/26"], None, "13/04/26 is day-first and 04/14/26 is month-first"),
        (["26/04/01", "26/04/02", "26/04/03"], None, "may start with the year"),
        (["13/04/26"], "mdy", "is not in the order mdy"),
    ],
)
def test_the_order_of_a_date_is_never_guessed(cells, order, cause):
    with pytest.raises(CapcastError, match=cause):
        times(*cells, order=order)


def test_one_telling_date_or_the_option_settles_the_order():
    assert times("03/04/26", "13/04/26")[0] == datetime(2026, 4, 3)
    found = [times("03/04/26", order=order)[0] for order in ("dmy", "mdy", "ymd")]
    assert found == [datetime(2026, 4, 3), datetime(2026, 3, 4), datetime(2003, 4, 26)]


@pytest.mark.parametrize(
    ("cell", "value", "unit"),
    [
        *[(cell, 1234.5, None) for cell in ("1234,5", "1.234,5", "1,234.5", "1\xa0234,5")],
        *[(cell, -3, None) for cell in ("−3", "(3)", "3-", " -3 ", "-0,3E1")],
        ("1'234'567", 1234567, None),
        ("12.5%", 12.5, "%"),
        ("1,5 GiB", 1.5 * 2**30, "bytes"),
        ("2 kB/s", 2000, "bytes/s"),
        ("250 ms", 250, "ms"),
        ("1.2 K", 1200, None),
        ("3K req/s", 3000, "req/s"),
        *[(cell, None, None) for cell in ("about 5", "12abc", "1.2.3", "n/a", "10.0.0.1")],
    ],
)
def test_spellings_of_a_number(cell, value, unit):
    assert numbers(cell) == [(value, unit)]


def test_a_bare_letter_means_what_the_column_measures():
    assert numbers("20G", column="Used") == [(20 * 2**30, "bytes")]
    assert numbers("500m", column="cpu") == [(0.5, "cores")]


def test_other_cells_settle_whether_a_mark_is_for_thousands():
    assert numbers("1,234", "2.5")[0][0] == numbers("1.234", "2,5")[0][0] == 1234
    assert numbers("1,234", "2,5")[0][0] == numbers("1.234", "7")[0][0] == 1.234
    assert numbers("1,234", decimal=".") == numbers("1.234", decimal=",") == [(1234, None)]
    with pytest.raises(CapcastError, match=r"'1,234'.*--decimal"):
        numbers("1,234", "7")


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("cpu %", "cpu", "%"),
        ("Memory [MB]", "Memory", "MiB"),
        ("latency (ms)", "latency", "ms"),
        *[(header, header, "%") for header in ("disk_pct", "%util", "diskPercentUsed")],
        *[(header, header, "MiB") for header in ("mem_mb", "memUsedMB", "mb_used")],
        ("cpu_mhz", "cpu_mhz", "MHz"),
        ("rx_bytes_per_sec", "rx_bytes_per_sec", "bytes/s"),
        *[(h, h, None) for h in ("load (avg)", "cpu_min", "pi", "users", "disk:/srv/mb")],
    ],
)
def test_units_in_headers(header, name, unit):
    assert split_unit(header) == (name, unit)
