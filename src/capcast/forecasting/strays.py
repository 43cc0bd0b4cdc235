"""Samples that no system can have produced: a failed scrape's zero, a cut line, an overflow."""

from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.arrays import Floats, Ints
from capcast.core.history import History
from capcast.core.resources import Resource
from capcast.runtime.compiled import kernel

_LONGEST_DIP = 3  # samples, unless they are zeros
_NOTHING, _CUT_SHORT, _PARTIAL_SCAN = 0.01, 0.15, 0.5  # a dip goes under this share of the level
_SHEER = 10  # times the moves on either side
_RARE, _RARE_WHERE_HELD = 0.03, 0.1  # as shares of the samples; more dips than this are a habit
_BEYOND_CAPACITY, _BEYOND_REASON = 10, 1e5  # times the capacity and all else, or all else alone


class Stray(IntEnum):
    DIP = 1
    CUT_SHORT = 2
    IMPOSSIBLE = 3


def without_strays(history: History, until: int, capacities: Floats) -> tuple[History, Ints]:
    """The history without them, and [series, Stray] counts. Nothing from `until` on is judged."""
    resource = pl.col("resource")
    is_storage, is_held, is_bursty = history.series.select(
        storage=resource == Resource.STORAGE.value,
        held=resource.is_in([Resource.STORAGE.value, Resource.MEMORY.value]),
        bursty=resource.is_in([Resource.TRAFFIC.value, Resource.LATENCY.value]),
    )
    marks, counts = np.zeros(len(history.values), np.int8), np.zeros((len(history), 4), np.int64)
    _mark(
        history.values,
        history.offsets[:-1],
        history.stops_at(until),
        np.where(is_storage, _PARTIAL_SCAN, _NOTHING),
        np.where(is_held, _RARE_WHERE_HELD, _RARE),
        np.where(is_bursty, _BEYOND_REASON**1.5, _BEYOND_REASON),
        np.where(capacities > 0, _BEYOND_CAPACITY * capacities, np.inf),
        marks,
        counts,
    )
    return history.keep(marks == 0) if counts.any() else history, counts[:, 1:]


@kernel
def _mark(
    values: Floats,
    starts: Ints,
    stops: Ints,
    depths: Floats,
    most_dips: Floats,
    factors: Floats,
    ceilings: Floats,
    marks: NDArray[np.int8],
    counts: Ints,
) -> None:
    """Three passes over each series."""
    for row in range(len(starts)):
        line, marked = values[starts[row] : stops[row]], marks[starts[row] : stops[row]]
        top, i = 0.0, 3
        for value in line:
            top = max(top, value)
        while i < len(line):
            before, end = line[i - 1], i
            depth = _CUT_SHORT if i == len(line) - 1 else depths[row]
            while end < len(line) and line[end] < depth * before:
                if before <= 0 or (end - i == _LONGEST_DIP and line[end] != 0):
                    break
                end += 1
            if end > i:
                moves = max(abs(before - line[i - 2]), abs(line[i - 2] - line[i - 3]))
                kind = 0
                if end < len(line):
                    onward = abs(line[min(end + 1, len(line) - 1)] - line[end])
                    moves, kind = max(moves, abs(line[end] - before), onward), Stray.DIP.value
                elif end == i + 1:
                    kind = Stray.CUT_SHORT.value
                if kind and _SHEER * moves < before - line[i]:
                    marked[i:end] = kind
                    counts[row, kind] += end - i
            i = end + 1
        if counts[row, Stray.DIP.value] > max(most_dips[row] * len(line), 1):
            marked[:], counts[row, :] = 0, 0

        rest, high = 0.0, 0
        for value in line:
            if value > top / _BEYOND_CAPACITY:
                high += 1
            else:
                rest = max(rest, value)
        is_rare = rest > 0 and high <= max(_RARE * len(line), 1)
        if is_rare and top >= min(ceilings[row], factors[row] * rest):
            for i in range(len(line)):
                if line[i] > rest:
                    marked[i] = Stray.IMPOSSIBLE.value
            counts[row, Stray.IMPOSSIBLE.value] = high
