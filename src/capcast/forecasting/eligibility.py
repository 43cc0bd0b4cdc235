"""Which series have the history to speak about a horizon."""

import numpy as np
import polars as pl

from capcast.core.arrays import Mask
from capcast.core.history import SeriesIndex
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY, format_duration
from capcast.forecasting.horizon import Horizon

MIN_SAMPLES = 12
MIN_SHARE_OF_HORIZON = 0.1
# A series has stopped once it has missed this many samples, and a day and a half.
_MISSED_SAMPLES = 3
_LONGEST_PAUSE = 1.5 * DAY


def has_stopped(history: SeriesIndex, horizon: Horizon) -> Mask:
    overdue = horizon.start - history.lasts - history.steps
    return overdue > np.maximum(_MISSED_SAMPLES * history.steps, _LONGEST_PAUSE)


def skip_reasons(history: SeriesIndex, horizon: Horizon) -> pl.Series:
    """Why each series cannot be forecast so far ahead, in a user's words; null where it can."""
    silences = horizon.start - history.lasts
    spans = (np.minimum(history.lasts, horizon.start) - history.firsts + history.steps).clip(0)
    needed = MIN_SHARE_OF_HORIZON * horizon.length
    reason = (
        pl.when(pl.Series(has_stopped(history, horizon)))
        .then(pl.format("stopped reporting {} before the history ends", _durations(silences)))
        .when(pl.Series(history.counts < MIN_SAMPLES))
        .then(pl.format(f"needs {MIN_SAMPLES} samples and has {{}}", pl.Series(history.counts)))
        .when(pl.Series(spans < needed))
        .then(
            pl.format(
                f"has {{}} of history; looking {format_duration(horizon.length)} ahead "
                f"needs {format_duration(needed)}",
                _durations(spans),
            )
        )
    )
    return pl.select(skip_reason=reason).to_series()


def _durations(lengths: Times) -> pl.Series:
    distinct, places = np.unique(lengths, return_inverse=True)
    return pl.Series([format_duration(length) for length in distinct], dtype=pl.String)[places]
