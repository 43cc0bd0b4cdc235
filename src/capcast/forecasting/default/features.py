"""All that is worked out once for a batch of series, whatever is then asked about it."""

from dataclasses import dataclass
from typing import Self

from capcast.core.arrays import Floats
from capcast.forecasting.default.analogs import Analogs
from capcast.forecasting.default.growth import Growth
from capcast.forecasting.default.seasons import Seasons
from capcast.forecasting.default.summary import summarise
from capcast.forecasting.default.window import Window


@dataclass(frozen=True, eq=False)
class Features:
    window: Window
    seasons: Seasons
    growth: Growth
    analogs: Analogs
    summary: Floats  # [series, feature]

    @classmethod
    def of(cls, window: Window) -> Self:
        parts = window, Seasons.of(window), Growth.of(window), Analogs.of(window)
        return cls(*parts, summarise(*parts))
