"""Intervals hold as often as they say, by simulation."""

import numpy as np
import pytest
from loads import NOISES, coverage, observed, simulated

from capcast.monotone.methods import fit

LEVELS = np.array([0.5, 0.75, 0.9, 0.99])
REPEATS = {50: 6, 500: 2, 5000: 1, 50_000: 1}
NEW_ROWS = 4000


def mean_coverage(method, rows, noise):
    found = []
    for seed in range(REPEATS[rows]):
        rng = np.random.default_rng(seed)
        response = fit(observed(*simulated(rng, rows, noise)), method)
        found.append(coverage(response, *simulated(rng, NEW_ROWS, noise), LEVELS))
    return np.mean(found, axis=0)


def luck(rows):
    """Three standard errors, from the finite past and the finite test."""
    return 3 * np.sqrt(LEVELS * (1 - LEVELS) * (1 / rows + 1 / NEW_ROWS) / REPEATS[rows])


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("rows", REPEATS)
def test_the_default_keeps_its_level_and_is_hardly_wider(rows, noise):
    excess = mean_coverage("default", rows, noise) - LEVELS
    assert (-luck(rows) < excess).all()
    assert (excess < luck(rows) + 0.02).all()


@pytest.mark.parametrize("noise", ["skewed", "heavy"])
@pytest.mark.parametrize("rows", REPEATS)
def test_nimf_keeps_its_level(rows, noise):
    assert (mean_coverage("nimf", rows, noise) > LEVELS - luck(rows) / 3).all()


def test_the_papers_rank_holds_the_typical_value_but_not_the_next_observation():
    rng = np.random.default_rng(0)
    x, at = rng.uniform(size=(2, 20_000, 2))
    typical, asked = (np.exp(2 * p[:, 0] * p[:, 1]) for p in (x, at))
    response = fit(observed(x, rng.normal(typical, 0.5)), "nimf-median")
    assert coverage(response, at, asked, [0.75]) > 0.75
    assert coverage(response, at, rng.normal(asked, 0.5), [0.75]) < 0.5


def test_the_default_holds_for_the_future_of_a_series_whose_errors_persist():
    found = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        memory = 0.97 ** np.arange(200)
        x, errors = (np.convolve(z, memory, "valid") / 4 for z in rng.normal(size=(2, 3199)))
        y = 20 + 2 * x + errors
        response = fit(observed(x[:600], y[:600], timed=True))
        found.append(coverage(response, x[600:, None], y[600:], [0.9]))
    assert np.mean(found) > 0.88


def test_the_default_follows_noise_that_grows_with_another_driver_than_the_mean():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(9000, 2))
    y = 5 * x[:, 0] + 4 * x[:, 1] ** 2 * rng.lognormal(0, 0.8, len(x))
    response = fit(observed(x[:3000], y[:3000]))
    under = y[3000:] <= response.quantiles(x[3000:], [0.9])[:, 0]
    assert 0.85 < under[x[3000:, 1] > 0.8].mean() < 0.95
