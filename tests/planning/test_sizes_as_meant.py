"""Beside a series in GiB, 64GB is the same size wherever a user writes it."""

from datetime import datetime, timedelta

import polars as pl
import pytest

import capcast
from capcast.sources.inputs.tables import read_points

QUICK = {"horizon": "2d", "model": "seasonal-naive"}


def memory(value, unit):
    times = [datetime(2026, 1, 1) + timedelta(hours=hour) for hour in range(200)]
    return pl.DataFrame(
        {"time": times, "host": "db", "metric": "memory", "value": value, "unit": unit}
    )


@pytest.mark.parametrize("host", ["db", "*"])
@pytest.mark.parametrize("cells", [{"limit": "64GB"}, {"limit": 64, "unit": "GB"}])
@pytest.mark.parametrize(("use", "unit", "limit"), [(61.0, "GB", 64), (61e9, "bytes", 64e9)])
def test_a_table_of_limits_means_what_the_option_does(host, cells, use, unit, limit):
    table = pl.DataFrame({"host": host, "metric": "memory", **cells})
    for given in ({"limits": table}, {"limit": "memory=64GB"}):
        (series,) = capcast.plan(memory(use, unit), **QUICK, **given).series
        assert (series.limit, series.status) == (limit, "ok")


def test_a_table_of_hosts_does_too():
    hosts = pl.DataFrame({"host": ["small", "large"], "memory": ["512 MB", "64GB"]})
    (load,) = capcast.place(memory(30.0, "GB"), hosts=hosts, **QUICK).hosts
    assert (load.host, load.limits) == ("large", {"memory": 64})


def test_and_a_table_of_points():
    rows = pl.DataFrame({"memory (GB)": [1, 2, 3, 4], "paging": [9, 7, 4, 1]})
    seen = capcast.whatif(rows, "paging", falls_with="memory", method="regression").observations
    points = read_points(
        pl.DataFrame({"memory": ["2GB", "512 MiB"]}), {"memory (GB)": seen.units["memory (GB)"]}
    )
    assert points["memory (GB)"].tolist() == [2, 0.5]
