"""The default model on shapes whose future is known. Time `t` is in days, 0 at the origin."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from fleets import NOW, history

import capcast
from capcast.forecasting.default.network import WEIGHTS


def forecast_of(shape, days, horizon, noise=0.3, step="1h"):
    each = {"1h": 24, "1d": 1}[step]
    t = np.arange(-days * each, 0) / each
    values = shape(t) + np.random.default_rng(1).normal(0, noise, len(t))
    return capcast.forecast(history(values, step=step), horizon=f"{horizon}d", step=step)


SHAPES = {
    "daily": lambda t: 50 + 20 * np.sin(2 * np.pi * t),
    "weekly": lambda t: 30 + 25 * (t % 7 < 5) * (np.abs(t % 1 - 0.5) < 0.2),
    "linear": lambda t: 200 + 1.5 * t,
    "compound": lambda t: 100 * 1.01**t,
    "saturated": lambda t: 80 / (1 + np.exp(-(t + 50) / 5)),
    "shifted": lambda t: np.where(t < -9, 20, 60) + 5 * np.sin(2 * np.pi * t),
    "a job every seven hours": lambda t: 30 + 40 * (np.round(24 * t) % 7 == 0),
    "cleaned every ten days": lambda t: 60 + 2 * ((t + 4) % 10),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_median_follows_the_shape(name):
    median = forecast_of(SHAPES[name], 70, 14).quantiles([0.5])[0, :, 0]
    truth = SHAPES[name](np.arange(14 * 24) / 24)
    assert np.abs(median / truth - 1).mean() < 0.04


def test_a_month_end_peak_comes_back_at_the_month_end():
    def shape(t):
        return np.array([90 if (NOW + timedelta(day + 1)).day == 1 else 30 for day in t])

    forecast = forecast_of(shape, 200, 30, step="1d")
    table = forecast.to_frame([0.5])
    assert table.filter(pl.col("value") > 60)["time"].dt.day().to_list() == [30]
    assert 85 < forecast.demand().size(0.5)[0] < 100


@pytest.mark.parametrize("step", ["1h", "1d"])
def test_steady_growth_runs_out_when_the_line_does(step):
    demand = forecast_of(SHAPES["linear"], 90, 120, step=step).demand()
    days = demand.steps_until(np.array([290.0]), 0.5)[0] / {"1h": 24, "1d": 1}[step]
    assert days == pytest.approx(60, rel=0.1)


@pytest.mark.parametrize(("step", "every"), [("1h", 1), ("1d", 1), ("1d", 30)])
def test_an_exact_line_gets_no_wilder_a_size_than_a_measured_one(step, every):
    def shape(t):
        return np.where(np.arange(len(t))[::-1] % every, np.nan, 500 + t)

    assert 590 < forecast_of(shape, 400, 90, noise=0, step=step).demand().size(0.05)[0] < 700


def test_a_sawtooth_is_not_growth():
    demand = forecast_of(lambda t: 40 + 6 * ((t + 4) % 7), 70, 21).demand()
    assert demand.breach_probability(np.array([100.0]))[0] < 0.05


def test_rare_spikes_are_sized_for():
    def shape(t):
        return np.where(np.random.default_rng(2).random(len(t)) < 0.01, 300, 50)

    assert 295 < forecast_of(shape, 42, 30).demand().size(0.05)[0] < 600


def test_a_longer_horizon_and_a_shorter_history_both_widen_the_answer():
    def size(days, horizon):
        return forecast_of(SHAPES["daily"], days, horizon, noise=3).demand().size(0.05)[0]

    assert size(60, 3) < size(60, 30) < size(4, 30)


def test_a_huge_level_keeps_its_small_changes():
    median = forecast_of(lambda t: 1e12 + 1e8 * np.sin(2 * np.pi * t), 28, 1).quantiles([0.5])
    assert np.ptp(median) == pytest.approx(2e8, rel=0.3)


def test_batching_does_not_change_a_single_bit():
    rows = np.random.default_rng(0).lognormal(3, 0.4, (150, 400))
    whole = capcast.forecast(history(*rows), horizon="2d")
    part = capcast.forecast(whole.past.history.take(slice(70, 73)), horizon="2d")
    np.testing.assert_array_equal(whole.quantiles()[70:73], part.quantiles())


def test_the_weights_are_small():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 2_000_000
