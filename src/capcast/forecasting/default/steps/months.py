"""Which past days stood where a future day stands in its month."""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default.ordered import median_of_seen
from capcast.forecasting.default.steps.window import Window


def same_days(dates: NDArray[np.int64], ahead: NDArray[np.int64]) -> NDArray[np.int64]:
    """[series, 3, any]: for days `ahead` of each date, the last three like them, as -1 and down.

    The first half of a month counts from its start, the second from its end.
    """
    distinct, row = np.unique(dates, return_inverse=True)
    origin = distinct[:, None, None]
    day = origin + ahead
    month = _month(day)
    since_start, to_end = day - _first_day(month), _first_day(month + 1) - day

    def in_month(other: NDArray[np.int64]) -> NDArray[np.int64]:
        early, late = _first_day(other) + since_start, _first_day(other + 1) - to_end
        return np.where(since_start < 15, early, late) - origin

    latest = _month(origin) - (in_month(_month(origin)) >= 0)
    return in_month(latest - np.arange(3)[:, None])[row]


def excess(window: Window, days: NDArray[np.int64]) -> Floats:
    """How far each of `days[series, 3, any]` peaked above the days around it; 0 where unknown."""
    peaks = window.daily_peaks[:, -98:]
    usual = median_of_seen(peaks.reshape(len(window), -1, 14)).repeat(14, axis=1)
    return np.nan_to_num(peaks - usual)[np.arange(len(window))[:, None, None], days]


def _month(days: NDArray[np.int64]) -> NDArray[np.int64]:
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _first_day(months: NDArray[np.int64]) -> NDArray[np.int64]:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
