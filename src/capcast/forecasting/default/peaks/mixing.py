"""From the peak network's outputs to quantiles. Training runs the same sums on its tensors.

For each lead the network gives softmax weights over the centres and over the rises, each for the
lower tail, the middle and the upper tail, and the logarithm of how much of each ramp to add.

A capacity is news too: an idle machine that wakes takes a share of its own size. A second head says
what share of the room left each quantile takes. So a capacity raises only the quantiles under it,
and never the chance of passing it.
"""

from types import ModuleType
from typing import Any

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.resources import Resource
from capcast.forecasting.default.network import Features, Network
from capcast.forecasting.default.peaks.inputs import CALENDAR, PeakInputs
from capcast.forecasting.levels import BLEND, LEVELS, MEDIAN, RAMPS

OF_A_MACHINE = (Resource.CPU, Resource.MEMORY)  # what leaps toward its capacity
ROOM_FEATURES = ("timing[2]", "how full[4]")

type Array = Any  # of NumPy or PyTorch

_RARE = LEVELS.tolist().index(0.95)
_SO_FAR = np.triu(np.ones((len(LEVELS), len(LEVELS)), np.float32))


def peak_quantiles(
    network: Network, inputs: PeakInputs, capacities: Floats
) -> tuple[Floats, Floats, Floats]:
    """[series, lead, LEVELS], and [series, lead] of the growth and the season in its median."""
    state = network.state(inputs.summary)
    outputs = network.outputs("peaks", network.biases("peaks", state), inputs.features)
    quantiles, weights, growth = mixed(np, outputs, inputs.centres, inputs.rises, inputs.reference)
    quantiles.sort()
    # A machine that was busy last month may be again, however idle it has been since.
    np.maximum(quantiles[..., _RARE:], inputs.precedent[..., None], out=quantiles[..., _RARE:])
    above = (inputs.centres[:, CALENDAR] - inputs.reference[:, None]).clip(0)
    season = (weights[:, CALENDAR] * above).sum(1)

    floor, height = inputs.floor[:, None], inputs.height[:, None]
    quantiles = floor[..., None] + height[..., None] * quantiles
    if len(rows := np.flatnonzero(capacities > 0)):
        full = quantiles[rows] / capacities[rows, None, None]
        features = room_features(np, full.astype(np.float32), inputs.timing[rows])
        known = Features(ROOM_FEATURES, features)
        outputs = network.outputs("leaps", network.biases("leaps", inputs.traits[rows]), known)
        quantiles[rows] += (leaps(np, outputs) * (1 - full).clip(0)) * capacities[rows, None, None]
    return quantiles, height * growth, height * season


def mixed(
    xp: ModuleType, outputs: Array, centres: Array, rises: Array, reference: Array
) -> tuple[Array, Array, Array]:
    """[series, lead, LEVELS]; the middle's weights on the centres; and its rise."""
    count, _, columns = outputs.shape
    positive, edge = xp.exp(outputs), 3 * centres.shape[1]
    weights, growth = (
        part.reshape(count, 3, -1, columns)
        for part in (positive[:, :edge], positive[:, edge : -len(RAMPS)])
    )
    totals = weights.sum(2)
    level = (weights * centres[:, None]).sum(2) / totals
    rise = (growth * rises[:, None]).sum(2) / growth.sum(2)
    widths = positive[:, -len(RAMPS) :] * (0.03 * (reference + rise[:, 1] + 0.01))[:, None]
    quantiles = (level + rise).mT @ xp.asarray(BLEND) + widths.mT @ xp.asarray(RAMPS)
    return quantiles, weights[:, 1] / totals[:, 1:2], rise[:, 1]


def room_features(xp: ModuleType, full: Array, timing: Array) -> Array:
    """[series, feature, lead], from quantiles as shares of the capacity."""
    some = full[..., [MEDIAN, _RARE]].mT.clip(0, 2)
    return xp.concatenate([timing, 3 * some, xp.log(some + 0.003)], 1)


def leaps(xp: ModuleType, outputs: Array) -> Array:
    """[series, lead, LEVELS], rising from 0 toward 1."""
    return -xp.expm1(-(xp.exp(outputs).mT @ xp.asarray(_SO_FAR)))
