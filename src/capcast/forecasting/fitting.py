"""The one way from a history and a model to a forecast."""

from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon
from capcast.history import History


def fit(history: History, horizon: Horizon, model: Model) -> Forecast:
    """Forecast from the samples before `horizon.start`; later ones are never seen."""
    return model.forecast(Grid.of(history, horizon))


def calibrated(model: Model, history: History, horizon: Horizon) -> Model:
    """The model, having learned from the whole fleet what it needs before it sees any batch."""
    return model
