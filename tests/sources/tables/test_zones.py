from datetime import datetime

import numpy as np
import polars as pl
import pytest

import capcast
from capcast.core.errors import CapcastError
from capcast.core.time.clock import to_clock
from capcast.core.time.durations import MINUTE


def autumn(zone, host="a", step="30m"):
    """Samples across the change of clocks in Europe and then America."""
    span = datetime(2025, 10, 25), datetime(2025, 11, 4)
    time = pl.datetime_range(*span, step, time_zone=zone, eager=True)
    return pl.DataFrame({"time": time, "host": host, "x": np.arange(len(time))})


def spelt(table, spelling):
    return table.with_columns(pl.col("time").dt.to_string(spelling))


@pytest.mark.parametrize("step", ["1h", "30m", "7m"])
@pytest.mark.parametrize("newest_first", [False, True])
def test_both_repeated_hours_keep_their_place(step, newest_first):
    truth = autumn("Europe/Berlin", step=step)
    local = spelt(truth.reverse() if newest_first else truth, "%F %R")
    history = capcast.read(local, timezone="europe/berlin")
    assert history.to_frame()["time"].equals(truth["time"])
    assert history.values.tolist() == truth["x"].to_list()


def test_without_a_zone_both_repeated_hours_stay_on_the_clock():
    truth = autumn("Europe/Berlin")
    history = capcast.read(spelt(truth, "%F %R"))
    assert (len(history.times), history.series["zone"][0]) == (truth.height, None)
    assert "--timezone" in history.notes[0]


def test_offsets_keep_each_hosts_own_clock():
    zones = ["Europe/Berlin", "America/New_York", "Asia/Kolkata", "Asia/Tokyo", "UTC"]
    tables = {zone: autumn(zone, host=zone) for zone in zones}
    history = capcast.read(pl.concat(spelt(table, "%FT%T%:z") for table in tables.values()))
    for row, (host, zone) in enumerate(history.series.select("host", "zone").rows()):
        times = history.take(slice(row, row + 1)).times
        assert set(np.diff(times)) == {30 * MINUTE}
        clock = tables[host]["time"].dt.replace_time_zone(None).dt.epoch()
        assert to_clock(times, zone).tolist() == clock.to_list()


def test_a_summer_file_and_a_winter_file_show_the_zone_together(save):
    save("time,host,x / 2025-07-01T09:00+02:00,a,1", "summer.csv")
    save("time,host,x / 2025-12-01T09:00+01:00,a,2.5", "winter.csv")
    assert capcast.read("*.csv").to_frame()["time"].dt.hour().to_list() == [9, 9]


def test_the_option_moves_the_clock_of_instants_and_not_the_instants(read):
    utc, tokyo = (read("ts,x / 1773480000,1", timezone=zone) for zone in (None, "Asia/Tokyo"))
    assert utc.times == tokyo.times
    assert (utc.series["zone"][0], tokyo.series["zone"][0]) == ("UTC", "Asia/Tokyo")


def test_times_with_and_without_a_zone_need_the_option(save, read):
    mixed = "time,x / 2026-03-14T10:00Z,1 / 2026-03-14 12:00,2"
    with pytest.raises(CapcastError, match=r"line 3: .* --timezone"):
        read(mixed)
    assert np.diff(read(mixed, timezone="Europe/Berlin").times) == 60 * MINUTE
    files = save("ts,x / 1773482400,1", "a.csv"), save("time,x / 2026-03-14 11:00,2", "b.csv")
    with pytest.raises(CapcastError, match=r"b\.csv has times without a zone, and a\.csv"):
        capcast.read(*files)
    assert np.diff(capcast.read(*files, timezone="Europe/Berlin").times) == 0


def test_a_history_can_be_given_its_zone_later():
    truth = autumn("Europe/Berlin")
    history = capcast.read(capcast.read(spelt(truth, "%F %R")), timezone="Europe/Berlin")
    assert history.to_frame()["time"].equals(truth["time"])
