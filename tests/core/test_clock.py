from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from capcast.core.errors import CapcastError
from capcast.core.time.clock import from_datetime, time_column, to_clock, to_datetime, to_instants
from capcast.core.time.durations import DAY, HOUR, MINUTE, format_duration, parse_duration

BERLIN = "Europe/Berlin"


def micros(*moment):
    return from_datetime(datetime(*moment), None)


@pytest.mark.parametrize(
    ("text", "length"),
    [("90d", 90 * DAY), ("1h30m", 90 * MINUTE), ("2 Weeks", 14 * DAY), (timedelta(hours=1), HOUR)],
)
def test_durations_are_read(text, length):
    assert parse_duration(text) == length == parse_duration(format_duration(length))


@pytest.mark.parametrize("text", ["", "7", "0d", "-1d", "5ms", "soon"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(CapcastError, match="not a duration"):
        parse_duration(text)


def test_the_clock_shows_an_autumn_hour_twice_and_reads_back_as_the_first():
    instants = micros(2025, 10, 26, 0, 30) + np.array([0, HOUR])
    clock = to_clock(instants, BERLIN)
    assert clock.tolist() == [micros(2025, 10, 26, 2, 30)] * 2
    assert to_instants(clock, BERLIN).tolist() == [instants[0]] * 2


def test_a_time_skipped_in_spring_is_read_as_if_not_yet_skipped():
    assert to_instants(np.array([micros(2025, 3, 30, 2, 30)]), BERLIN) == micros(2025, 3, 30, 1, 30)


def test_a_date_is_read_on_the_hosts_clock_unless_it_has_a_zone():
    noon = datetime(2025, 7, 1, 12)
    assert from_datetime(noon, BERLIN) == micros(2025, 7, 1, 10)
    assert to_datetime(from_datetime(noon.replace(tzinfo=UTC), BERLIN), BERLIN).hour == 14


@pytest.mark.parametrize(
    ("zones", "shown"), [([None], None), ([BERLIN], BERLIN), ([BERLIN, "Asia/Tokyo"], "UTC")]
)
def test_a_column_of_times_is_in_the_zone_that_all_share(zones, shown):
    assert time_column(np.array([0]), pl.Series(zones, dtype=pl.String)).dtype.time_zone == shown


@pytest.mark.parametrize("text", ["5000y", "999999999y"])
def test_a_duration_past_any_date_is_refused(text):
    with pytest.raises(CapcastError, match="too long"):
        parse_duration(text)
