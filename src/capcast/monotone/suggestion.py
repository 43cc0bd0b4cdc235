"""Suggest drivers and their directions, from how the columns of a table move together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError
from capcast.monotone.columns import numbers_in
from capcast.monotone.observations import dependence
from capcast.monotone.relationship import Relationship

MAX_SUGGESTED = 4

_LEAST_GAIN = 0.01
_STRONG, _LOCKSTEP = 0.5, 0.9995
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
    others: tuple[tuple[str, float], ...]  # the strongest of the rest, with their correlations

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
    target, ranks = _ranks(table[response]), {name: _ranks(table[name]) for name in names}
    correlations = {name: float(ranks[name] @ target) for name in names}
    # A column in lockstep is likely the response in another unit, so it is the last resort.
    apart = {name: x for name, x in ranks.items() if abs(correlations[name]) < _LOCKSTEP}
    explained = {} if among else _select(apart, target, every=False)
    if not (explained := explained or _select(ranks, target, every=bool(among))):
        raise CapcastError(
            f"no column clearly moves with {response}; name its drivers with --rises-with and"
            " --falls-with"
        )
    slopes = np.linalg.lstsq(np.column_stack([ranks[name] for name in explained]), target)[0]
    candidates = (
        Candidate(name, "rises" if slope >= 0 else "falls", correlations[name], share)
        for (name, share), slope in zip(explained.items(), slopes, strict=True)
    )
    others = [(n, r) for n, r in correlations.items() if n not in explained and abs(r) > _STRONG]
    others.sort(key=lambda other: -abs(other[1]))
    return Suggestion(response, tuple(candidates), tuple(others[: 2 * MAX_SUGGESTED]))


def _select(ranks: dict[str, Floats], target: Floats, *, every: bool) -> dict[str, float]:
    """Columns in the order that they help, each with the share explained once it is in."""
    left, errors = dict(ranks), target
    explained: dict[str, float] = {}
    while left and target.any() and (every or len(explained) < MAX_SUGGESTED):
        gains = {name: (x @ errors) ** 2 / (x @ x + 1e-9) for name, x in left.items()}
        best = max(gains, key=gains.__getitem__)
        x = left.pop(best)
        errors = errors - x * (x @ errors) / (x @ x + 1e-9)
        # Roughly the largest gain that so many columns of pure noise would show.
        luck = (6 + 2 * np.log(len(ranks))) * (errors @ errors) * dependence(x * errors) / len(x)
        if not every and gains[best] < max(_LEAST_GAIN, luck):
            break
        explained[best] = 1 - float(errors @ errors)
        left = {name: other - x * (x @ other) / (x @ x + 1e-9) for name, other in left.items()}
    return explained


def _ranks(column: pl.Series) -> Floats:
    """Centred and of length 1, with a gap at the centre."""
    ranks = pl.Series(numbers_in(column)).fill_nan(None).rank().cast(pl.Float64)
    centred = (
        (ranks - ranks.mean()).fill_null(0).to_numpy() if ranks.count() else np.zeros(len(ranks))
    )
    return centred / (np.linalg.norm(centred) or 1)
