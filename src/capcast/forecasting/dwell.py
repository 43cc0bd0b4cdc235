"""From a percentile of samples to a percentile of the steps' peaks.

A model sees one peak a step, but a percentile counts the source's own samples. The last fortnight
tells how the two compare: a level that 1% of samples pass may be passed by 6% of hourly peaks.
"""

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY
from capcast.forecasting.grid import Grid
from capcast.runtime.compiled import kernel

_SPAN = 14 * DAY
_MOST_STEPS = 0.5  # the upper half of the peaks says most about high use


def allowance(past: Grid, percentiles: Floats) -> tuple[Floats, Floats]:
    """The share of steps that may peak above a level, and the factor from that level to demand."""
    shares, factors = 1 - percentiles / 100, np.ones(len(past))
    history, step = past.history, past.horizon.step
    start, columns = past.horizon.start, max(_SPAN // step, 14)
    rows = np.flatnonzero((shares > 0) & (1.5 * history.steps < step))
    if len(rows):
        since = start - columns * step
        wanted = _levels(history.offsets, history.times, history.values, rows, since, start, shares)
        peaks = np.sort(past.values[rows, -columns:], axis=1)
        seen = np.maximum((~np.isnan(peaks)).sum(1), 1)
        passing = (peaks > wanted[:, None]).sum(1) / seen
        shares[rows] = np.maximum(shares[rows], np.minimum(passing, _MOST_STEPS))
        found = peaks[np.arange(len(rows)), ((1 - shares[rows]) * (seen - 1)).astype(np.int64)]
        scaled = (passing > _MOST_STEPS) & (wanted >= 0) & (found > wanted)
        factors[rows[scaled]] = wanted[scaled] / found[scaled]
    return shares, factors


@kernel
def _levels(
    offsets: Ints,
    times: Times,
    values: Floats,
    rows: Ints,
    since: int,
    until: int,
    shares: Floats,
) -> Floats:
    """For each of `rows`, the level that its share of recent samples passes, by bisection."""
    levels = np.full(len(rows), np.nan)
    for i, row in enumerate(rows):
        first = last = offsets[row + 1]
        low, high = np.inf, -np.inf
        while first > offsets[row] and times[first - 1] >= since:
            first -= 1
            if times[first] >= until:
                last = first
            else:
                low, high = min(low, values[first]), max(high, values[first])
        recent = values[first:last]
        for _ in range(40 if len(recent) else 0):
            middle, above = (low + high) / 2, 0
            for j in range(len(recent)):
                above += recent[j] > middle
            low, high = (middle, high) if above > shares[row] * len(recent) else (low, middle)
            levels[i] = high
    return levels
