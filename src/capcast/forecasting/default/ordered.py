"""Order statistics along the last axis of a batch."""

from functools import cache

import numpy as np

from capcast.core.arrays import Floats
from capcast.forecasting.levels import LEVELS
from capcast.runtime.compiled import finite_kernel

_FEW = 7  # cycles: NumPy spends longer starting on so short a row than sorting it


def median_of_seen(values: Floats) -> Floats:
    """The median without NaN, and 0 where all are NaN."""
    ordered, seen = np.sort(values), (~np.isnan(values)).sum(-1, keepdims=True)
    middle = np.concatenate([np.maximum(seen - 1, 0) // 2, seen // 2], axis=-1)
    return np.where(seen[..., 0] > 0, np.take_along_axis(ordered, middle, -1).mean(-1), 0)


def mean_of_seen(values: Floats) -> Floats:
    """The mean without NaN, and 0 where all are NaN."""
    seen = ~np.isnan(values)
    return np.where(seen, values, 0).sum(-1) / np.maximum(seen.sum(-1), 1).astype(values.dtype)


def by_slot(cycles: Floats) -> Floats:
    """Sorted [series, slot, cycle] from [series, cycle, slot]."""
    if cycles.shape[1] > _FEW:
        pools = cycles.swapaxes(1, 2).copy()
        pools.sort()
        return pools
    ordered = cycles.copy()
    _sort_across(ordered)
    return ordered.swapaxes(1, 2)


@finite_kernel
def _sort_across(cycles: Floats) -> None:
    """Insertion sort along the middle axis, with every slot in step and so with no branches."""
    for s in range(len(cycles)):
        for last in range(1, cycles.shape[1]):
            for i in range(last, 0, -1):
                low, high = cycles[s, i - 1], cycles[s, i]
                for slot in range(len(low)):
                    low[slot], high[slot] = min(low[slot], high[slot]), max(low[slot], high[slot])


def middle(ordered: Floats) -> Floats:
    count = ordered.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def at_levels(ordered: Floats) -> Floats:
    """[series, pool, LEVELS] from sorted [series, pool, member]."""
    return ordered @ _interpolation(ordered.shape[-1])


@cache
def _interpolation(count: int) -> Floats:
    position = (LEVELS * count - 0.5).clip(0, count - 1)
    return (1 - np.abs(np.arange(count)[:, None] - position)).clip(0).astype(np.float32)
