"""Where a series stands among the fleet's others of its kind: the same metric, in the same unit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.grid import Grid

_FEWEST = 8
_HIGH = 0.95


@dataclass(frozen=True, eq=False)
class Standing:
    """A row a series."""

    kinds: NDArray[np.str_]
    records: Floats  # the furthest from zero that it has been; NaN if it never moved
    summits: Floats  # a record that few of its peers have passed; its own, if it has no peers


@dataclass(frozen=True)
class Peers:
    summits: Mapping[str, float] = field(default_factory=dict)  # of each kind with enough series

    @classmethod
    def of(cls, sample: Grid) -> Self:
        kinds, records = _kinds(sample), _records(sample)
        by_kind = {kind: records[(kinds == kind) & (records > 0)] for kind in np.unique(kinds)}
        return cls(
            {
                kind: float(np.quantile(theirs, _HIGH, method="lower"))
                for kind, theirs in by_kind.items()
                if len(theirs) >= _FEWEST
            }
        )

    def standing(self, past: Grid) -> Standing:
        kinds, records = _kinds(past), _records(past)
        summits = [self.summits.get(kind, own) for kind, own in zip(kinds, records, strict=True)]
        return Standing(kinds, records, np.array(summits))


def _kinds(past: Grid) -> NDArray[np.str_]:
    kind = pl.concat_str("metric", "unit", separator=" in ", ignore_nulls=True)
    return past.series.select(kind).to_series().to_numpy()


def _records(past: Grid) -> Floats:
    highest = np.fmax.reduce(past.values, axis=1)
    return np.where(highest > past.lowest, np.maximum(highest, -past.lowest), np.nan)
