"""A forecast of a whole fleet, worked out a batch at a time wherever the fleet is kept."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from capcast.core.history import KEY, History
from capcast.core.time.clock import time_column
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.forecast import Forecast, Model, fit
from capcast.forecasting.horizon import Horizon
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress

MOST_ROWS = 4_000_000  # of the answer, held unpacked
_FEWEST_SERIES = 64  # in a batch, so that a slow model shows its progress


@dataclass(frozen=True, eq=False)
class FleetForecast:
    fleet: Fleet
    horizon: Horizon
    model: Model

    def tables(
        self, levels: Sequence[float] = (0.1, 0.5, 0.9), progress: Progress | None = None
    ) -> tuple[pl.LazyFrame, pl.DataFrame]:
        """`to_frame`, and a row a series with its unit, what was fitted and any `failure`."""
        count, tables, details = len(self.fleet), [], []
        size = max(MOST_ROWS // (self.horizon.steps * max(len(levels), 1)), 1)
        for start in range(0, count, size):
            rows = slice(start, min(start + size, count))
            told = progress and partial(_tell, progress, rows, count)
            table, detail = self._tables_of(rows, levels, told)
            tables.append(table.lazy() if count <= size else _compressed(table))
            details.append(detail)
        return pl.concat(tables), pl.concat(details, how="vertical_relaxed")

    def to_frame(self, levels: Sequence[float] = (0.1, 0.5, 0.9)) -> pl.DataFrame:
        """`host, metric, time, quantile, value`, without the series that failed."""
        return self.tables(levels)[0].collect()

    def here(self) -> Forecast:
        """The same forecast in this process's memory, where it also gives paths and demand."""
        return _of_eligible(self.fleet.whole(), self.horizon, self.model)

    def _tables_of(
        self, rows: slice, levels: Sequence[float], progress: Progress | None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        some, work = self.fleet.take(rows), partial(_tables, self.horizon, self.model, levels)
        batches = some.map(work, least=_FEWEST_SERIES, progress=progress)
        table = pl.concat(table for table, _ in batches)
        details = pl.concat((details for _, details in batches), how="vertical_relaxed")
        if not details.select(KEY).equals(some.series.select(KEY)):
            table, details = table.sort(KEY, maintain_order=True), details.sort(KEY)
        # A batch alone might have one zone where the fleet has several.
        times = time_column(table["time"].to_numpy(), self.fleet.series["zone"])
        return table.with_columns(times), details


def _tell(progress: Progress, rows: slice, count: int, done: int, total: int) -> None:
    progress(rows.start + (rows.stop - rows.start) * done // total, count)


def _compressed(table: pl.DataFrame) -> pl.LazyFrame:
    """Names, times and levels repeat, so this leaves little more than the values."""
    packed = io.BytesIO()
    table.write_parquet(packed, compression="uncompressed", statistics=False)
    return pl.scan_parquet(packed.getvalue())


def _tables(
    horizon: Horizon, model: Model, levels: Sequence[float], batch: History
) -> tuple[pl.DataFrame, pl.DataFrame]:
    forecast = _of_eligible(batch, horizon, model)
    table = forecast.to_frame(levels).with_columns(pl.col("time").dt.epoch("us"))
    return table, forecast.series.select(*KEY, "unit").hstack(_details(forecast))


def _of_eligible(history: History, horizon: Horizon, model: Model) -> Forecast:
    result = fit(history, horizon, model)
    failure = skip_reasons(history, horizon).fill_null(result.failures).alias("failure")
    return replace(result, details=_details(result).with_columns(failure))


def _details(result: Forecast) -> pl.DataFrame:
    return result.failures.to_frame() if result.details is None else result.details
