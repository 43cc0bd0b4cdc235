"""A moving average, to take before a fit."""

import numpy as np

from capcast.core.arrays import Floats


def smoothed(values: Floats, width: int) -> Floats:
    """The mean of about `width` steps around each sample. Gaps stay gaps.

    Towards a series' ends the average narrows on both sides, so it never bends a straight line.
    """
    seen, columns = ~np.isnan(values), np.arange(values.shape[1])
    after_first = columns - seen.argmax(axis=1, keepdims=True)
    before_last = columns[::-1] - seen[:, ::-1].argmax(axis=1, keepdims=True)
    radius = np.minimum(after_first, before_last).clip(0, width // 2)

    def around(addends: Floats) -> Floats:
        totals = np.pad(addends.cumsum(axis=1), ((0, 0), (1, 0)))
        high, low = columns + radius + 1, columns - radius
        return np.take_along_axis(totals, high, 1) - np.take_along_axis(totals, low, 1)

    means = around(np.where(seen, values, 0)) / np.maximum(around(seen.astype(float)), 1)
    return np.where(seen, means, np.nan)
