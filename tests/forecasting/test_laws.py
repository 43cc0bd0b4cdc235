"""What every model must do. A new model is held to these by being in the registry."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fleets import history, samples

from capcast.core.history import History
from capcast.forecasting.classical import NAMES, model_named
from capcast.forecasting.forecast import fit
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon

HOURS = np.arange(24 * 16)
LEVELS = [0.001, 0.1, 0.37, 0.5, 0.9, 0.999]
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


@pytest.fixture(
    params=[pytest.param(n, marks=[pytest.mark.slow] if n == "chronos" else []) for n in NAMES]
)
def model(request):
    if request.param == "chronos":
        pytest.importorskip("chronos")
    return model_named(request.param)


def busy(seed):
    """A daily wave on a hump, so that even a bell can be fitted."""
    hump = 30 * np.sin(np.pi * HOURS / (1.5 * len(HOURS)))
    noise = np.random.default_rng(seed).normal(0, 2, len(HOURS))
    return 20 + hump + 8 * np.sin(2 * np.pi * HOURS / 24) + noise


def forecast_of(model, fleet, length="30h"):
    return fit(fleet, Horizon.of(fleet.end, length, "1h"), model)


def answers(forecast, row=slice(None)):
    found = forecast.quantiles(LEVELS), forecast.paths(8, seed=3), forecast.demand().quantiles
    return np.concatenate([part[row].ravel() for part in found])


def test_quantiles_are_finite_and_ordered(model):
    forecast = forecast_of(model, history(busy(0), busy(1)))
    assert forecast.model == model.name
    assert forecast.failures.is_null().all()
    assert np.isfinite(answers(forecast)).all()
    assert (np.diff(forecast.quantiles(LEVELS), axis=2) >= 0).all()


def varied():
    """A daily wave, growth, and bursts."""
    rng = np.random.default_rng(0)
    bursts = 5 + rng.random(len(HOURS)) + 40 * rng.lognormal(0, 0.5, len(HOURS)) * (HOURS % 37 == 5)
    return history(busy(0), 100 + HOURS / 10 + rng.normal(0, 1, len(HOURS)), bursts)


def test_no_steps_quantile_passes_the_demand_by_then(model):
    forecast = forecast_of(model, varied(), "10d")
    demand, fitted = forecast.demand(), forecast.failures.is_null().to_numpy()
    for level in (0.1, 0.5, 0.95):
        highest = np.maximum.accumulate(forecast.quantiles([level])[..., 0], axis=1)
        assert (highest[:, demand.knots - 1] <= demand.rising(1 - level) * 1.001 + 1e-9)[
            fitted
        ].all()


def test_a_higher_percentile_needs_no_less(model):
    forecast = forecast_of(model, varied(), "10d")
    peak, high = (np.nan_to_num(forecast.demand(p).size(0.05)) for p in (100, 95))
    assert (high <= peak).all()


def test_paths_have_the_demand_the_dates_and_the_quantiles(model):
    forecast = forecast_of(model, varied(), "10d")
    fitted, demand = forecast.failures.is_null().to_numpy(), forecast.demand()
    paths = forecast.paths(2000, seed=1)
    so_far = np.maximum.accumulate(paths, axis=2)
    for risk in (0.05, 0.5):
        limits = demand.size(risk)
        passed = (so_far > 1.000001 * limits[:, None, None]).mean(1)
        np.testing.assert_allclose(passed[fitted, -1], risk, atol=0.02 + 0.1 * risk)
        for row, date in enumerate(demand.steps_until(limits, risk / 2)):
            if fitted[row]:
                around = demand.knots[(demand.knots.searchsorted(date) + np.array([-1, 0])).clip(0)]
                before, after = passed[row, around - 1]
                assert before - 0.03 - 0.15 * risk <= risk / 2 <= after + 0.03 + 0.15 * risk
        line = forecast.quantiles([1 - risk])[:, None, :, 0]
        hair = 0.1 * np.ptp(forecast.quantiles([0.05, 0.95]), axis=2)[:, None]
        assert ((paths > line + hair).mean((1, 2)) <= 1.2 * risk + 0.01)[fitted].all()
        assert ((paths > line - hair).mean((1, 2)) >= 0.8 * risk - 0.01)[fitted].all()


def test_use_stays_in_the_possible_range(model):
    rows = np.clip(3 * busy(0) - 50, 0, 100), np.clip(busy(1) - HOURS / 7, 0, 100)
    forecast = forecast_of(model, history(*rows, unit="%"))
    fitted = forecast.failures.is_null().to_numpy()
    quantiles = forecast.quantiles(LEVELS)[fitted]
    assert fitted.any()
    assert ((quantiles >= 0) & (quantiles <= 100)).all()
    assert (forecast.paths(8)[fitted] >= 0).all()


@pytest.mark.parametrize("factor", [2.0**30, 1e-6])
def test_rescaling_the_unit_rescales_the_answer(model, factor):
    plain, scaled = (forecast_of(model, history(busy(0) * f)) for f in (1, factor))
    np.testing.assert_allclose(answers(scaled) / factor, answers(plain), rtol=1e-3, atol=1e-3)


def test_the_same_input_gives_the_same_answer_even_through_pickle(model):
    fleet = history(busy(0))
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(*(answers(forecast_of(m, fleet)) for m in (model, copy)))


def test_the_input_is_untouched(model):
    fleet = history(np.where(HOURS % 50 == 3, 0, busy(0)))
    past = Grid.of(fleet, Horizon.of(fleet.end, "30h", "1h"))
    before = past.values.copy(), fleet.values.copy(), fleet.times.copy()
    answers(model.forecast(past))
    for now, then in zip((past.values, fleet.values, fleet.times), before, strict=True):
        np.testing.assert_array_equal(now, then)


def test_a_gap_is_not_a_zero(model):
    gappy = busy(0) + 1000
    gappy[np.random.default_rng(0).random(len(HOURS)) < 0.2] = np.nan
    gappy[100:170] = gappy[-9:-1] = np.nan
    gappy[-1] = 1040
    median = forecast_of(model, history(gappy)).quantiles([0.5])
    assert ((median > 1000) & (median < 1100)).all()


@pytest.mark.parametrize(("level", "unit"), [(0, "%"), (42.25, "%"), (100, "%"), (7e12, "bytes")])
def test_a_constant_stays_constant(model, level, unit):
    forecast = forecast_of(model, history(np.full(len(HOURS), level), unit=unit))
    assert np.isfinite(answers(forecast)).all()
    np.testing.assert_allclose(forecast.quantiles(), level, rtol=0.02, atol=1)


@pytest.mark.parametrize("length", [1, 2, 3, 5, 13])
def test_a_very_short_series_is_answered_or_fails_alone_under_the_models_name(model, length):
    forecast = forecast_of(model, history(busy(0)[-length:], busy(1)))
    failure, other = forecast.failures
    assert other is None
    if failure:
        assert model.name in failure
        assert np.isnan(answers(forecast, 0)).all()
    else:
        assert np.isfinite(answers(forecast, 0)).all()


def test_a_series_with_no_past_fails_alone(model):
    fleet = history(busy(0)[-3:], busy(1))
    forecast = fit(fleet, Horizon.of(int(fleet.firsts[0]), "30h", "1h"), model)
    assert forecast.failures.is_null().to_list() == [False, True]


def test_an_answer_does_not_depend_on_the_rest_of_the_batch(model):
    own = samples(np.where(HOURS % 31 == 7, np.nan, busy(0))[-200:], host="m")
    others = samples(1e6 * busy(1), host="a"), samples(busy(2)[-90:], host="z")
    alone = forecast_of(model, History.from_samples(own))
    among = forecast_of(model, History.from_samples(pl.concat([own, *others])))
    np.testing.assert_allclose(answers(among, 1), answers(alone, 0), **CLOSE)


@pytest.mark.parametrize("padding", [1, 1000])
def test_an_answer_does_not_depend_on_padding(model, padding):
    fleet = history(busy(0))
    past = Grid.of(fleet, Horizon.of(fleet.end, "30h", "1h"))
    padded = replace(past, values=np.c_[np.full((1, padding), np.nan), past.values])
    np.testing.assert_allclose(*(answers(model.forecast(g)) for g in (padded, past)), **CLOSE)
