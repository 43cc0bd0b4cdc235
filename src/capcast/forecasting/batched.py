"""A forecast of a whole fleet, worked out a batch at a time wherever the fleet is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from capcast.clock import time_column
from capcast.fleet.fleet import Fleet
from capcast.fleet.runner import Progress
from capcast.forecasting.eligibility import objections
from capcast.forecasting.fitting import fit
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon
from capcast.history import KEY, History

_FEWEST_SERIES = 64  # in a batch, so that a slow model shows its progress


@dataclass(frozen=True, eq=False)
class FleetForecast:
    fleet: Fleet
    horizon: Horizon
    model: Model  # calibrated

    def tables(
        self, levels: Sequence[float] = (0.1, 0.5, 0.9), progress: Progress | None = None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """`to_frame`, and a row a series with its unit, what was fitted and any `failure`."""
        work = partial(_tables, self.horizon, self.model, levels)
        batches = self.fleet.map(work, least=_FEWEST_SERIES, progress=progress)
        table = pl.concat(table for table, _ in batches)
        details = pl.concat((details for _, details in batches), how="vertical_relaxed")
        if not details.select(KEY).equals(self.fleet.series.select(KEY)):
            table, details = table.sort(KEY, maintain_order=True), details.sort(KEY)
        # A batch alone might have one zone where the fleet has several.
        times = time_column(table["time"].to_numpy(), self.fleet.series["zone"])
        return table.with_columns(times), details

    def to_frame(self, levels: Sequence[float] = (0.1, 0.5, 0.9)) -> pl.DataFrame:
        """`host, metric, time, quantile, value`, without the series that failed."""
        return self.tables(levels)[0]

    def here(self) -> Forecast:
        """The same forecast in this process's memory, where it also gives paths and demand."""
        return _of_eligible(self.fleet.whole(), self.horizon, self.model)


def _tables(
    horizon: Horizon, model: Model, levels: Sequence[float], batch: History
) -> tuple[pl.DataFrame, pl.DataFrame]:
    forecast = _of_eligible(batch, horizon, model)
    table = forecast.to_frame(levels).with_columns(pl.col("time").dt.epoch("us"))
    return table, forecast.series.select(*KEY, "unit").hstack(_details(forecast))


def _of_eligible(history: History, horizon: Horizon, model: Model) -> Forecast:
    result = fit(history, horizon, model)
    failure = objections(history, horizon).fill_null(result.failures).alias("failure")
    return replace(result, details=_details(result).with_columns(failure))


def _details(result: Forecast) -> pl.DataFrame:
    return result.failures.to_frame() if result.details is None else result.details
