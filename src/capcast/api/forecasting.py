"""`capcast.forecast`."""

from capcast.api.reading import Source, read
from capcast.clock import Duration
from capcast.forecasting.fitting import fit
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon, step_to_show
from capcast.forecasting.models import model_named


def forecast(
    source: Source,
    *,
    horizon: Duration = "7d",
    step: Duration | None = None,
    model: str | Model = "default",
) -> Forecast:
    """Forecast the peak use in each step of the horizon, which starts where the history ends."""
    chosen = model_named(model) if isinstance(model, str) else model
    history = read(source)
    ahead = Horizon.of(history.end, horizon, step or step_to_show(history.steps, horizon))
    return fit(history, ahead, chosen)
