"""From the step network's outputs to quantiles.

For each step the network gives, in this order:
- softmax weights over the candidates, for the lower tail, the middle and the upper tail;
- the same over the ways of growing;
- the logarithm of how much of each ramp to add, which widens the tails past any candidate;
- how much of each nudge to add.
"""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default.network import Network
from capcast.forecasting.default.steps.inputs import StepInputs
from capcast.forecasting.levels import BLEND, LEVELS, RAMPS
from capcast.runtime.compiled import finite_kernel

_LEVEL_COUNT = len(LEVELS)
_CACHED_COLUMNS = 1400  # taken through the layers at once, so that they stay in the cache


def step_quantiles(network: Network, inputs: StepInputs) -> Floats:
    """[series, step, LEVELS] in the window's unit."""
    biases = network.biases("steps", network.state(inputs.summary))
    count, _, columns = inputs.centres.shape
    mixed = np.empty((count, columns, _LEVEL_COUNT), np.float32)
    block = max(_CACHED_COLUMNS // columns, 1)
    for start in range(0, count, block):
        rows = slice(start, start + block)
        signal = network.outputs("steps", biases, inputs.features, rows)
        positive = signal[:, : -inputs.nudges.shape[1]]
        np.exp(positive, out=positive)
        candidates = inputs.centres[rows], inputs.shapes[rows], inputs.shape_of
        additions = inputs.rises[rows], inputs.nudges[rows], inputs.noise[rows]
        _mix(signal, *candidates, *additions, mixed[rows])
    mixed.sort()
    return mixed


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
