"""The one way from a history and a model to a forecast."""

import zlib
from typing import Protocol, runtime_checkable

import numpy as np
import polars as pl

from capcast.core.arrays import Mask
from capcast.core.history import KEY, History
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon
from capcast.runtime.fleet import Fleet

SAMPLE_SIZE = 256


@runtime_checkable
class Learner(Protocol):
    """A model that learns from a fleet as a whole."""

    def calibrated(self, sample: Grid) -> Model: ...


def fit(history: History, horizon: Horizon, model: Model) -> Forecast:
    """Forecast from the samples before `horizon.start`; later ones are never seen."""
    return model.forecast(Grid.of(history, horizon))


def calibrated(model: Model, history: History | Fleet, horizon: Horizon) -> Model:
    """The model, having learned from the whole fleet what it needs before it sees any batch."""
    if not isinstance(model, Learner) or not len(history):
        return model
    return model.calibrated(Grid.of(sampled(history), horizon))


def sampled(history: History | Fleet) -> History:
    return Fleet.of(history).take(sample_of(history.series)).whole()


def sample_of(series: pl.DataFrame) -> Mask:
    """Which series to learn from: planned ones, picked by name alone."""
    names = series.select(pl.concat_str(KEY, separator="\0")).to_series()
    luck = np.array([zlib.crc32(name.encode()) for name in names])
    planned = series["planned"].to_numpy()
    rows = np.flatnonzero(planned if planned.any() else ~planned)
    return np.isin(np.arange(len(luck)), rows[luck[rows].argsort(kind="stable")[:SAMPLE_SIZE]])
