"""The NIMF paper's case study on any table: every method, scored on rows that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.core.arrays import Mask
from capcast.core.errors import CapcastError
from capcast.monotone.methods import METHODS, fit
from capcast.monotone.observations import Observations
from capcast.monotone.points import tails
from capcast.monotone.relationship import column_named

HELD_SHARE = 0.3
MIN_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    observations: Observations
    level: float
    held_out: str  # which rows, in words
    intervals: pl.DataFrame  # `method, row, actual, lower, upper`, a row a method and held row

    def __repr__(self) -> str:
        return f"<Comparison at {self.level:.4g} on {self.held_out}>\n{self.to_frame()}"

    def to_frame(self) -> pl.DataFrame:
        """A row a method: `rows, coverage, bounded, width, score`.

        `bounded` is the share of intervals with two finite ends; `width` and `score` are means
        over those. The score is Winkler's: the width, plus 2 / (1 − level) times any miss.
        """
        actual, lower, upper = pl.col("actual"), pl.col("lower"), pl.col("upper")
        width, slack = upper - lower, 1e-9 * actual.abs()
        miss = (lower - actual).clip(0) + (actual - upper).clip(0)
        return self.intervals.group_by("method", maintain_order=True).agg(
            rows=pl.len(),
            coverage=(miss <= slack).mean(),
            bounded=width.is_finite().mean(),
            width=width.filter(width.is_finite()).mean(),
            score=(width + 2 / (1 - self.level) * miss).filter(width.is_finite()).mean(),
        )


def compare(
    seen: Observations,
    *,
    level: float = 0.9,
    methods: Sequence[str] = METHODS,
    hide_top: str | None = None,
) -> Comparison:
    """Hold out 30% of the rows: the latest if they have times, or else a random choice.

    With `hide_top`, hold out the rows where that driver is highest, which tests extrapolation.
    """
    levels = tails(level)
    if len(seen) < MIN_ROWS:
        raise CapcastError(f"a comparison needs {MIN_ROWS} rows, and there are {len(seen)}")
    held, words = _top_of(seen, hide_top) if hide_top else _unseen(seen)
    known, asked = seen.take(~held), seen.take(held)

    def intervals(method: str) -> pl.DataFrame:
        lower, upper = fit(known, method).quantiles(asked.points, levels).T
        return asked.origins.select(
            method=pl.lit(method), row="row", actual=asked.values, lower=lower, upper=upper
        )

    return Comparison(seen, level, words, pl.concat(map(intervals, methods)))


def _unseen(seen: Observations) -> tuple[Mask, str]:
    count = round(HELD_SHARE * len(seen))
    places = np.arange(len(seen)) if seen.timed else np.random.default_rng(0).permutation(len(seen))
    words = f"the latest {count:,}" if seen.timed else f"a random {count:,}"
    return places >= len(seen) - count, f"{words} of {len(seen):,} rows"


def _top_of(seen: Observations, name: str) -> tuple[Mask, str]:
    drivers = seen.relationship.drivers
    name = column_named(name, drivers, "driver")
    column = seen.points[:, drivers.index(name)]
    cut = np.quantile(column, 1 - HELD_SHARE, method="lower")
    held = column > cut if cut < column.max() else column == cut
    if len(seen) - held.sum() < MIN_ROWS // 2:
        raise CapcastError(f"{name} varies too little to hide its top; name another driver")
    return held, f"the {held.sum():,} of {len(seen):,} rows with the highest {name}"
