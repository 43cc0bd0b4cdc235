"""What a user can say about how a model is fitted."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path

from capcast.core.durations import Duration, parse_duration
from capcast.core.errors import CapcastError

_WHOLE_NUMBERS = {"order": (1, 6), "lags": (1, 200), "patterns": (1, 199), "seed": (0, 2**32 - 1)}
_FASTEST_LEARNING = 10


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """None leaves the choice to the model."""

    window: Duration | None = None  # how much of the latest history to fit
    smooth: Duration | None = None  # the width of a moving average, taken before the fit
    ceiling: float | None = None  # a bounded curve's, in the series' unit
    order: int | None = None  # a polynomial's degree, Fourier harmonics, or a spline's inner knots
    lags: int | None = None  # the network's n
    patterns: int | None = None  # the network's k
    learning_rate: float | None = None  # the network's λ
    tune: bool = False  # pick n, k and λ for each series by backtest, except those that are given
    seed: int | None = None  # for the network's starting weights
    chronos_folder: str | Path | None = None  # in place of the model hub

    def __post_init__(self) -> None:
        for name in ("window", "smooth"):
            try:
                if (duration := getattr(self, name)) is not None:
                    parse_duration(duration)
            except CapcastError as error:
                raise CapcastError(f"{flag(name)}: {error}") from None
        for name, (least, most) in _WHOLE_NUMBERS.items():
            value = getattr(self, name)
            if value is not None and not (
                isinstance(value, Integral) and least <= int(value) <= most
            ):
                raise CapcastError(
                    f"{flag(name)} is a whole number from {least} to {most:,}, not {value!r}"
                )
        if self.ceiling is not None and not 0 < self.ceiling < math.inf:
            raise CapcastError(f"--ceiling is a number above 0, such as 100, not {self.ceiling!r}")
        rate = self.learning_rate
        if rate is not None and not (isinstance(rate, Real) and 0 < rate <= _FASTEST_LEARNING):
            raise CapcastError(
                f"--learning-rate is above 0 and at most {_FASTEST_LEARNING}, not {rate!r}"
            )
        if self.chronos_folder is not None and not Path(self.chronos_folder).is_dir():
            raise CapcastError(
                f"{self.chronos_folder}: is not a folder; give --chronos-folder the one that holds "
                "the model's config.json"
            )

    @property
    def given(self) -> list[str]:
        return [f.name for f in fields(self) if getattr(self, f.name) is not f.default]


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
