from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from fleets import NOW, history
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.time.durations import DAY, HOUR, MINUTE
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon, step_to_plan, step_to_show


def one_series(times, values):
    table = pl.DataFrame({"host": "a", "metric": "used", "time": times, "value": values})
    return History.from_samples(table)


def grid_of(fleet, step):
    return Grid.of(fleet, Horizon.of(fleet.end, "7d", step))


@given(st.integers(0, 10_000), st.sampled_from([15, 60, 1440]))
def test_each_step_keeps_its_peak_and_a_gap_stays_a_gap(seed, minutes):
    rng = np.random.default_rng(seed)
    ago = np.r_[1, rng.integers(1, 5000, 200)]
    values = rng.normal(size=len(ago))
    fleet = one_series([NOW - timedelta(minutes=int(m)) for m in ago], values)
    horizon = Horizon.of(int(fleet.lasts[0]) + MINUTE, "7d", minutes * MINUTE)
    found = Grid.of(fleet, horizon).values[0, ::-1]
    steps_ago = (ago - 1) // minutes
    expected = [max(values[steps_ago == k], default=np.nan) for k in range(steps_ago.max() + 1)]
    np.testing.assert_array_equal(found, expected)


def test_an_unfinished_day_is_not_taken_for_a_quiet_one():
    times = pl.datetime_range(NOW - timedelta(days=5), NOW + timedelta(hours=3), "1h", eager=True)
    past = grid_of(one_series(times, np.where(times.dt.hour() == 14, 90, 10)), "1d")
    assert (past.values == 90).all()


def test_samples_after_the_start_are_never_seen():
    fleet = history(np.r_[np.ones(50), np.full(10, 1e9)])
    assert (Grid.of(fleet, Horizon.of(fleet.end - 10 * HOUR, "1d", "1h")).values == 1).all()


def test_a_late_sample_does_not_open_another_step():
    times = [NOW - timedelta(hours=h, seconds=-20) for h in range(1, 40)]
    past = grid_of(one_series(times, np.arange(39.0)), "1h")
    assert past.origins[0] == np.datetime64(NOW, "us").astype(np.int64)
    assert past.values[0].tolist() == list(range(38, -1, -1))


@pytest.mark.parametrize("change", [datetime(2026, 3, 29), datetime(2026, 10, 25)])
@pytest.mark.parametrize("days_before", [3, -3])
def test_a_nightly_job_keeps_its_hour_across_a_clock_change(change, days_before):
    end = change - timedelta(days=days_before)
    times = pl.datetime_range(
        end - timedelta(days=28), end, "1h", closed="left", time_zone="Europe/Berlin", eager=True
    )
    values = np.where(times.dt.hour() == 22, 80, 10) + np.random.default_rng(0).random(len(times))
    table = capcast.forecast(one_series(times, values), horizon="7d").to_frame([0.5])
    assert table["time"].is_unique().all()
    assert table.filter(pl.col("value") > 45)["time"].dt.hour().to_list() == [22] * 7


@pytest.mark.parametrize(
    ("sampled", "length", "shown", "planned"),
    [
        (10 * 10**6, "1h", MINUTE, MINUTE),
        (5 * MINUTE, "7d", HOUR, HOUR),
        (5 * MINUTE, "90d", DAY, HOUR),
        (DAY, "7d", DAY, DAY),
    ],
)
def test_the_step_suits_the_horizon_and_the_samples(sampled, length, shown, planned):
    steps = np.array([sampled])
    assert (step_to_show(steps, length), step_to_plan(steps, length)) == (shown, planned)


@pytest.mark.parametrize(
    ("length", "step"), [("7d", "7m"), ("1h", "1s"), ("1y", "1m"), ("20y", "1d")]
)
def test_an_unusable_horizon_is_refused(length, step):
    with pytest.raises(CapcastError, match="step"):
        Horizon.of(0, length, step)
