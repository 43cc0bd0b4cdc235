"""The kernels behind the peak network, each against a slow twin."""

import numpy as np
import pytest
from fleets import history
from hypothesis import given
from hypothesis import strategies as st

from capcast.forecasting.default.changes import DailyChanges
from capcast.forecasting.default.peaks.fills import Fills
from capcast.forecasting.samples import Samples

seeds = st.integers(0, 10_000)


def samples_of(values):
    past = history(values)
    return Samples.of(past, past.end)


def gappy(seed, length):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(length) < 0.2 * rng.random(), np.nan, rng.lognormal(size=length))
    return np.r_[values[:-70], rng.lognormal(size=70)]


@given(seeds)
def test_days_are_counted_back_from_the_last_sample(seed):
    values = gappy(seed, 24 * 9)
    found, days = samples_of(values).days(), values.reshape(9, 24)
    np.testing.assert_allclose(found.peaks[0, -9:], np.nanmax(days, axis=1), rtol=1e-6)
    np.testing.assert_allclose(found.means[0, -9:], np.nanmean(days, axis=1), rtol=1e-6)
    ages = np.arange(9, 0, -1) - np.nanargmax(days, axis=1) / 24
    np.testing.assert_allclose(found.ages[0, -9:], ages, rtol=1e-6)
    assert np.isnan(found.peaks[0, :-9]).all()


@given(seeds, st.integers(1, 8), st.integers(1, 200))
def test_a_replay_is_the_peak_of_an_earlier_stretch(seed, lag, hours):
    values = np.random.default_rng(seed).lognormal(size=24 * 9)
    found = samples_of(values).replayed(np.array([[lag]]), np.array([lag]), np.array([hours / 24]))
    assert found.item() == values[-24 * lag :][:hours].max()


@given(seeds, st.floats(0.001, 0.9), st.floats(0.5, 6))
def test_a_level_is_a_quantile_weighted_by_fading_memory(seed, share, memory):
    values = gappy(seed, 24 * 9)
    weights = (2 - np.arange(len(values), 0, -1) / 24 / memory).clip(0, 1)
    seen = ~np.isnan(values)
    expected = -np.quantile(-values[seen], share, weights=weights[seen], method="inverted_cdf")
    found = samples_of(values).passed(np.array([0]), np.array([memory]), np.array([share]))
    assert found.item() == pytest.approx(expected)


@given(seeds, st.integers(1, 30), st.integers(1, 60))
def test_changes_equal_plain_statistics(seed, lag, span):
    days = gappy(seed, 120).astype(np.float32)
    changes = ((days[lag:] - days[:-lag]) / lag)[-span:]
    changes, found = changes[~np.isnan(changes)], DailyChanges.of(days[None], [(lag, span)])
    expected = np.median(changes), changes.mean(), np.abs(changes - np.median(changes)).mean()
    np.testing.assert_allclose(
        np.ravel([found.median, found.mean, found.scatter]), expected, atol=1e-4
    )


@given(seeds, st.integers(6, 100))
def test_a_fill_has_the_rate_and_age_of_its_line(seed, hours):
    rise = (np.arange(-400, 1) + hours).clip(0) / hours
    values = 40 + 30 * rise + np.random.default_rng(seed).normal(0, 0.1, len(rise))
    fills = Fills.of(samples_of(values), np.array([70.0]), np.array([True]))
    assert fills.certainty == 1
    assert 70 * fills.rate[0] == pytest.approx(30 * 24 / hours, rel=0.05)
    assert 24 * fills.age[0] == pytest.approx(hours, rel=0.15, abs=1)


@pytest.mark.parametrize("hour", range(24))
def test_a_rise_that_comes_every_day_is_no_fill(hour):
    values = 40 + np.arange(hour, 400 + hour) % 24
    assert Fills.of(samples_of(values), np.array([64.0]), np.array([True])).certainty == 0
