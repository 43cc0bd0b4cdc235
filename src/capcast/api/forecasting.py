"""`capcast.forecast`."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from capcast.api.reading import Source, read
from capcast.durations import Duration
from capcast.forecasting.eligibility import objections
from capcast.forecasting.fitting import calibrated, fit
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon, step_to_show
from capcast.forecasting.models import ModelOptions, model_named
from capcast.history import History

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
    ahead = _horizon(history, horizon, step)
    return _of_eligible(history, ahead, calibrated(chosen, history, ahead))


def forecast_in_batches(
    history: History, horizon: Duration, step: Duration | None, model: Model
) -> Iterator[Forecast]:
    """The same answers as `forecast`, a few series at a time, so that progress can be shown."""
    ahead = _horizon(history, horizon, step)
    ready, size = calibrated(model, history, ahead), max(len(history) // _BATCHES, _LEAST_BATCH)
    for start in range(0, len(history), size):
        yield _of_eligible(history.take(slice(start, start + size)), ahead, ready)


def _horizon(history: History, length: Duration, step: Duration | None) -> Horizon:
    width = step_to_show(history.steps, length) if step is None else step
    return Horizon.of(history.end, length, width)


def _of_eligible(history: History, horizon: Horizon, model: Model) -> Forecast:
    result = fit(history, horizon, model)
    failure = objections(history, horizon).fill_null(result.failures).alias("failure")
    details = pl.DataFrame(failure) if result.details is None else result.details
    return replace(result, details=details.with_columns(failure))
