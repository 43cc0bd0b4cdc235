"""The models, by the names that users choose them with."""

from collections.abc import Sequence
from importlib import import_module

from capcast.core.errors import CapcastError, unknown_name
from capcast.forecasting.forecast import Model
from capcast.settings.models import ModelOptions
from capcast.settings.spec import flag
lazy from capcast.forecasting.default.model import DefaultModel

__all__ = ["BASELINE", "NAMES", "model_named", "models_named"]

BASELINE = "seasonal-naive"

_CURVE = ("window", "smooth")
# Each model's module, which is loaded on first use, and the options that it heeds.
_MODELS: dict[str, tuple[str, tuple[str, ...]]] = {
    "default": ("", ()),
    BASELINE: ("seasonal_naive", ()),
    "linear": ("curves", _CURVE),
    "exponential": ("curves", _CURVE),
    "s-curve": ("curves", (*_CURVE, "ceiling")),
    "gaussian": ("curves", _CURVE),
    "weibull": ("curves", (*_CURVE, "ceiling")),
    "power": ("curves", _CURVE),
    "fourier": ("curves", (*_CURVE, "order")),
    "spline": ("curves", (*_CURVE, "order")),
    "polynomial": ("curves", (*_CURVE, "order")),
    "backprop": ("backprop", ("lags", "patterns", "learning_rate", "tune", "seed")),
    "chronos": ("chronos", ("window", "chronos_folder")),
}
NAMES = tuple(_MODELS)


def model_named(model: str | Model, options: ModelOptions | None = None) -> Model:
    """The model of that name. A model that is already made comes back as it is."""
    return models_named([model], options)[0]


def models_named(models: Sequence[str | Model], options: ModelOptions | None = None) -> list[Model]:
    """Several models with one set of options. An option that none of them heeds is refused."""
    options = options or ModelOptions()
    chosen = [_known(model) if isinstance(model, str) else model for model in models]
    for option in options.given:
        heeding = [name for name, (_, heeded) in _MODELS.items() if option in heeded]
        if not any(model in heeding for model in chosen):
            raise CapcastError(
                f"{flag(option)} is only for {', '.join(heeding)}; choose such a model or drop it"
            )
    return [_build(model, options) if isinstance(model, str) else model for model in chosen]


def _known(name: str) -> str:
    spelt = name.strip().lower().replace("_", "-")
    if spelt not in _MODELS:
        raise unknown_name("model", name, NAMES)
    return spelt


def _build(name: str, options: ModelOptions) -> Model:
    if name == "default":
        return DefaultModel()
    return import_module(f"{__name__}.{_MODELS[name][0]}").build(name, options)
