"""`capcast.forecast`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from capcast.api.reading import Source, read
from capcast.clock import time_column
from capcast.durations import Duration
from capcast.forecasting.eligibility import objections
from capcast.forecasting.fitting import calibrated, fit
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon, step_to_show
from capcast.forecasting.models import ModelOptions, model_named
from capcast.history import KEY, History

_BATCHES = 20
_LEAST_BATCH = 32


def forecast(
    source: Source,
    *,
    horizon: Duration = "7d",
    step: Duration | None = None,
    model: str | Model = "default",
    options: ModelOptions | None = None,
) -> Forecast:
    """Forecast the peak use in each step of the horizon, which starts where the history ends.

    A series that has stopped, is too short or cannot be fitted has its reason in `failures`.
    """
    chosen, history = model_named(model, options), read(source)
    ahead = horizon_for(history, horizon, step)
    return _of_eligible(history, ahead, calibrated(chosen, history, ahead))


def forecast_tables(
    history: History,
    horizon: Horizon,
    model: Model,
    levels: Sequence[float],
    progress: Callable[[int, int], None],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What `forecast` gives as `to_frame` and as each series' details, a few series at a time."""
    ready, size = calibrated(model, history, horizon), max(len(history) // _BATCHES, _LEAST_BATCH)
    tables, details = [], []
    for start in range(0, len(history), size):
        progress(start, len(history))
        part = _of_eligible(history.take(slice(start, start + size)), horizon, ready)
        tables.append(part.to_frame(levels).with_columns(pl.col("time").dt.epoch("us")))
        details.append(part.series.select(*KEY, "unit").hstack(_details(part)))
    table = pl.concat(tables)
    # A batch alone might have one zone where the fleet has several.
    times = time_column(table["time"].to_numpy(), history.series["zone"])
    return table.with_columns(times), pl.concat(details, how="vertical_relaxed")


def horizon_for(history: History, length: Duration, step: Duration | None) -> Horizon:
    width = step_to_show(history.steps, length) if step is None else step
    return Horizon.of(history.end, length, width)


def _of_eligible(history: History, horizon: Horizon, model: Model) -> Forecast:
    result = fit(history, horizon, model)
    failure = objections(history, horizon).fill_null(result.failures).alias("failure")
    return replace(result, details=_details(result).with_columns(failure))


def _details(result: Forecast) -> pl.DataFrame:
    return result.failures.to_frame() if result.details is None else result.details
