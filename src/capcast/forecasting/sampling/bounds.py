"""How far a model's quantiles are trusted when many series are summed at a small risk.

Such a sum is decided by the far tails of its parts, which no history can pin down, and by whether
bursts meet, which smooth quantiles cannot say.
"""

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS, NINTH, TENTH

_RECORD_DAYS = 56
_PAST_RECORD = 1.05
_LARGE = 0.75  # any series may grow as large as this quantile of the fleet's records
_TRUSTED = np.searchsorted(LEVELS, 0.975)  # beyond it, the replayed past speaks
_BURSTY = 0.25  # tomorrow's 80% interval, as a share of the record


def records(past: Grid) -> tuple[Floats, Floats]:
    """Each series' highest recent use, and what is a large one among its kind."""
    recent = past.values[:, -_RECORD_DAYS * past.steps_a_day :]
    highest = np.nan_to_num(np.fmax.reduce(recent, axis=1)).clip(0)
    large = pl.col("record").quantile(_LARGE, "lower").over("metric", "unit")
    return highest, past.series.with_columns(record=highest).select(large).to_series().to_numpy()


def of(quantiles: Floats, records: Floats, large: Floats, day: int) -> tuple[Floats, Floats]:
    """[series, step]: a ceiling on the model's draws, and a factor on the replayed use.

    A large series keeps to its hours, and passes its record by little unless it is growing; a small
    one may leap. A bursty one is only replayed, and grows from week to week as its forecast does.
    """
    high, record = quantiles[..., NINTH], records[:, None]
    spread = (high - quantiles[..., TENTH])[:, :day].mean(1, keepdims=True)
    bursty = spread > _BURSTY * record
    near_record = _PAST_RECORD * record + 2 * np.maximum(high - record, 0)
    leap = np.maximum(large[:, None] - record, 0)
    ceilings = np.minimum(near_record, quantiles[..., _TRUSTED]) + leap
    return np.where(bursty, 0, ceilings), np.where(bursty, _growth(high, 7 * day), 1)


def _growth(high: Floats, week: int) -> Floats:
    """The mean of the week up to each step, over that of the first week; at least 1."""
    sums = np.pad(high.clip(0).cumsum(1, dtype=float), ((0, 0), (1, 0)))
    week = min(week, high.shape[1])
    weekly = np.pad(sums[:, week:] - sums[:, :-week], ((0, 0), (week - 1, 0)), mode="edge")
    return np.maximum(weekly / np.maximum(weekly[:, :1], 1e-300), 1)
