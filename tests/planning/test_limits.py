import numpy as np
import polars as pl
import pytest
from fleets import history, samples

import capcast
from capcast import CapcastError, History

GIB = 2**30


def planned(level, facts, **options):
    return capcast.plan(
        history(np.full(48, level), **facts), horizon="1d", model="seasonal-naive", **options
    ).series[0]


@pytest.mark.parametrize(
    ("level", "facts", "limit", "expected"),
    [
        (40, {"unit": "%"}, (), (100, 100, "%")),
        (40, {"unit": "%"}, "used=90", (90, 100, "%")),
        (40, {"unit": "%"}, "used=8cores", (100, 8, "cores")),
        (40, {}, "used=90%", (90, 100, "%")),
        (40, {"capacity": 200.0}, (), (200, 200, None)),
        (40, {"capacity": 200.0}, "used=90%", (180, 200, None)),
        (40, {"capacity": 0.0}, (), (None, None, None)),
        (40, {"unit": "GiB", "capacity": 50.0}, "USED=64GiB", (64, 64, "GiB")),
        (40, {"unit": "MiB"}, "u*=8GB", (8192, 8192, "MiB")),
        (40 * GIB, {}, "used=64GiB", (64 * GIB, 64 * GIB, "bytes")),
    ],
)
def test_where_a_limit_comes_from(level, facts, limit, expected):
    series = planned(level, facts, limit=limit)
    assert (series.limit, series.capacity, series.size_unit) == expected


def test_a_percentage_of_a_known_size_is_sized_in_real_units():
    assert planned(40, {"unit": "%"}, limit="used=8cores", target=0.7).size == 5


@pytest.mark.parametrize(
    ("level", "facts", "limit", "cure"),
    [
        (8192, {}, "used=64GiB", "bare number"),
        (40 * GIB, {"unit": "bytes"}, "used=64", "give it a unit"),
        (40, {"unit": "GiB"}, "used=80%", "as a size"),
    ],
)
def test_a_limit_in_other_numbers_than_its_series_gives_no_verdict(level, facts, limit, cure):
    series = planned(level, facts, limit=limit)
    assert series.status == "unknown"
    assert cure in series.reason


def test_a_limit_of_another_kind_is_refused():
    with pytest.raises(CapcastError, match="measured in GiB"):
        planned(40, {"unit": "GiB"}, limit="used=4cores")


def test_the_more_particular_limit_wins():
    table = pl.DataFrame({"host": ["h0", "h1", "h*"], "metric": "used", "limit": [10, 20, 30]})
    fleet = history(*np.ones((3, 48)))
    plan = capcast.plan(fleet, horizon="1d", limits=table, limit="used@h1=50")
    assert [plan[f"h{i}", "used"].limit for i in range(3)] == [10, 50, 30]


def test_a_limits_file_may_mix_units_and_leave_cells_empty(tmp_path):
    path = tmp_path / "limits.csv"
    path.write_text("Host;Metric;Limit\nh0;used;1,5 GiB\nH1;Used;50%\nh2;used;\ngone;used;1\n")
    fleet = history(*np.full((3, 48), 100), unit="MiB", capacity=1000.0)
    plan = capcast.plan(fleet, horizon="1d", limits=path)
    assert [plan[f"h{i}", "used"].limit for i in range(3)] == [1536, 500, 1000]
    assert "gone used" in plan.notes[0]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([("h0", 1), ("h0", 2)], "two different limits"),
        ([("h0", 0)], "above 0"),
        ([("h0", 1), (None, 2)], "lacks its host"),
        ([("other", 1)], "no row names a series"),
    ],
)
def test_a_faulty_table_of_limits_is_refused(rows, words):
    table = pl.DataFrame(rows, ["host", "limit"], orient="row").with_columns(metric=pl.lit("used"))
    with pytest.raises(CapcastError, match=words):
        planned(1, {}, limits=table)


def test_a_pattern_leaves_detail_columns_alone_where_it_fits_a_planned_series():
    tables = [samples([1] * 48, metric=m, planned=m == "disk:/") for m in ("disk:/", "disk:/ io")]
    plan = capcast.plan(History.from_samples(pl.concat(tables)), horizon="1d", limit="disk:*=9")
    assert [series.metric for series in plan.series] == ["disk:/"]


def test_a_detail_column_is_planned_only_once_a_limit_names_it():
    with pytest.raises(CapcastError, match="nothing to plan"):
        planned(1, {"planned": False})
    assert planned(1, {"planned": False}, limits={"used": 5}).status == "ok"
