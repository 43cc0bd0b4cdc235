"""Networks with one sigmoid hidden layer and a sigmoid output for each bin, and their training.

One network is too small to keep a processor busy, so many train side by side, one in each *lane*
of every array's last axis. A layer's weights are [input, unit, lane]; the last input is the bias.

Outputs start equal, and those that are never a target get the same updates for ever. So one output
stands in for all the rest, counted `copies` times in the hidden layer's error. That gives the very
same network for the work of k + 1 outputs instead of 200.
"""

from math import factorial

import numpy as np

from capcast.core.arrays import Floats
from capcast.runtime.compiled import finite_kernel

BINS = 200
HIDDEN = 8
EPOCHS = 100
STARTING_BIAS = -float(np.log(BINS - 1))  # every bin starts as likely as any other

_LANES = 64
_ZERO, _ONE = np.float32(0), np.float32(1)  # a plain number would double the precision and the time
_SERIES = tuple(np.float32(1 / (16**power * factorial(power))) for power in range(7, -1, -1))
_SATURATED = np.float32(16)


def starting_weights(lags: int, seed: int) -> Floats:
    """The hidden layer's."""
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (lags + 1, HIDDEN)).astype(np.float32)


def likeliest_bins(recent: Floats, start: Floats, rate: float, steps: int) -> Floats:
    """[network, step] of the middles of the bins that each predicts, fed its own predictions.

    A row of `recent` has a network's n + k values, in bin widths, with NaN before a shorter past.
    """
    lags, count = len(start) - 1, len(recent)
    mean = np.nanmean(recent, axis=1, keepdims=True)
    spread = np.maximum(np.nanstd(recent, axis=1, keepdims=True), 1)
    known = ~np.isnan(recent[:, :-lags])
    bins = np.where(known, np.floor(recent[:, lags:] + 1e-9).clip(0, BINS - 1), -1)
    # Each pattern's target is the output of the first pattern with the same bin.
    targets = (bins[:, :, None] == bins[:, None, :]).argmax(axis=2).astype(float)
    inputs = np.pad(np.nan_to_num((recent - mean) / spread), ((0, 0), (0, steps)))
    lanes = [_in_lanes(a) for a in (inputs, targets, rate * known, (bins + 0.5 - mean) / spread)]

    outputs = bins.shape[1] + 1
    copies = np.array([1] * (outputs - 1) + [BINS - outputs + 1], np.float32)
    for own_inputs, own_targets, rates, middles in zip(*lanes, strict=True):
        first = start[..., None].repeat(_LANES, axis=2)
        second = np.zeros((HIDDEN + 1, outputs, _LANES), np.float32)
        second[HIDDEN] = STARTING_BIAS
        train(first, second, own_inputs, own_targets, rates, copies, EPOCHS)
        _extend(first, second, own_inputs, middles)
    ahead = lanes[0].mT.reshape(-1, inputs.shape[1])[:count, -steps:]
    return np.floor(ahead * spread + mean) + 0.5


def _in_lanes(rows: Floats) -> Floats:
    """[group, column, lane]. Groups are always full, so a network's arithmetic never varies."""
    padded = np.pad(rows, ((0, -len(rows) % _LANES), (0, 0)))
    return padded.reshape(-1, _LANES, rows.shape[1]).mT.astype(np.float32, order="C")


@finite_kernel
def train(
    first: Floats,
    second: Floats,
    inputs: Floats,
    targets: Floats,
    rates: Floats,
    copies: Floats,
    epochs: int,
) -> None:
    """Backpropagation, a pattern at a time. The error t - y is the gradient of cross-entropy."""
    lags, lanes = len(first) - 1, inputs.shape[1]
    hidden = np.ones((HIDDEN + 1, lanes), np.float32)
    errors, blame = np.empty((len(copies), lanes), np.float32), np.empty(lanes, np.float32)
    for _ in range(epochs):
        for at in range(len(targets)):
            _respond(first, second, inputs, at, hidden, errors)
            for unit in range(len(copies)):
                for lane in range(lanes):
                    wanted = _ONE if targets[at, lane] == np.float32(unit) else _ZERO
                    errors[unit, lane] = rates[at, lane] * (wanted - _sigmoid(errors[unit, lane]))
            for j in range(HIDDEN + 1):
                for lane in range(lanes):
                    blame[lane] = 0
                for unit, weight in enumerate(copies):
                    for lane in range(lanes):
                        blame[lane] += weight * errors[unit, lane] * second[j, unit, lane]
                        second[j, unit, lane] += errors[unit, lane] * hidden[j, lane]
                if j < HIDDEN:
                    for lane in range(lanes):
                        blame[lane] *= hidden[j, lane] * (_ONE - hidden[j, lane])
                        first[lags, j, lane] += blame[lane]
                    for i in range(lags):
                        for lane in range(lanes):
                            first[i, j, lane] += blame[lane] * inputs[at + i, lane]


@finite_kernel
def _extend(first: Floats, second: Floats, inputs: Floats, middles: Floats) -> None:
    """Fill the end of `inputs`, each with the middle of the bin whose output is highest."""
    lags, lanes = len(first) - 1, inputs.shape[1]
    hidden = np.ones((HIDDEN + 1, lanes), np.float32)
    outputs = np.empty((len(middles) + 1, lanes), np.float32)
    for at in range(len(middles), len(inputs) - lags):
        _respond(first, second, inputs, at, hidden, outputs)
        for lane in range(lanes):
            best = 0
            for unit in range(len(middles)):
                best = unit if outputs[unit, lane] > outputs[best, lane] else best
            inputs[at + lags, lane] = middles[best, lane]


@finite_kernel
def _respond(
    first: Floats, second: Floats, inputs: Floats, at: int, hidden: Floats, outputs: Floats
) -> None:
    """Answer the inputs from `at` on. `outputs` are left as they are before their sigmoid."""
    lags, lanes = len(first) - 1, inputs.shape[1]
    for j in range(HIDDEN):
        for lane in range(lanes):
            hidden[j, lane] = first[lags, j, lane]
        for i in range(lags):
            for lane in range(lanes):
                hidden[j, lane] += first[i, j, lane] * inputs[at + i, lane]
        for lane in range(lanes):
            hidden[j, lane] = _sigmoid(hidden[j, lane])
    for unit in range(len(outputs)):
        for lane in range(lanes):
            net = second[HIDDEN, unit, lane]
            for j in range(HIDDEN):
                net += second[j, unit, lane] * hidden[j, lane]
            outputs[unit, lane] = net


@finite_kernel
def _sigmoid(net: np.float32) -> np.float32:
    """exp(x) as the 16th power of a series for exp(x / 16), which unlike `exp` is vectorised."""
    x, power = min(max(-net, -_SATURATED), _SATURATED), _ZERO
    for coefficient in _SERIES:
        power = power * x + coefficient
    for _ in range(4):
        power *= power
    return _ONE / (_ONE + power)
