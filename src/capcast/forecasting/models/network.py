"""A network with one sigmoid hidden layer and a sigmoid output for each bin, and its training.

Each layer's weights are a matrix [input, unit], whose last row holds the biases.

Outputs start equal, and those that are never a target get the same updates for ever. So one output
stands in for all of them, counted `copies` times in the hidden layer's error. That gives the very
same network for the work of k + 1 outputs instead of 200.
"""

import numpy as np

from capcast.compiled import finite_kernel, kernel
from capcast.forecasting.grid import Floats
from capcast.forecasting.models.columns import Counts

BINS = 200
HIDDEN = 8
EPOCHS = 100
STARTING_BIAS = -float(np.log(BINS - 1))  # every bin starts as likely as any other

Layers = tuple[Floats, Floats]


def starting_weights(inputs: int, seed: int) -> Floats:
    """The hidden layer's. A network with fewer inputs takes the last rows."""
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (inputs + 1, HIDDEN))[::-1].copy()


@kernel
def forecast_each(
    values: Floats,
    ranges: Floats,
    settings: Floats,
    start: Floats,
    cuts: Counts,
    predicted: Floats,
) -> None:
    """Train a network at each of `cuts[series]`, on the last n + k samples, whatever their gaps.

    A series has `ranges` (lowest, bin width) and `settings` (n, k, λ).
    """
    for row in range(len(cuts)):
        lags, wanted = int(settings[row, 0]), int(settings[row, 0] + settings[row, 1])
        recent = np.empty(wanted)
        for i, cut in enumerate(cuts[row]):
            first = wanted
            for column in range(cut - 1, -1, -1):
                if first and not np.isnan(values[row, column]):
                    first -= 1
                    recent[first] = (values[row, column] - ranges[row, 0]) / ranges[row, 1]
            if wanted - first > lags:
                ahead = predicted[row, i]
                _forecast(recent[first:], start[len(start) - lags - 1 :], settings[row, 2], ahead)
                for step in range(len(ahead)):
                    ahead[step] = ranges[row, 0] + ranges[row, 1] * ahead[step]


@finite_kernel
def _forecast(recent: Floats, start: Floats, rate: float, ahead: Floats) -> None:
    """Train on `recent`, measured in bins, then feed each prediction back in as an input."""
    lags, known = len(start) - 1, len(recent)
    mean = variance = 0.0
    for value in recent:
        mean += value / known
    for value in recent:
        variance += (value - mean) * (value - mean) / known
    spread = max(np.sqrt(variance), 1.0)
    inputs = np.empty(known + len(ahead))
    for i in range(known):
        inputs[i] = (recent[i] - mean) / spread

    bins, targets, used = np.empty(known, np.int64), np.empty(known - lags, np.int64), 0
    for i in range(known - lags):
        bins[used] = min(max(int(recent[lags + i] + 1e-9), 0), BINS - 1)
        targets[i] = 0
        while bins[targets[i]] != bins[used]:
            targets[i] += 1
        used += targets[i] == used

    layers = start.copy(), np.zeros((HIDDEN + 1, used + 1))
    hidden, outputs, copies = np.ones(HIDDEN + 1), np.empty(used + 1), np.empty(used + 1)
    for unit in range(used + 1):
        layers[1][HIDDEN, unit], copies[unit] = STARTING_BIAS, 1 if unit < used else BINS - used
    for _ in range(EPOCHS):
        for i, target in enumerate(targets):
            learn(layers, inputs[i : i + lags], target, copies, rate, hidden, outputs)

    for step in range(len(ahead)):
        respond(layers, inputs[known + step - lags : known + step], hidden, outputs)
        likeliest = 0
        for unit in range(used):
            likeliest = unit if outputs[unit] > outputs[likeliest] else likeliest
        ahead[step] = bins[likeliest] + 0.5
        inputs[known + step] = (ahead[step] - mean) / spread


@finite_kernel
def respond(layers: Layers, inputs: Floats, hidden: Floats, outputs: Floats) -> None:
    """Fill `hidden`, whose last entry stays 1 for the biases, and `outputs` before their sigmoid."""
    first, second = layers
    for j in range(HIDDEN):
        net = first[len(inputs), j]
        for i in range(len(inputs)):
            net += first[i, j] * inputs[i]
        hidden[j] = _sigmoid(net)
    for unit in range(len(outputs)):
        net = 0.0
        for j in range(HIDDEN + 1):
            net += second[j, unit] * hidden[j]
        outputs[unit] = net


@finite_kernel
def learn(
    layers: Layers,
    inputs: Floats,
    target: int,
    copies: Floats,
    rate: float,
    hidden: Floats,
    errors: Floats,
) -> None:
    """One step of backpropagation. The outputs' error, t - y, is the gradient of cross-entropy."""
    first, second = layers
    respond(layers, inputs, hidden, errors)
    for unit in range(len(errors)):
        errors[unit] = (unit == target) - _sigmoid(errors[unit])
    for j in range(HIDDEN + 1):
        blame = 0.0
        for unit in range(len(errors)):
            blame += copies[unit] * errors[unit] * second[j, unit]
            second[j, unit] += rate * errors[unit] * hidden[j]
        if j < HIDDEN:
            change = rate * blame * hidden[j] * (1 - hidden[j])
            first[len(inputs), j] += change
            for i in range(len(inputs)):
                first[i, j] += change * inputs[i]


@finite_kernel
def _sigmoid(net: float) -> float:
    return 1 / (1 + np.exp(min(-net, 500.0)))
