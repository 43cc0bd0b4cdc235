"""Points, directions, suggestions and headroom."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from loads import observed

import capcast
from capcast import CapcastError
from capcast.monotone.directions import check
from capcast.monotone.methods import fit
from capcast.monotone.suggestion import suggest


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    users, free = rng.uniform(0, 100, 500), rng.uniform(1, 10, 500)
    delay = rng.normal(30 + users - 2 * free, 2)
    return pl.DataFrame({"users": users, "free": free, "noise": rng.random(500), "delay": delay})


@pytest.fixture(scope="module")
def delay(table):
    return capcast.whatif(table, "delay", rises_with=["users"], falls_with=["free"])


def test_one_point_gives_numbers_and_several_give_arrays(delay):
    one = delay.at(users=50, free=5)
    assert one.interval(0.9) == pytest.approx((70 - 3.3, 70 + 3.3), abs=1.2)
    assert one.extrapolated is False
    assert repr(one).startswith("<Prediction of delay at users 50, free 5: ")
    points = {"FREE": [5.0, 1.5], "users": [50, 50]}
    for asked in (points, pl.DataFrame(points), pd.DataFrame(points)):
        assert delay.at(asked).median == pytest.approx([one.median, 77], abs=1)


def test_relative_points_start_from_the_peak_of_the_last_four_weeks():
    users = np.r_[1000, np.linspace(1, 100, 999)]
    response = fit(observed(np.c_[users, 3 * users], users, timed=True), "regression")
    prediction = response.at(a=["2x", "+30%", "-50%"])
    assert prediction.points.values[:, 0] == pytest.approx([200, 130, 50])
    assert prediction.points.values[:, 1] == pytest.approx(298, abs=1)
    assert "Held as at the recent peak: b 298." in prediction.points.notes


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({}, "lacks users, free"),
        ({"users": 5}, "lacks free"),
        ({"user": 5, "free": 1}, "did you mean 'users'"),
        ({"users": "lots", "free": 1}, "2x or"),
        ({"users": np.nan, "free": 1}, "no usable value"),
        ({"users": [1, None], "free": 1}, "point 2"),
        ({"users": [1, 2], "free": [1, 2, 3]}, "one length"),
        ({"users": [], "free": 1}, "not empty"),
    ],
)
def test_a_bad_point_is_refused(delay, point, message):
    with pytest.raises(CapcastError, match=message):
        delay.at(point)


def test_each_direction_is_tested_given_the_others():
    rng = np.random.default_rng(0)
    a = rng.random(400)
    b = rng.normal(a, 0.1)  # alone, it seems to raise y
    seen = observed(np.c_[a, b, rng.random(400), np.ones(400)], rng.normal(5 * a - b, 0.1))
    verdicts = [found.verdict for found in check(seen).directions]
    assert verdicts == ["supported", "contradicted", "unclear", "unclear"]


def test_a_peak_and_a_fall_is_noticed_in_seven_rows():
    load = np.array([1, 20, 40, 70, 110, 150, 220])
    throughput = 90 * load / (1 + 0.03 * (load - 1) + 0.0002 * load * (load - 1))
    (found,) = check(observed(load, throughput)).contradicted
    assert "as a goes from 70 to 220" in found.reason


@pytest.mark.parametrize("rows", [12, 100, 1000])
def test_a_response_that_levels_off_is_seldom_contradicted(rows):
    rng = np.random.default_rng(0)
    tables = (observed(x, rng.normal(x.clip(max=0.4), 0.1)) for x in rng.random((100, rows)))
    assert sum(bool(check(seen).contradicted) for seen in tables) <= 4


def test_drivers_and_directions_are_suggested_but_not_the_response_in_another_unit(table):
    suggestion = suggest(table.with_columns(seconds=pl.col("delay") / 1000), "delay")
    assert str(suggestion.relationship) == "delay rises with users and falls with free"
    assert suggestion.others[0][0] == "seconds"
    with pytest.raises(CapcastError, match="no column clearly moves"):
        suggest(table, "noise")


def test_headroom_is_where_the_bound_meets_the_limit(delay):
    found = delay.headroom("users", under=80, probability=0.95, at={"free": 5})
    assert found.value == pytest.approx(60 - 3.3, abs=1)
    assert delay.at(found.point).quantile(0.95) == pytest.approx(80, abs=1e-4)
    assert (found.highest, found.note) == (True, "")
    assert delay.headroom(under=200).note == "extrapolated"


def test_headroom_in_a_driver_that_helps_is_its_lowest_value(delay):
    found = delay.headroom("free", under=75, at={"users": 50})
    assert not found.highest
    assert found.value == pytest.approx((5 + 3.3) / 2, abs=0.5)
    assert delay.headroom(over=65, at={"users": 50}).value == pytest.approx(11.7 / 2, abs=0.5)


def test_headroom_that_does_not_exist_is_a_result_with_a_reason(delay):
    for limit, reason in ((0, "no load keeps"), (1e12, "not reached")):
        found = delay.headroom(under=limit)
        assert found.value is None
        assert reason in found.to_frame()["note"][0]


def test_nimf_says_when_its_rows_end_before_the_limit():
    found = fit(observed(range(100), range(100)), "nimf").headroom(under=500)
    assert found.value == pytest.approx(81)
    assert "the rows end here" in found.note
