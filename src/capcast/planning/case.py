"""All that is needed to plan some series."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.history import KEY, History
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon
from capcast.planning.sizing.outcomes import fit_on_terms
from capcast.runtime.fleet import Fleet


@dataclass(frozen=True, eq=False)
class Case:
    fleet: Fleet
    terms: pl.DataFrame  # a row for each series of the fleet
    horizon: Horizon
    model: Model
    resum: Callable[[pl.Expr], History] | None = None
    """Its pools summed again, with each member counted as often as an expression of `host` says."""
    clusters: pl.DataFrame | None = None  # `host, cluster, stopped`, of the workloads in one

    def take(self, rows: slice | NDArray[Any]) -> Self:
        terms = self.terms[np.arange(len(self.fleet))[rows]]
        return replace(self, fleet=self.fleet.take(rows), terms=terms)

    def forecast(self) -> Forecast:
        return fit_on_terms(self.fleet.whole(), self.horizon, self.model, self.terms)

    def of_keys(self, keys: pl.DataFrame) -> Self:
        """The series in a table of host and metric."""
        rows = self.terms.with_row_index("\0row").join(keys, KEY, "semi")["\0row"]
        return self.take(rows.sort().to_numpy())

    def forecast_of(self, keys: pl.DataFrame) -> Forecast:
        return self.of_keys(keys).forecast()
