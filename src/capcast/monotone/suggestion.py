"""Suggest drivers and their directions, from how the columns of a table move together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import polars as pl

from capcast.errors import CapcastError
from capcast.forecasting.grid import Floats
from capcast.monotone.columns import numbers_in
from capcast.monotone.dependence import dependence
from capcast.monotone.relationship import Relationship

MAX_SUGGESTED = 4

_LEAST_GAIN = 0.01
_MAX_ROWS = 20_000


@dataclass(frozen=True)
class Candidate:
    driver: str
    direction: Literal["rises", "falls"]
    correlation: float  # Spearman's, alone
    explained: float  # the share of the response's ranks that it and those before it explain


@dataclass(frozen=True)
class Suggestion:
    """Columns that move with the response. Whether they cause it, only the planner knows."""

    response: str
    candidates: tuple[Candidate, ...]

    @property
    def relationship(self) -> Relationship:
        rises, falls = (
            tuple(found.driver for found in self.candidates if found.direction == direction)
            for direction in ("rises", "falls")
        )
        return Relationship(self.response, rises, falls)

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame([asdict(found) for found in self.candidates])


def suggest(table: pl.DataFrame, response: str, among: Sequence[str] = ()) -> Suggestion:
    """Forward selection on ranks. With `among`, just those columns are given their directions."""
    names = list(among) or [c.name for c in table if c.dtype.is_numeric() and c.name != response]
    table = table.filter(np.isfinite(numbers_in(table[response])))
    table = table.gather_every(max(-(-table.height // _MAX_ROWS), 1))
    target = _ranks(table[response])
    ranks = {name: _ranks(table[name]) for name in names}
    left, errors = dict(ranks), target
    explained: dict[str, float] = {}
    while left and target.any() and (among or len(explained) < MAX_SUGGESTED):
        gains = {name: (x @ errors) ** 2 / (x @ x + 1e-9) for name, x in left.items()}
        best = max(gains, key=gains.__getitem__)
        x = left.pop(best)
        after = errors - x * (x @ errors) / (x @ x + 1e-9)
        # Roughly the largest gain that so many columns of pure noise would show.
        luck = (6 + 2 * np.log(len(names))) * (after @ after) * dependence(x * after) / len(x)
        if not among and gains[best] < max(_LEAST_GAIN, luck):
            break
        errors, explained[best] = after, 1 - float(after @ after)
        left = {name: other - x * (x @ other) / (x @ x + 1e-9) for name, other in left.items()}
    if not explained:
        raise CapcastError(
            f"no column clearly moves with {response}; name its drivers with --rises-with and"
            " --falls-with"
        )
    slopes = np.linalg.lstsq(np.column_stack([ranks[name] for name in explained]), target)[0]
    candidates = (
        Candidate(name, "rises" if slope >= 0 else "falls", float(ranks[name] @ target), share)
        for (name, share), slope in zip(explained.items(), slopes, strict=True)
    )
    return Suggestion(response, tuple(candidates))


def _ranks(column: pl.Series) -> Floats:
    """Centred and of length 1, with a gap at the centre."""
    ranks = pl.Series(numbers_in(column)).fill_nan(None).rank().cast(pl.Float64)
    centred = (
        (ranks - ranks.mean()).fill_null(0).to_numpy() if ranks.count() else np.zeros(len(ranks))
    )
    return centred / (np.linalg.norm(centred) or 1)
