"""`capcast.forecast`."""

from capcast.api.reading import read_fleet
from capcast.api.verbs import verb
from capcast.forecasting.batched import FleetForecast
from capcast.forecasting.classical import model_named
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.horizon import Horizon, step_to_show
from capcast.runtime.fleet import Fleet
from capcast.settings.forecast import ForecastSpec


@verb(ForecastSpec, "source")
def forecast(spec: ForecastSpec) -> Forecast | FleetForecast:
    """Forecast the peak use in each step of the horizon, which starts where the history ends.

    A series that has stopped, is too short or cannot be fitted has its reason in `failures`.
    With a `cluster`, the samples stay on its workers, and they work out `to_frame` and `tables`.
    """
    result = forecast_fleet(read_fleet(spec), spec)
    return result.here() if spec.cluster is None else result


def forecast_fleet(fleet: Fleet, spec: ForecastSpec) -> FleetForecast:
    model = model_named(spec.model, spec.options)
    horizon = Horizon.of(
        fleet.end, spec.horizon, spec.step or step_to_show(fleet.steps, spec.horizon)
    )
    return FleetForecast(fleet, horizon, model)
