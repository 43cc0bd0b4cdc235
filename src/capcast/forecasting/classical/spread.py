"""How far the truth strays from a point forecast, judged by the errors made so far."""

from functools import cache

import numpy as np
lazy from scipy.special import stdtrit

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.levels import LEVELS

MOST_FREEDOM = 100  # beyond this, Student's t hardly changes
_ENOUGH_IN_A_TAIL = 3
_TAIL_DOUBT = 0.75  # the worst error so far understates the next, the more so the heavier the tail


def error_quantiles(errors: Floats, counts: Ints, freedom: Ints) -> Floats:
    """[series, LEVELS] of errors whose root mean square is 1. They are sorted in place.

    The median is 0, so that it stays the model's own prediction. A tail that holds too few errors
    to speak for itself is at least as wide as Student's t.
    """
    errors.sort(axis=1)
    last = np.maximum(counts, 1)[:, None] - 1
    places = np.clip(LEVELS * (last + 2) - 1, 0, last)
    below, rows = places.astype(np.int64), np.arange(len(errors))[:, None]
    low, high = errors[rows, below], errors[rows, np.minimum(below + 1, last)]
    side = np.sign(LEVELS - 0.5)
    reach = np.maximum(side * (low + (places - below) * (high - low)), 0)
    thin = counts[:, None] * np.minimum(LEVELS, 1 - LEVELS) < _ENOUGH_IN_A_TAIL
    reach = np.maximum(reach, thin * side * student_t(freedom))
    reach[:, [0, -1]] += _TAIL_DOUBT * (reach[:, [0, -1]] - reach[:, [1, -2]])
    return side * reach


def student_t(freedom: Ints) -> Floats:
    """[series, LEVELS]"""
    return _t_table()[np.clip(freedom, 1, MOST_FREEDOM) - 1]


@cache
def _t_table() -> Floats:
    return stdtrit(np.arange(1, MOST_FREEDOM + 1)[:, None], LEVELS)
