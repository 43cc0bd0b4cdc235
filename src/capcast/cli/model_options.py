"""The options for choosing and fitting a model, shared by the commands that forecast."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from capcast.forecasting.models import ModelOptions

MODEL_NAMES = (
    "default, seasonal-naive, linear, exponential, s-curve, gaussian, weibull, power, fourier, "
    "spline, polynomial, backprop, chronos"
)
ModelName = Annotated[str, Option("--model", metavar="NAME", help=f"One of {MODEL_NAMES}.")]
Length = Annotated[str, Option(metavar="DURATION", help="How far ahead, such as 12h, 30d or 1y.")]
Step = Annotated[
    str | None, Option(metavar="DURATION", help="Such as 5m, 1h or 1d (chosen from the horizon).")
]


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel="Fitting other models")


@dataclass(frozen=True)
class ModelFlags:
    window: Annotated[
        str | None, _option("DURATION", "Curves, chronos: fit only this much history, such as 14d.")
    ] = None
    smooth: Annotated[
        str | None, _option("DURATION", "Curves: fit to a moving average this wide, such as 6h.")
    ] = None
    ceiling: Annotated[
        float | None, _option("NUMBER", "s-curve, weibull: where it levels off (the capacity).")
    ] = None
    order: Annotated[
        int | None, _option("N", "Degree of polynomial (2), harmonics of fourier or knots (3).")
    ] = None
    lags: Annotated[int | None, _option("N", "backprop: past values that it sees (7).")] = None
    patterns: Annotated[int | None, _option("K", "backprop: training patterns (7).")] = None
    learning_rate: Annotated[float | None, _option("RATE", "backprop: step size (0.65).")] = None
    tune: Annotated[
        bool, _option(None, "backprop: pick those three for each series by backtest.", "--tune")
    ] = False
    seed: Annotated[int | None, _option("N", "backprop: seed of the starting weights (0).")] = None
    chronos_folder: Annotated[
        Path | None, _option("FOLDER", "chronos: load the model from here, not the model hub.")
    ] = None

    def options(self) -> "ModelOptions":
        from capcast.forecasting.models import ModelOptions

        return ModelOptions(**asdict(self))


def takes_model_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `ModelFlags` in the place of a command's `flags` parameter."""
    shared = inspect.signature(ModelFlags).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "flags"]

    @wraps(command)
    def wrapper(*first: Any, **given: Any) -> None:
        flags = ModelFlags(**{name: given.pop(name) for name in shared})
        command(*first, flags=flags, **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
