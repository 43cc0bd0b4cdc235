import numpy as np
import pytest
from fleets import history
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast.core.time.durations import HOUR
from capcast.forecasting import dwell
from capcast.forecasting.demand import Demand
from capcast.forecasting.distributions import PATHS, FromPaths
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS, level_of, quantiles_at

seeds = st.integers(0, 10_000)


@given(seeds, st.floats(0.0001, 0.9999))
def test_reading_a_level_and_finding_it_again_agree(seed, level):
    kept = np.random.default_rng(seed).exponential(size=(5, len(LEVELS))).cumsum(1)
    np.testing.assert_allclose(level_of(kept, quantiles_at(kept, [level])[:, 0]), level, rtol=1e-6)


@given(seeds, st.integers(1, 3000), st.floats(0.001, 0.49))
def test_size_chance_and_dates_cannot_disagree(seed, steps, risk):
    rng, ends = np.random.default_rng(seed), Horizon(0, HOUR, steps).knots
    rises = rng.exponential(size=(50, len(ends), len(LEVELS)))
    demand = Demand(ends, rises.cumsum(1).cumsum(2), *np.zeros((2, 50)))
    limits = demand.quantiles[:, -1, -1] * rng.random(50)
    chance = demand.breach_probability(limits)
    dates = [demand.steps_until(limits, level) for level in (risk, 0.5, 1 - risk)]

    assert ends[-1] == steps
    assert ((demand.size(risk) > limits) == (chance > risk)).all()
    for level, date in zip((risk, 0.5, 1 - risk), dates, strict=True):
        assert (np.isfinite(date) == (chance > level)).all()
    assert (np.diff(np.nan_to_num(dates, nan=steps + 1), axis=0) >= 0).all()


@given(seeds, st.integers(0, 12))
def test_peaks_of_paths_equal_sorting_each_stretch(seed, rank):
    drawn = np.random.default_rng(seed).normal(size=(2, PATHS, 40))
    past = history(np.ones(50), np.ones(50))
    paths = FromPaths(Grid.of(past, Horizon(past.end, HOUR, 40)), lambda rows, *_: drawn[rows])
    demand = paths.demand(slice(0, 2), np.full(2, 100 - 100 * rank / 39))
    found = demand.quantiles
    for knot, end in list(enumerate(demand.knots))[-4:]:
        highs = np.sort(drawn[..., :end])[..., -1 - rank]
        np.testing.assert_allclose(
            found[:, knot].T, np.quantile(highs, LEVELS, 1, method="weibull")
        )


@pytest.mark.parametrize("percentile", [50, 90, 99])
def test_a_percentile_counts_samples_and_not_hourly_peaks(percentile):
    values = np.random.default_rng(0).lognormal(3, 0.5, 28 * 288)
    forecast = capcast.forecast(history(values, step="5m"), horizon="7d", step="1h")
    truth = np.percentile(values, percentile)
    (share,), (factor,) = dwell.allowance(forecast.past, np.array([float(percentile)]))
    assert factor * np.quantile(forecast.past.values, 1 - share) == pytest.approx(truth, rel=0.05)
    assert forecast.demand(percentile).size(0.5)[0] == pytest.approx(truth, rel=0.1)


def test_nothing_runs_out_before_its_allowance_has_passed():
    noisy = 50 + np.random.default_rng(0).random(24 * 30)
    demand = capcast.forecast(history(noisy), horizon="20d").demand(90)
    assert 0.8 * 48 <= demand.steps_until(np.array([40.0]), 0.5)[0] <= 1.3 * 48
