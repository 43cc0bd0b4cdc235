"""Patterns and dates mean the same in every option."""

from datetime import datetime
from fnmatch import fnmatch

import numpy as np
import polars as pl
import pytest
from fleets import samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast import CapcastError
from capcast.core.errors import unknown_name
from capcast.core.selectors import fitting
from capcast.core.time.dates import parse_date

NOW = datetime(2026, 6, 4)
HOSTS = ["web-1", "web-2", "web-3", "a,b", "x[1]"]


@given(st.lists(st.sampled_from(["a", "b", ".", "*", "?", "[ab]", "[!a]", "[a-c]", "[&~^]"])))
def test_patterns_agree_with_the_shell(tokens):
    names = ["", "a", "b", "ab", "a.b", "cc", "^", "bab"]
    pattern = "".join(tokens)
    assert fitting(pl.Series(names), pattern) == [name for name in names if fnmatch(name, pattern)]


@pytest.mark.parametrize(
    ("pattern", "meant"),
    [
        ("WEB-[12]", ["web-1", "web-2"]),
        ("web-1, web-3", ["web-1", "web-3"]),
        ("web-[!1-2]", ["web-3"]),
        ("a,b", ["a,b"]),
        ("x[1]", ["x[1]"]),
    ],
)
def test_a_pattern_picks_the_same_hosts_in_every_option(pattern, meant):
    table = pl.concat(samples(np.arange(72), host=host) for host in HOSTS)
    assert capcast.read(table, host=pattern).series["host"].to_list() == meant
    plan = capcast.plan(table, limit=f"used@{pattern}=500", horizon="1d", model="seasonal-naive")
    assert sorted(each.host for each in plan.series if each.limit) == meant


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("March", "2026-03-01", "2027-03-01"),
        ("june", "2026-06-01", "2026-06-01"),
        ("1 September", "2025-09-01", "2026-09-01"),
        ("Sep 2nd", "2025-09-02", "2026-09-02"),
        ("March 2024", "2024-03-01", "2024-03-01"),
        ("June 1, 2027", "2027-06-01", "2027-06-01"),
        ("2027-03", "2027-03-01", "2027-03-01"),
        ("2027-03-01T15:00", "2027-03-01T15:00", "2027-03-01T15:00"),
    ],
)
def test_a_date_without_a_year_is_the_nearest_on_its_side(text, before, after):
    for ahead, meant in ((False, before), (True, after)):
        assert parse_date(text, NOW, ahead=ahead, where="x") == datetime.fromisoformat(meant)


@pytest.mark.parametrize("text", ["soon", "31 June", "2027-02-30", ""])
def test_an_impossible_date_is_refused(text):
    with pytest.raises(CapcastError, match=r"--since: .* is not a date"):
        parse_date(text, NOW, ahead=False, where="--since")


@pytest.mark.parametrize("text", ["June", "1 june"])
def test_since_takes_a_month(text):
    assert capcast.read(samples(np.arange(240)), since=text).to_frame()["time"][0].day == 1


def test_a_name_without_its_unit_suggests_the_whole_name():
    assert "'cpu_cores'" in str(unknown_name("metric", "cpu", ["cpu:3", "cpu_cores"]))
