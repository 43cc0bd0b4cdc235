"""Each series' samples between given instants."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from capcast.core.arrays import Floats, Ints
from capcast.core.history import History
from capcast.core.time.clock import Times
from capcast.forecasting.distributions import rows_at_once
from capcast.runtime.compiled import kernel
from capcast.runtime.threads import in_parallel

type Statistic = Callable[[slice, Times, Floats], Floats]


def places_of(history: History, instants: ArrayLike) -> Ints:
    """[series, instant]: the first sample from each of rising instants; a row a series, or one."""
    asked = np.asarray(instants, dtype=np.int64)
    places = np.broadcast_to(asked, (len(history), asked.shape[-1])).copy()
    _bisect(history.offsets, history.times, places)
    return places


def peaks_between(history: History, edges: ArrayLike) -> Floats:
    """[series, stretch] of the highest sample from each edge to the next; NaN for none."""
    places = places_of(history, edges)
    # `reduceat` takes no place past the end, and gives an empty stretch its next sample.
    peaks = np.maximum.reduceat(np.r_[history.values, np.nan], places.ravel()).reshape(places.shape)
    return np.where(np.diff(places) > 0, peaks[:, :-1], np.nan)


def quantiles_between(history: History, since: int, until: int, levels: ArrayLike) -> Floats:
    """Each series' quantile of samples, at one level or one a series; NaN for none."""
    each = np.broadcast_to(levels, len(history))

    def quantile(rows: slice, _: Times, values: Floats) -> Floats:
        ordered, last = np.sort(values, axis=1), np.maximum((~np.isnan(values)).sum(1) - 1, 0)
        place, row = each[rows] * last, np.arange(len(values))
        low, high = (ordered[row, to(place).astype(np.int64)] for to in (np.floor, np.ceil))
        return low + place % 1 * (high - low)

    return measured_between(history, since, until, quantile)


def measured_between(history: History, since: int, until: int, statistic: Statistic) -> Floats:
    """A statistic of each series' times and values, which it gets as rows padded with NaN."""
    first, last = places_of(history, [since, until]).T
    width = int((last - first).max(initial=1))

    def work(rows: slice) -> Floats:
        places = first[rows, None] + np.arange(width)
        values = np.where(
            places < last[rows, None], history.values.take(places, mode="clip"), np.nan
        )
        return statistic(rows, history.times.take(places, mode="clip"), values)

    return np.concatenate(in_parallel(work, len(history), rows_at_once(4 * width)))


@kernel
def _bisect(offsets: Ints, times: Times, places: Ints) -> None:
    """Replace each instant by its place among the row's times."""
    for row in range(len(places)):
        low = offsets[row]
        for i in range(places.shape[1]):
            high = offsets[row + 1]
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if times[middle] < places[row, i] else (low, middle)
            places[row, i] = low
