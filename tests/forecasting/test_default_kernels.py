"""Each of the default model's kernels against a slow twin."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capcast.forecasting.default.network import marked, shipped
from capcast.forecasting.default.steps import months
from capcast.forecasting.default.steps.analogs import COUNT, Analogs
from capcast.forecasting.default.steps.gaps import bridge_and_summarise, fill_by_season
from capcast.forecasting.default.steps.inputs import step_inputs
from capcast.forecasting.default.steps.mixing import step_quantiles
from capcast.forecasting.default.steps.window import Window
from capcast.forecasting.levels import BLEND, RAMPS

seeds = st.integers(0, 10_000)


def gappy(seed, length):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(length) < rng.random(), np.nan, rng.normal(size=length))


@given(seeds)
def test_short_gaps_are_bridged_and_days_summed_up(seed):
    line = np.r_[1.0, gappy(seed, 38), 2.0]
    seen, t = np.flatnonzero(~np.isnan(line)), np.arange(40)
    width = np.array([seen[seen >= i].min() - seen[seen <= i].max() - 1 for i in t])
    expected = np.where(width <= 2, np.interp(t, seen, line[seen]), np.nan)

    found, (means, peaks) = line[None].copy(), np.empty((2, 1, 10))
    bridge_and_summarise(found, np.array([2]), 4, means, peaks)
    days = np.ma.masked_invalid(expected.reshape(10, 4))
    np.testing.assert_allclose(found[0], expected)
    np.testing.assert_allclose(peaks[0], days.max(1).filled(np.nan))
    np.testing.assert_allclose(means[0], np.where(days.count(1) >= 2, days.mean(1), np.nan))


@given(seeds, st.integers(0, 40))
def test_filling_restores_a_weekly_pattern(seed, first):
    truth = np.resize(np.random.default_rng(seed).normal(size=14), 84).astype(np.float32)
    found = np.where(np.isnan(gappy(seed, 84)), np.float32("nan"), truth)[None]
    found[0, :first], found[0, first : first + 14] = np.nan, truth[first : first + 14]
    fill_by_season(found, 2)
    np.testing.assert_array_equal(found[0], truth)


def analogs_of(values, day=24):
    return Analogs.of(Window.of(values[None], day, np.ones(1), np.full(1, 20_000)))


@given(seeds, st.integers(100, 1100))
def test_mismatches_equal_plain_sums(seed, length):
    analogs = analogs_of(np.random.default_rng(seed).lognormal(size=length))
    tame = np.arcsinh(analogs.values[0] / 2)[::-1][:length]
    weights = 1 / (np.arange(1, 241) + 48)
    weights /= weights.sum()
    gaps = [np.abs(tame[:-lag] - tame[lag:])[:240] for lag in range(1, analogs.reach[0] + 1)]
    totals, known = np.array([(weights[: len(g)] @ g, weights[: len(g)].sum()) for g in gaps]).T
    expected = totals / (totals.sum() / known.sum() + 1e-3) + 1 - known
    np.testing.assert_allclose(analogs.mismatches[0, : len(gaps)], expected, rtol=1e-3)


@given(seeds, st.integers(0, 300))
def test_a_step_replays_the_best_lags_that_reach_back_past_it(seed, step):
    analogs = analogs_of(np.random.default_rng(seed).lognormal(size=1000))
    lags = step + 1 + analogs.mismatches[0, step:].argsort(kind="stable")[:COUNT]
    values, mismatches = analogs.at(np.array([step]))
    np.testing.assert_array_equal(values[0, :, 0], analogs.values[0, step - lags])
    np.testing.assert_array_equal(mismatches[0, :, 0], analogs.mismatches[0, lags - 1])


@given(seeds, st.integers(2, 100))
def test_the_best_analog_carries_any_cycle_on_for_a_year(seed, period):
    cycle = np.random.default_rng(seed).lognormal(size=period)
    analogs, steps = analogs_of(np.resize(cycle, 1008)), np.arange(365 * 24)
    expected = analogs.values[0, steps % period - period]
    np.testing.assert_allclose(analogs.at(steps)[0][0, 0], expected, atol=1e-3)


@given(st.integers(2, 20), st.sampled_from([0, 0.4]))
def test_a_clean_up_every_few_days_is_not_taken_for_growth(period, growth):
    days = np.arange(-42 * 24, 0) / 24
    values = 60 + growth * days + 20 * ((days + 4) % period) / period
    window = Window.of(values[None], 24, np.ones(1), np.full(1, 20_000))
    np.testing.assert_allclose(window.slope * window.unit, growth, atol=0.01)


def test_month_ends_line_up_with_month_ends():
    origin = np.datetime64("2026-03-10")
    ahead = (np.array(["2026-03-31", "2026-04-02"], "datetime64[D]") - origin).astype(int)
    found = origin + months.same_days(np.array([origin.astype(int)]), ahead)[0]
    assert found.T.astype(str).tolist() == [
        ["2026-02-28", "2026-01-31", "2025-12-31"],
        ["2026-03-02", "2026-02-02", "2026-01-02"],
    ]


def test_mixing_equals_plain_sums():
    values = np.random.default_rng(0).lognormal(size=(3, 500))
    window = Window.of(values, 24, np.ones(3), np.full(3, 20_000))
    inputs, weights = (
        step_inputs(window, marked(["cpu"] * 3), np.arange(30)),
        shipped("steps").weights,
    )

    state = inputs.summary.values.astype(float)
    for layer in ("trunk.0", "trunk.1"):
        state = np.maximum(state @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"], 0)
    biases, signal = state @ weights["steps.biases.weight"] + weights["steps.biases.bias"], None
    for layer in range(3):
        matrix = weights[f"steps.{layer}"]
        bias, biases = np.split(biases, [len(matrix)], axis=1)
        signal = (
            matrix @ (np.maximum(signal, 0) if layer else inputs.features.values) + bias[..., None]
        )
    sizes = [3 * inputs.centres.shape[1], 3 * inputs.rises.shape[1], len(RAMPS)]
    candidates, growth, ramps, gates = np.split(signal, np.cumsum(sizes), axis=1)

    def shares(logits):
        powers = np.exp(logits.reshape(3, 3, -1, 30))
        return np.einsum("spkc,pq->skcq", powers / powers.sum(2, keepdims=True), BLEND)

    quantiles = inputs.centres[..., None] + inputs.shapes[:, inputs.shape_of]
    expected = (shares(candidates) * quantiles).sum(1)
    expected += (shares(growth) * inputs.rises[..., None]).sum(1)
    expected += np.einsum("src,rq,s->scq", np.exp(ramps), RAMPS, inputs.noise)
    expected += (gates * inputs.nudges).sum(1)[..., None]
    found = step_quantiles(shipped("steps"), inputs)
    np.testing.assert_allclose(found, np.sort(expected), rtol=2e-3, atol=2e-3)


def test_weights_refuse_features_that_they_were_not_trained_on():
    window = Window.of(np.ones((1, 50)), 24, np.ones(1), np.full(1, 20_000))
    inputs = step_inputs(window, marked(["cpu"]), np.arange(3))
    renamed = replace(inputs.summary, names=("moon[3]", *inputs.summary.names[1:]))
    with pytest.raises(RuntimeError, match="moon"):
        step_quantiles(shipped("steps"), replace(inputs, summary=renamed))
