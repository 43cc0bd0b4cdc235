"""All that is needed to plan some series. It pickles, so a part can be planned anywhere."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.forecasting.fitting import fit
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon
from capcast.history import KEY, History
from capcast.planning.outcomes import outcomes
from capcast.planning.settings import Settings
from capcast.planning.terms import terms_of

Progress = Callable[[int, int], None]
"""Told how many series are done, and of how many."""

_BATCH = 2_500


@dataclass(frozen=True, eq=False)
class Case:
    history: History
    terms: pl.DataFrame  # a row for each series of the history
    horizon: Horizon
    model: Model

    def take(self, rows: slice | NDArray[Any]) -> Self:
        terms = self.terms[np.arange(len(self.history))[rows]]
        return replace(self, history=self.history.take(rows), terms=terms)

    def where(self, wanted: pl.Expr) -> Self:
        return self.take(self.terms.select(wanted).to_series().to_numpy())

    def forecast(self) -> Forecast:
        return fit(self.history, self.horizon, self.model)

    def forecast_of(self, keys: pl.DataFrame) -> Forecast:
        """Of the series in a table of host and metric."""
        rows = self.terms.with_row_index("\0row").join(keys, KEY, "semi")["\0row"]
        return self.take(rows.sort().to_numpy()).forecast()

    def outcomes(self, progress: Progress | None = None) -> pl.DataFrame:
        """A row for each planned series; no rows, and no columns, if there is none."""
        planned = self.where(pl.col("planned"))
        count, parts = len(planned.history), []
        for start in range(0, count, _BATCH):
            if progress:
                progress(start, count)
            part = planned.take(slice(start, start + _BATCH))
            parts.append(outcomes(part.forecast(), part.terms))
        return pl.concat(parts) if parts else pl.DataFrame()


def assess(history: History, horizon: Horizon, model: Model, settings: Settings) -> pl.DataFrame:
    """The outcomes of a batch of series. Those of several batches concatenate, diagonally."""
    return Case(history, terms_of(history, settings), horizon, model).outcomes()
