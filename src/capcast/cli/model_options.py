"""The options for choosing and fitting a model, shared by the commands that forecast."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from capcast.cli.option_groups import in_panel, taking

if TYPE_CHECKING:
    from capcast.forecasting.classical import ModelOptions

MODEL_NAMES = (
    "default, seasonal-naive, linear, exponential, s-curve, gaussian, weibull, power, fourier, "
    "spline, polynomial, backprop, chronos"
)
ModelName = Annotated[str, Option("--model", metavar="NAME", help=f"One of {MODEL_NAMES}.")]
Length = Annotated[str, Option(metavar="DURATION", help="How far ahead, such as 12h, 30d or 1y.")]
Step = Annotated[
    str | None, Option(metavar="DURATION", help="Such as 5m, 1h or 1d (chosen from the horizon).")
]

_option = in_panel("Fitting other models")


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

    def options(self) -> ModelOptions:
        from capcast.forecasting.classical import ModelOptions

        return ModelOptions(**asdict(self))


takes_model_flags = taking("flags", ModelFlags)
