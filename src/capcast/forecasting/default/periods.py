"""Cycles that no calendar predicts, such as a clean-up every ten days."""

import numpy as np
from numpy.typing import NDArray

from capcast.arrays import Floats
from capcast.forecasting.default.window import Window


def strongest_period(window: Window) -> tuple[NDArray[np.int64], Floats]:
    """The lag, up to three weeks, at which a series best repeats; and telling autocorrelations."""
    day, length = window.day, window.steps.shape[1]
    lags = np.arange(length // 2 + 1, dtype=np.float32)
    # Only measured steps count, since those that stand in for the others repeat by design.
    centred = (window.steps - window.steps.mean(1, keepdims=True)) * window.measured
    spectrum = np.fft.rfft(centred, 3 << ((length - 1).bit_length() - 1))
    sums = np.fft.irfft(np.square(spectrum.real) + np.square(spectrum.imag))[:, : len(lags)]
    # Partly undoing the taper leaves a period ahead of its multiples.
    span = (length - window.measured.argmax(1)).astype(np.float32)[:, None]
    correlation = sums / (sums[:, :1] + 1e-3) / np.maximum(1 - 0.8 * lags / span, 0.5)
    rebound = correlation - np.minimum.accumulate(correlation, axis=1)
    lag = np.maximum(np.round(np.minimum(correlation, rebound), 3).argmax(1), 1)
    at_lag = [part[np.arange(len(window)), lag, None] for part in (correlation, rebound)]
    fixed = correlation[:, [1, 2, max(day // 4, 3), day, 2 * day, 3 * day, 7 * day, 14 * day]]
    return lag, np.concatenate([fixed, *at_lag], axis=1)
