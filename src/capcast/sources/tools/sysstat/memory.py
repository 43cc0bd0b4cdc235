"""Memory in use, from sysstat's columns.

The total is never printed, and `kbmemused` has had three meanings: total less free (before
11.7.4), that less buffers, cache and slab (until 12.7.8), and total less available (since).
"""

import numpy as np

from capcast.sources.tools.pieces import Values
from capcast.sources.tools.timeline import KIB

_NEEDED = ("kbmemfree", "kbmemused", "%memused", "kbbuffers", "kbcached")
_ROUNDING = 0.0051  # of %memused, which has two decimals


def used_and_total(columns: dict[str, Values]) -> tuple[Values, Values] | None:
    """In bytes, without the cache that the kernel would give up. None for any other table."""
    if not all(name in columns for name in _NEEDED):
        return None
    free, used, percent, buffers, cached = (columns[name] for name in _NEEDED)
    reclaimable = free + buffers + cached
    if "kbavail" not in columns:
        return (free + used - reclaimable) * KIB, (free + used) * KIB
    available = np.where(columns["kbavail"] > 0, columns["kbavail"], reclaimable)
    with np.errstate(divide="ignore", invalid="ignore"):
        total = _estimated_total(used, percent)
        for unused in (available, free, reclaimable + columns.get("kbslab", np.nan)):
            agrees = np.abs(100 * used / (used + unused) - percent) <= _ROUNDING
            if agrees.mean() > 0.5:
                total = np.where(agrees, used + unused, total)
    return (total - available).clip(0) * KIB, total * KIB


def _estimated_total(used: Values, percent: Values) -> Values:
    """The middle of what the rounded percentages allow, over each stretch of one size."""
    least, most = 100 * used / (percent + _ROUNDING), 100 * used / (percent - _ROUNDING)
    same_size = (least[1:] <= most[:-1]) & (most[1:] >= least[:-1])
    starts = np.flatnonzero(np.r_[True, ~same_size])
    lower, upper = np.maximum.reduceat(least, starts), np.minimum.reduceat(most, starts)
    total = np.repeat((lower + upper) / 2, np.diff(np.r_[starts, len(used)]))
    return np.where(percent > 0, total.clip(least, most).round(), np.nan)
