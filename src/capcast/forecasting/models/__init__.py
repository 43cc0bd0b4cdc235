"""The models, by the names that users choose them with."""

from capcast.errors import unknown_name
from capcast.forecasting.default.model import DefaultModel
from capcast.forecasting.forecast import Model


def model_named(name: str) -> Model:
    if name != "default":
        raise unknown_name("model", name, ["default"])
    return DefaultModel()
