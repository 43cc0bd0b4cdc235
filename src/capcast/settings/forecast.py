"""What `forecast` and `backtest` can be asked."""

from functools import partial
from typing import Annotated, Any, ClassVar

lazy from pydantic import AfterValidator, BeforeValidator, Field

from capcast.core.errors import CapcastError
from capcast.settings.models import (
    MODEL_NAMES,
    ModelChoice,
    ModelOptions,
    horizon_option,
    model_option,
    step_option,
)
from capcast.settings.reading import HistorySpec, cluster_option, report_option
from capcast.settings.sizing import SizingSpec
from capcast.settings.spec import option, output
from capcast.settings.values import Count, Length, Level, NewFile, Switch, must_be, one_or_more

type Models = Annotated[tuple[ModelChoice, ...], BeforeValidator(_parted)]
type Levels = Annotated[
    tuple[Level, ...],
    Field(min_length=1, max_length=99),
    BeforeValidator(_parted),
    AfterValidator(lambda levels: tuple(sorted(set(levels)))),
    must_be("up to 99 fractions between 0 and 1, such as 0.1,0.5,0.9"),
]

_command_only = partial(option, in_python=False)


class ForecastSpec(HistorySpec):
    table: ClassVar[str | None] = "forecast"
    shared: ClassVar[tuple[str, ...] | None] = ("sources", "read", "model", "options")

    horizon: Length = horizon_option("7d")
    step: Length | None = step_option()
    quantiles: Levels = _command_only((0.1, 0.5, 0.9), "LEVELS", "Fractions between 0 and 1.")
    model: ModelChoice = model_option()
    options: ModelOptions = option(ModelOptions())
    list_all: Switch = _command_only(False, help="List every series.", flags=("--all",))
    out: NewFile | None = output("FILE", "Write every step to .csv, .parquet or .json.")
    cluster: Any = cluster_option()


class BacktestSpec(SizingSpec):
    table: ClassVar[str | None] = "backtest"
    shared: ClassVar[tuple[str, ...] | None] = (*SizingSpec.fields(), "metrics")

    horizon: Length = horizon_option("7d")
    step: Length | None = step_option()
    models: Models = option(
        ("default", "linear", "exponential", "s-curve", "backprop"),
        "A,B",
        f"Any of {MODEL_NAMES}.",
        flags=("--models", "--model"),
    )
    options: ModelOptions = option(ModelOptions())
    origins: Count = option(8, "N", "The most cut-offs to forecast from.")
    every: Length | None = option(None, "DURATION", "Between cut-offs (a horizon or more).")
    level: Level = option(0.8, "FRACTION", "Of the intervals whose coverage is counted.")
    decisions: Switch = option(True, help="Also plan with the first model, and check the plans.")
    out: NewFile | None = output(
        "FILE", "Write scores per model and series: .csv, .parquet, .json."
    )
    decisions_out: NewFile | None = output("FILE", "Write every past decision.")
    report: NewFile | None = report_option()
    cluster: Any = cluster_option()

    def check(self) -> None:
        super().check()
        if path := self.decisions_out:
            is_shared = self.out and self.out.resolve() == path.resolve()
            if is_shared or not self.decisions:
                raise CapcastError(
                    "--decisions-out needs a file of its own, and not --no-decisions"
                )


def _parted(given: Any) -> list[Any]:
    items = one_or_more(given)
    return [
        part for item in items for part in (item.split(",") if isinstance(item, str) else [item])
    ]
