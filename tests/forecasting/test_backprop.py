import numpy as np
import pytest
from fleets import history

import capcast
from capcast import ModelOptions
from capcast.forecasting.classical import network
from capcast.forecasting.classical.network import BINS, HIDDEN, STARTING_BIAS


def sigmoid(net):
    return 1 / (1 + np.exp(-net))


def respond(first, second, inputs):
    hidden = np.r_[sigmoid(np.r_[inputs, 1] @ first), 1]
    return hidden, sigmoid(hidden @ second)


def textbook(recent, first, rate, steps):
    """The paper's network as it is written, with all 200 outputs."""
    lags, first, second = len(first) - 1, first.astype(float), np.zeros((HIDDEN + 1, BINS))
    second[-1] = STARTING_BIAS
    inputs = list((recent - recent.mean()) / recent.std())
    for _ in range(network.EPOCHS):
        for at, value in enumerate(recent[lags:]):
            hidden, outputs = respond(first, second, inputs[at : at + lags])
            error = np.eye(BINS)[int(value)] - outputs
            blame = (second @ error * hidden * (1 - hidden))[:-1]
            second += rate * np.outer(hidden, error)
            first += rate * np.outer([*inputs[at : at + lags], 1], blame)
    middles = []
    for _ in range(steps):
        middles.append(respond(first, second, inputs[-lags:])[1].argmax() + 0.5)
        inputs.append((middles[-1] - recent.mean()) / recent.std())
    return middles


def forecast(*rows, hours=6, unit="%", **options):
    chosen = ModelOptions(**options)
    fleet = history(*rows, unit=unit)
    return capcast.forecast(fleet, horizon=f"{hours}h", step="1h", model="backprop", options=chosen)


@pytest.mark.parametrize("seed", range(3))
def test_a_training_step_follows_the_numerical_gradient(seed):
    rng, copies, target = np.random.default_rng(seed), np.array([1, 1, 1, 5.0]), 2
    layers = [rng.normal(0, 0.7, shape) for shape in ((4, HIDDEN), (HIDDEN + 1, 4))]
    inputs = rng.normal(size=3)

    def cross_entropy():
        outputs = respond(*layers, inputs)[1]
        return -copies @ np.log(np.where(np.arange(4) == target, outputs, 1 - outputs))

    def descent(layer, place):
        layer[place] += 1e-6
        above = cross_entropy()
        layer[place] -= 1e-6
        return (cross_entropy() - above) / 1e-6

    trained = [layer[..., None].astype(np.float32) for layer in layers]
    pattern = (np.array(a, np.float32)[:, None].copy() for a in (inputs, [target], [1]))
    network.train(*trained, *pattern, copies.astype(np.float32), 1)
    # An output that stands for five moves as any one of them would.
    for before, after, share in zip(layers, trained, (1, copies), strict=True):
        numerical = np.reshape([descent(before, p) for p in np.ndindex(before.shape)], before.shape)
        np.testing.assert_allclose(after[..., 0] - before, numerical / share, atol=1e-4)


def test_the_fast_networks_predict_as_the_textbook_one():
    recent, start = (
        np.random.default_rng(0).uniform(20, 30, (6, 14)),
        network.starting_weights(7, 0),
    )
    expected = [textbook(row, start, 0.65, 4) for row in recent]
    np.testing.assert_array_equal(network.likeliest_bins(recent, start, 0.65, 4), expected)


def test_it_learns_a_short_cycle_and_predicts_the_middles_of_half_point_bins():
    result = forecast(np.tile([10.1, 55.6, 80.0], 20))
    np.testing.assert_allclose(result.quantiles([0.5]).ravel(), [10.25, 55.75, 80.25] * 2)
    assert result.details.row(0) == (7, 7, 0.65, 0.5, None)


def test_other_units_get_200_bins_over_their_range():
    assert forecast(np.linspace(1e9, 8e9, 50), unit="bytes").details["bin_width"][0] == 4e7


def test_tuning_picks_for_each_series_and_beats_the_papers_setting_on_a_daily_cycle():
    day = np.random.default_rng(0).uniform(5, 95, 24)
    rows = np.tile(day, 10), np.full(240, 30.0)
    tuned, usual = (forecast(*rows, hours=24, tune=tune) for tune in (True, False))
    errors = [np.abs(r.quantiles([0.5])[0, :, 0] - day).mean() for r in (tuned, usual)]
    assert errors[0] < 0.5 < errors[1]
    assert tuned.details["patterns"][0] >= 24
    assert tuned.details.row(1)[:3] == (7, 7, 0.65)


def test_tuning_leaves_alone_what_was_given():
    result = forecast(np.tile([10, 20, 30, 40, 50], 20), tune=True, lags=2, learning_rate=0.3)
    assert result.details.select("lags", "learning_rate").row(0) == (2, 0.3)


def test_the_seed_sets_the_starting_weights():
    rows = np.random.default_rng(0).uniform(0, 100, (8, 40))
    assert (forecast(*rows, seed=1).quantiles() != forecast(*rows, seed=2).quantiles()).any()
