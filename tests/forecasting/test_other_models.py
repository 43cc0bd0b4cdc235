"""The registry, the baseline and Chronos."""

import numpy as np
import pytest
from fleets import history

import capcast
from capcast import CapcastError, ModelOptions
from capcast.forecasting.classical import NAMES, chronos, model_named, models_named
from capcast.settings.models import MODEL_NAMES


def median(values, horizon, model="seasonal-naive", **options):
    chosen = ModelOptions(**options)
    result = capcast.forecast(
        history(values), horizon=horizon, step="1h", model=model, options=chosen
    )
    return result.quantiles([0.5]).ravel()


def test_the_help_lists_every_model():
    assert tuple(MODEL_NAMES.split(", ")) == NAMES


def test_a_name_may_be_spelt_loosely_and_a_wrong_one_gets_a_suggestion():
    assert model_named(" Seasonal_Naive").name == "seasonal-naive"
    with pytest.raises(CapcastError, match="did you mean 'linear'"):
        model_named("lineal")


def test_an_option_that_no_chosen_model_heeds_is_refused():
    assert len(models_named(["linear", "polynomial"], ModelOptions(order=3))) == 2
    with pytest.raises(CapcastError, match="--seed is only for backprop"):
        model_named("linear", ModelOptions(seed=0))


@pytest.mark.parametrize(
    "option",
    [
        {"window": "soon"},
        {"smooth": "0h"},
        {"ceiling": 0},
        {"order": 0},
        {"order": 2.5},
        {"lags": 10**6},
        {"patterns": -1},
        {"learning_rate": float("nan")},
        {"seed": -1},
        {"chronos_folder": "no/such/folder"},
    ],
)
def test_a_bad_option_is_refused_by_name(option):
    with pytest.raises(CapcastError, match="--" + next(iter(option)).replace("_", "-")):
        ModelOptions(**option)


@pytest.mark.parametrize(
    ("hours", "ahead", "season"), [(400, 6, 24), (400, 200, 168), (200, 48, 24), (20, 6, 1)]
)
def test_the_baseline_repeats_the_longest_season_that_suits(hours, ahead, season):
    values = np.random.default_rng(0).uniform(1, 9, hours)
    np.testing.assert_allclose(
        median(values, f"{ahead}h"), np.resize(values[-season:], ahead), 1e-6
    )


def test_the_baseline_fills_a_gap_from_the_day_before():
    values = np.arange(72.0)
    values[49] = np.nan
    np.testing.assert_allclose(median(values, "3h"), [48, 25, 50])


def test_chronos_without_its_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(chronos, "find_spec", lambda name: None)
    with pytest.raises(CapcastError, match=r"capcast\[chronos\]"):
        model_named("chronos")


@pytest.mark.slow
def test_chronos_follows_a_daily_wave_from_the_hub_or_a_folder(tmp_path):
    pytest.importorskip("chronos")
    wave = 50 + 20 * np.sin(2 * np.pi * np.arange(264) / 24)
    from_hub = median(wave[:240], "1d", "chronos")
    np.testing.assert_allclose(from_hub, wave[240:], atol=2)
    with pytest.raises(CapcastError, match="could not be loaded"):
        median(wave[:240], "1d", "chronos", chronos_folder=tmp_path)
    chronos._pipeline(chronos.HUB_NAME).save_pretrained(tmp_path)
    np.testing.assert_allclose(
        median(wave[:240], "1d", "chronos", chronos_folder=tmp_path), from_hub
    )
