"""The rules that operators size and alarm by today, with their usual settings."""

import numpy as np

from capcast.core.arrays import Floats, Mask
from capcast.core.history import History
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY
from capcast.evaluation.stretches import measured_between, peaks_between, quantiles_between
from capcast.forecasting.classical import model_named
from capcast.forecasting.forecast import fit
from capcast.forecasting.horizon import Horizon

_HEADROOM = 1.15
_QUARTER = 90 * DAY
_KRR_DAYS, _KRR_LEVEL = 14, 0.95
_VPA_DAYS, _VPA_LEVEL = 8, 0.9


def krr_sizes(history: History, now: int, by_peak: Mask) -> Floats:
    """Robusta's KRR: the fortnight's 95th percentile of CPU, and 1.15 × its maximum of memory."""
    levels = np.where(by_peak, 1, _KRR_LEVEL)
    found = quantiles_between(history, now - _KRR_DAYS * DAY, now, levels)
    return found * np.where(by_peak, _HEADROOM, 1)


def vpa_sizes(history: History, now: int, by_peak: Mask) -> Floats:
    """Kubernetes' VPA: 1.15 × a fading 90th percentile, of CPU samples or daily memory peaks."""
    days = np.arange(-_VPA_DAYS, 1)
    of_peaks = _fading_quantile(peaks_between(history, now + days * DAY), -1.0 * days[None, 1:])

    def of_samples(_: slice, times: Times, values: Floats) -> Floats:
        return _fading_quantile(values, np.maximum(now - times, 0) / DAY)

    samples = measured_between(history, now - _VPA_DAYS * DAY, now, of_samples)
    return _HEADROOM * np.where(by_peak, of_peaks, samples)


def plus_20_sizes(history: History, horizon: Horizon, percentiles: Floats) -> Floats:
    """1.2 × the peak, or the percentile, of the last quarter or horizon, whichever is longer."""
    since = horizon.start - max(_QUARTER, horizon.length)
    return 1.2 * quantiles_between(history, since, horizon.start, percentiles / 100)


def line_peaks(history: History, horizon: Horizon) -> Floats:
    """The highest that a straight line through the whole history gets within the horizon."""
    return fit(history, horizon, model_named("linear")).quantiles([0.5]).max(axis=(1, 2))


def _fading_quantile(values: Floats, days_old: Floats) -> Floats:
    """A value's weight halves each day."""
    order = np.argsort(values, axis=1)
    weights = np.where(np.isnan(values), 0, 0.5**days_old)
    totals = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    place, row = (totals >= _VPA_LEVEL * totals[:, -1:]).argmax(axis=1), np.arange(len(values))
    return values[row, order[row, place]]
