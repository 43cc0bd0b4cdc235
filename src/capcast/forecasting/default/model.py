"""Quantiles of the same time of day over the last fortnight."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.forecasting.distributions import FromQuantiles
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Floats, Grid
from capcast.forecasting.levels import LEVELS


@dataclass(frozen=True)
class DefaultModel:
    name: str = "default"

    def calibrated(self, sample: Grid) -> Self:
        return self

    def forecast(self, past: Grid) -> Forecast:
        day = past.steps_a_day

        def at_levels(rows: slice) -> Floats:
            recent = past.values[rows, -14 * day :]
            recent = np.pad(
                recent, ((0, 0), (14 * day - recent.shape[1], 0)), constant_values=np.nan
            )
            with warnings.catch_warnings(action="ignore"):
                usual = np.nan_to_num(np.nanmedian(past.values[rows], axis=1, keepdims=True))
            days = np.where(np.isnan(recent), usual, recent).reshape(-1, 14, day)
            table = np.moveaxis(np.quantile(days, LEVELS, axis=1), 0, -1)
            return table[:, np.arange(past.horizon.steps) % day]

        return Forecast(self.name, past, FromQuantiles(past, at_levels))
