"""How far rows that follow one another repeat each other."""

import numpy as np

from capcast.core.arrays import Floats

_STRETCHES = 16
_BY_CHANCE = 1.7  # independent rows pass this about one time in twenty


def dependence(errors: Floats) -> float:
    """How many consecutive rows are worth one independent row, by the method of batch means."""
    length = len(errors) // _STRETCHES
    if length < 2 or not np.ptp(errors):
        return 1.0
    means = errors[-length * _STRETCHES :].reshape(_STRETCHES, length).mean(1)
    rows = float(length * means.var(ddof=1) / errors.var())
    return rows if rows > _BY_CHANCE else 1.0
