"""The shipped network: it reads a series' summary, then weighs a question's candidates.

For each column it gives, in this order:
- softmax weights over the candidates, for the lower tail, the middle and the upper tail;
- the same over the ways of growing;
- the logarithm of how much of each ramp to add, which widens the tails past any candidate;
- how much of each nudge to add.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default.head_inputs import HeadInputs
from capcast.forecasting.levels import LEVELS, LOGITS, logit
from capcast.runtime.compiled import finite_kernel

WEIGHTS = Path(__file__).with_name("weights.npz")
MAX_LOGIT = 25.0
_NO_BOUND = 1e30

_ANCHORS = logit([0.05, 0.5, 0.95])
BLEND = np.array([np.interp(LOGITS, _ANCHORS, part) for part in np.eye(3)], np.float32)
"""[part, LEVELS]: how much each level follows the lower tail, the middle and the upper tail."""
RAMPS = np.array(
    [np.minimum(LOGITS - start, 0) for start in logit([0.5, 0.2, 0.05])]
    + [np.maximum(LOGITS - start, 0) for start in logit([0.5, 0.8, 0.9, 0.95, 0.99])],
    np.float32,
)
_LEVEL_COUNT = len(LEVELS)
_CACHED_COLUMNS = 1400  # taken through the layers at once, so that they stay in the cache


@dataclass(frozen=True, eq=False)
class Network:
    weights: Mapping[str, Floats]

    def answer(self, head: str, summary: Floats, inputs: HeadInputs) -> Floats:
        """[series, column, LEVELS]. Each series has matrix products of its own, so that not even
        the rounding depends on the batch."""
        layers = [self.weights[f"{head}.{layer}"] for layer in range(3)]
        edges = np.cumsum([len(layer) for layer in layers[:2]])
        biases = [part.copy() for part in np.split(self._biases(head, summary), edges, axis=1)]
        bounds = [(0.0, _NO_BOUND), (0.0, _NO_BOUND), (-MAX_LOGIT, MAX_LOGIT)]

        count, _, columns = inputs.features.shape
        mixed = np.empty((count, columns, _LEVEL_COUNT), np.float32)
        block = max(_CACHED_COLUMNS // columns, 1)
        for start in range(0, count, block):
            rows = slice(start, start + block)
            signal = inputs.features[rows]
            for layer, bias, bound in zip(layers, biases, bounds, strict=True):
                signal = layer @ signal
                _shift_and_clip(signal, bias[rows], *bound)
            positive = signal[:, : -inputs.nudges.shape[1]]
            np.exp(positive, out=positive)
            candidates = inputs.centres[rows], inputs.shapes[rows], inputs.shape_of
            additions = inputs.rises[rows], inputs.nudges[rows], inputs.noise[rows]
            _mix(signal, *candidates, *additions, mixed[rows])
        mixed.sort()
        return mixed

    def _biases(self, head: str, summary: Floats) -> Floats:
        """All that a head learns of a series as a whole comes as a bias on each of its units."""

        def linear(name: str, state: Floats) -> Floats:
            total = np.tile(self.weights[f"{name}.bias"], (len(state), 1))
            _add_product(state, self.weights[f"{name}.weight"], total)
            return total

        state = np.maximum(linear("trunk.0", summary), 0)
        return linear(f"{head}.biases", np.maximum(linear("trunk.1", state), 0))


@cache
def shipped() -> Network:
    with np.load(WEIGHTS) as stored:
        return Network({name: stored[name].astype(np.float32) for name in stored})


@finite_kernel
def _add_product(state: Floats, weights: Floats, total: Floats) -> None:
    """Add `state @ weights`. Most units are at 0, and skipping them beats BLAS on single rows."""
    for s in range(len(state)):
        for i in range(len(weights)):
            value = state[s, i]
            if value != 0:
                for j in range(total.shape[1]):
                    total[s, j] += value * weights[i, j]


@finite_kernel
def _shift_and_clip(signal: Floats, shifts: Floats, low: float, high: float) -> None:
    least, most = np.float32(low), np.float32(high)
    for s in range(signal.shape[0]):
        for row in range(signal.shape[1]):
            shift = shifts[s, row]
            for c in range(signal.shape[2]):
                signal[s, row, c] = min(max(signal[s, row, c] + shift, least), most)


@finite_kernel
def _mix(
    signal: Floats,
    centres: Floats,
    shapes: Floats,
    shape_of: NDArray[np.int64],
    rises: Floats,
    nudges: Floats,
    noise: Floats,
    mixed: Floats,
) -> None:
    """Weighted sums of candidates. The inner loops run along columns or along levels."""
    count, columns, ways = centres.shape[1], centres.shape[2], rises.shape[1]
    first_ramp = 3 * (count + ways)
    shift = np.empty((3, columns), np.float32)
    for s in range(len(signal)):
        weights = signal[s]
        for part in range(3):
            shift[part] = 0
            _add_mixture(weights[part * count : (part + 1) * count], centres[s], shift[part])
            first = 3 * count + part * ways
            _add_mixture(weights[first : first + ways], rises[s], shift[part])
            for n in range(nudges.shape[1]):
                for c in range(columns):
                    shift[part, c] += weights[first_ramp + len(RAMPS) + n, c] * nudges[s, n, c]
        for c in range(columns):
            low, mid, high = shift[0, c], shift[1, c], shift[2, c]
            for q in range(_LEVEL_COUNT):
                mixed[s, c, q] = low * BLEND[0, q] + mid * BLEND[1, q] + high * BLEND[2, q]
            for r in range(len(RAMPS)):
                width = weights[first_ramp + r, c] * noise[s]
                for q in range(_LEVEL_COUNT):
                    mixed[s, c, q] += width * RAMPS[r, q]
            for k in range(count):
                shape = shape_of[k, c]
                if shape:
                    low, mid = weights[k, c], weights[count + k, c]
                    high = weights[2 * count + k, c]
                    for q in range(_LEVEL_COUNT):
                        weight = low * BLEND[0, q] + mid * BLEND[1, q] + high * BLEND[2, q]
                        mixed[s, c, q] += weight * shapes[s, shape, q]


@finite_kernel
def _add_mixture(weights: Floats, values: Floats, total: Floats) -> None:
    """Make each column of `weights` sum to 1, and add the weighted `values` to `total`."""
    scale = np.zeros(len(total), np.float32)
    for k in range(len(weights)):
        for c in range(len(total)):
            scale[c] += weights[k, c]
    for c in range(len(total)):
        scale[c] = np.float32(1) / scale[c]
    for k in range(len(weights)):
        for c in range(len(total)):
            weights[k, c] *= scale[c]
            total[c] += weights[k, c] * values[k, c]
