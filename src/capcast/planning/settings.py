"""What a plan is asked to hold to: risks, percentiles, targets and limits."""

from dataclasses import dataclass, field

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.selectors import Selector
from capcast.core.units import PERCENT, parse_quantity

DEFAULT_RISK = 0.05


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Settings for some series. What is None is left as it was."""

    series: Selector = field(default_factory=Selector)
    limit: str | None = None  # `64GiB`, `90%` of capacity, or a number in the series' own unit
    risk: float | None = None
    percentile: float | None = None
    target: float | None = None  # the share of the limit that may be used

    def __post_init__(self) -> None:
        if self.limit is not None and parse_quantity(self.limit)[0] <= 0:
            raise CapcastError(f"the limit of {self.series} must be above 0, not {self.limit}")
        if self.risk is not None and not 0 < self.risk <= 0.5:
            raise CapcastError(
                f"a risk is a fraction above 0 and at most 0.5, such as 0.05, not {self.risk:g}"
            )
        if self.percentile is not None and not 1 < self.percentile <= 100:
            raise CapcastError(
                f"a percentile is above 1 and at most 100, such as 95, not {self.percentile:g}"
            )
        if self.target is not None and not 0 < self.target <= 1:
            raise CapcastError(
                f"a target is a share of the limit, such as 80% or 0.8, not {self.target:g}"
            )


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """A later rule beats an earlier one. `limits` beats the rules that name no single host."""

    risk: float = DEFAULT_RISK
    percentile: float | None = None  # None is the peak, but the 99th for CPU
    target: float = 1.0
    rules: tuple[Rule, ...] = ()
    limits: pl.DataFrame | None = None  # host, metric, limit and, if need be, its unit

    def __post_init__(self) -> None:
        Rule(risk=self.risk, percentile=self.percentile, target=self.target)


def share(given: str | float | None, name: str) -> float | None:
    """`80%` or `0.8` as a fraction."""
    if given is None:
        return None
    try:
        value, unit = parse_quantity(str(given))
    except CapcastError:
        value, unit = 0, "none"
    if unit not in (None, PERCENT):
        raise CapcastError(
            f"{name} is a fraction or a percentage, such as 0.05 or 80%, not {given}"
        )
    return value / 100 if unit else value
