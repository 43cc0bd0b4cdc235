"""Each of the default model's kernels against a slow twin."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from capcast.forecasting.default import months
from capcast.forecasting.default.gaps import bridge_and_summarise, fill_by_season
from capcast.forecasting.default.network import BLEND, RAMPS, shipped
from capcast.forecasting.default.steps import ask_steps
from capcast.forecasting.default.study import Study
from capcast.forecasting.default.window import Window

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
    study = Study.of(Window.of(values, 24, np.ones(3), np.full(3, 20_000)))
    question, weights = ask_steps(study, np.arange(30)), shipped().weights

    state = study.summary.astype(float)
    for layer in ("trunk.0", "trunk.1"):
        state = np.maximum(state @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"], 0)
    biases, signal = state @ weights["steps.biases.weight"] + weights["steps.biases.bias"], None
    for layer in range(3):
        matrix = weights[f"steps.{layer}"]
        bias, biases = np.split(biases, [len(matrix)], axis=1)
        signal = matrix @ (np.maximum(signal, 0) if layer else question.features) + bias[..., None]
    sizes = [3 * question.centres.shape[1], 3 * question.rises.shape[1], len(RAMPS)]
    candidates, growth, ramps, gates = np.split(signal, np.cumsum(sizes), axis=1)

    def shares(logits):
        powers = np.exp(logits.reshape(3, 3, -1, 30))
        return np.einsum("spkc,pq->skcq", powers / powers.sum(2, keepdims=True), BLEND)

    quantiles = question.centres[..., None] + question.shapes[:, question.shape_of]
    expected = (shares(candidates) * quantiles).sum(1)
    expected += (shares(growth) * question.rises[..., None]).sum(1)
    expected += np.einsum("src,rq,s->scq", np.exp(ramps), RAMPS, question.noise)
    expected += (gates * question.nudges).sum(1)[..., None]
    found = shipped().answer("steps", study.summary, question)
    np.testing.assert_allclose(found, np.sort(expected), rtol=2e-3, atol=2e-3)
