"""The quantile levels at which distributions are kept, and reading between them.

A quantile function is linear in the logit of the level between two kept levels, and goes on along
the outermost pieces, which makes its tails exponential.
"""

import numpy as np
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats

LEVELS = np.array(
    [0.002, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.99, 0.998]
)
TENTH, MEDIAN, NINTH = 3, 7, 11  # their places among LEVELS


def logit(levels: ArrayLike) -> Floats:
    shares = np.asarray(levels, dtype=float)
    return np.log(shares / (1 - shares))


def expit(logits: ArrayLike) -> Floats:
    return 1 / (1 + np.exp(-np.asarray(logits)))


LOGITS = logit(LEVELS)
BLEND = np.array([np.interp(LOGITS, logit([0.05, 0.5, 0.95]), x) for x in np.eye(3)], np.float32)
"""[part, LEVELS]: how much each level follows the lower tail, the middle and the upper tail."""
RAMPS = np.array(
    [np.minimum(LOGITS - start, 0) for start in logit([0.5, 0.2, 0.05])]
    + [np.maximum(LOGITS - start, 0) for start in logit([0.5, 0.8, 0.9, 0.95, 0.99])],
    np.float32,
)
"""[ramp, LEVELS]: ways to widen a tail, each from a level outward."""


def quantiles_at(kept: Floats, levels: ArrayLike) -> Floats:
    """Read `kept[..., LEVELS]` at `levels[..., any number]`, whose leading axes broadcast."""
    if levels is LEVELS:
        return kept
    wanted = logit(levels)
    piece = np.searchsorted(LOGITS, wanted, side="right").clip(1, len(LOGITS) - 1) - 1
    share = (wanted - LOGITS[piece]) / np.diff(LOGITS)[piece]
    if piece.ndim == 1:
        low, high = kept[..., piece], kept[..., piece + 1]
    else:
        piece = piece.reshape((1,) * (kept.ndim - piece.ndim) + piece.shape)
        low, high = (np.take_along_axis(kept, index, -1) for index in (piece, piece + 1))
    return low + share.astype(kept.dtype) * (high - low)


def level_of(kept: Floats, values: Floats) -> Floats:
    """The chance of being at or under `values[...]`: the inverse of `quantiles_at`."""
    piece = (kept <= values[..., None]).sum(-1, keepdims=True).clip(1, len(LOGITS) - 1) - 1
    low, high = (np.take_along_axis(kept, index, -1)[..., 0] for index in (piece, piece + 1))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        share = np.where((values == low) & (low == high), np.inf, (values - low) / (high - low))
        return expit(LOGITS[piece[..., 0]] + share * np.diff(LOGITS)[piece[..., 0]])
