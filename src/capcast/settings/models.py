"""Which model to use, and how to fit it."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

lazy from pydantic import AfterValidator, Field

from capcast.settings.spec import Spec, Unfit, option
from capcast.settings.values import FileName, Length, Number, Switch, Whole, must_be

MODEL_NAMES = (
    "default, seasonal-naive, linear, exponential, s-curve, gaussian, weibull, power, fourier, "
    "spline, polynomial, backprop, chronos"
)

type ModelChoice = Annotated[Any, AfterValidator(_model)]  # a name, or a model of one's own
type Order = Annotated[Whole, Field(ge=1, le=6), must_be("a whole number from 1 to 6")]
type Lags = Annotated[Whole, Field(ge=1, le=200), must_be("a whole number from 1 to 200")]
type Patterns = Annotated[Whole, Field(ge=1, le=199), must_be("a whole number from 1 to 199")]
type Seed = Annotated[Whole, Field(ge=0, lt=2**32), must_be("a whole number, 0 or more")]
type Ceiling = Annotated[Number, Field(gt=0), must_be("a number above 0, such as 100")]
type Rate = Annotated[Number, Field(gt=0, le=10), must_be("above 0 and at most 10")]
type ModelFolder = Annotated[FileName, AfterValidator(_model_folder)]

_fitting = partial(option, None, panel="Fitting other models")


class ModelOptions(Spec):
    """None leaves the choice to the model."""

    window: Length | None = _fitting(
        "DURATION", "Curves, chronos: fit only this much history, such as 14d."
    )
    smooth: Length | None = _fitting(
        "DURATION", "Curves: fit to a moving average this wide, such as 6h."
    )
    ceiling: Ceiling | None = _fitting(
        "NUMBER", "s-curve, weibull: where it levels off (the capacity)."
    )
    order: Order | None = _fitting(
        "N", "Degree of polynomial (2), harmonics of fourier or knots (3)."
    )
    lags: Lags | None = _fitting("N", "backprop: past values that it sees (7).")
    patterns: Patterns | None = _fitting("K", "backprop: training patterns (7).")
    learning_rate: Rate | None = _fitting("RATE", "backprop: step size (0.65).")
    tune: Switch = option(
        False,
        help="backprop: pick those three for each series by backtest.",
        panel="Fitting other models",
    )
    seed: Seed | None = _fitting("N", "backprop: seed of the starting weights (0).")
    chronos_folder: ModelFolder | None = _fitting(
        "FOLDER", "chronos: load the model from here, not the model hub."
    )


def model_option() -> Any:
    return option("default", "NAME", f"One of {MODEL_NAMES}.")


def horizon_option(default: str) -> Any:
    return option(default, "DURATION", "How far ahead, such as 12h, 30d or 1y.")


def step_option() -> Any:
    return option(None, "DURATION", "Such as 5m, 1h or 1d (chosen from the horizon).")


def _model(given: Any) -> Any:
    if not (isinstance(given, str) or hasattr(given, "name")):
        raise Unfit("a model's name")
    return given


def _model_folder(name: str) -> str:
    if not Path(name).is_dir():
        raise Unfit("the folder that holds the model's config.json")
    return name
