"""Kernels that stand in for missing steps, so that what follows can assume there are none."""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.runtime.compiled import kernel


@kernel
def bridge_and_summarise(
    values: Floats, bridges: NDArray[np.int64], day: int, means: Floats, peaks: Floats
) -> None:
    """Draw a line over gaps of at most `bridges[row]` steps, then sum up each day, in place.

    `values` holds whole days. A day that is more than half missing has no mean.
    """
    for row in range(len(values)):
        line, last = values[row], -1
        for t in range(len(line) + 1):
            if t == len(line) or not np.isnan(line[t]):
                if last >= 0 and 1 < t - last <= bridges[row] + 1:
                    rise = (line[t] - line[last]) / (t - last) if t < len(line) else 0.0
                    for between in range(last + 1, t):
                        line[between] = line[last] + rise * (between - last)
                last = t
        for d in range(len(line) // day):
            total, peak, seen = 0.0, -np.inf, 0
            for t in range(d * day, (d + 1) * day):
                if not np.isnan(line[t]):
                    total, peak, seen = total + line[t], max(peak, line[t]), seen + 1
            means[row, d] = total / seen if 2 * seen >= day else np.nan
            peaks[row, d] = peak if seen else np.nan


@kernel
def fill_by_season(values: Floats, day: int) -> None:
    """Fill each gap from a week, a day or a step earlier, and repeat the whole before its start."""
    for row in range(len(values)):
        line, first = values[row], 0
        while first < len(line) and np.isnan(line[first]):
            first += 1
        for t in range(first, len(line)):
            if np.isnan(line[t]):
                line[t] = line[t - _longest_season(t - first, day)]
        span = len(line) - first
        span -= span % _longest_season(span, day)
        for t in range(first - 1, -1, -1):
            line[t] = line[t + span] if span else 0


@kernel
def _longest_season(span: int, day: int) -> int:
    return 7 * day if span >= 7 * day else day if span >= day else 1
