"""`capcast.forecast`."""

from typing import overload

from capcast.api.reading import Cluster, Source, read_fleet
from capcast.core.durations import Duration
from capcast.forecasting.batched import FleetForecast
from capcast.forecasting.classical import ModelOptions, model_named
from capcast.forecasting.fitting import calibrated
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon, step_to_show
from capcast.runtime.fleet import Fleet


@overload
def forecast(
    source: Source,
    *,
    horizon: Duration = ...,
    step: Duration | None = ...,
    model: str | Model = ...,
    options: ModelOptions | None = ...,
) -> Forecast: ...


@overload
def forecast(
    source: Source,
    *,
    horizon: Duration = ...,
    step: Duration | None = ...,
    model: str | Model = ...,
    options: ModelOptions | None = ...,
    cluster: Cluster,
) -> FleetForecast: ...


def forecast(
    source: Source,
    *,
    horizon: Duration = "7d",
    step: Duration | None = None,
    model: str | Model = "default",
    options: ModelOptions | None = None,
    cluster: Cluster = None,
) -> Forecast | FleetForecast:
    """Forecast the peak use in each step of the horizon, which starts where the history ends.

    A series that has stopped, is too short or cannot be fitted has its reason in `failures`.
    With a `cluster`, the samples stay on its workers, and they work out `to_frame` and `tables`.
    """
    chosen = model_named(model, options)
    result = forecast_fleet(read_fleet(source, cluster=cluster), horizon, step, chosen)
    return result.here() if cluster is None else result


def forecast_fleet(
    fleet: Fleet, length: Duration, step: Duration | None, model: Model
) -> FleetForecast:
    width = step_to_show(fleet.steps, length) if step is None else step
    horizon = Horizon.of(fleet.end, length, width)
    return FleetForecast(fleet, horizon, calibrated(model, fleet, horizon))
