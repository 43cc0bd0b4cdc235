"""The what-if turned round: the highest load at which the response keeps to a limit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Mask
from capcast.core.errors import CapcastError
from capcast.core.units import parse_quantity_in
from capcast.monotone.columns import making_room
from capcast.monotone.observations import Observations
from capcast.monotone.points import at_peak_of, check_level, points_from
from capcast.monotone.relationship import Names, Relationship, columns_named

MAX_FACTOR = 1000

_FACTORS = np.r_[np.linspace(0, 1, 200, endpoint=False), np.geomspace(1, MAX_FACTOR, 200)]


@dataclass(frozen=True)
class Headroom:
    """`factor` times their recent peak is as far as the varied drivers can go.

    It is None, with a `note`, where no load keeps to the limit or the limit is never reached.
    """

    limit: float
    side: str  # "under" or "over"
    probability: float
    varied: tuple[str, ...]
    highest: bool  # false where the danger is in too little, as with free memory
    factor: float | None
    point: frozendict[str, float | None]
    note: str

    @property
    def value(self) -> float | None:
        """The answer for the first varied driver."""
        return self.point[self.varied[0]]

    def to_frame(self) -> pl.DataFrame:
        """One row: the drivers, `factor, limit, side, probability, note`."""
        own = {name: [getattr(self, name)] for name in ("limit", "side", "probability", "note")}
        facts = pl.DataFrame({"factor": pl.Series([self.factor], dtype=pl.Float64), **own})
        drivers = pl.DataFrame([dict(self.point)]).cast(pl.Float64)
        return making_room(drivers, facts.columns).hstack(facts)


def headroom(
    seen: Observations,
    quantiles: Callable[[Floats, list[float]], Floats],
    warnings: list[str],
    vary: Names,
    under: float | str | None,
    over: float | str | None,
    probability: float,
    at: Mapping[str, Any],
) -> Headroom:
    drivers = seen.relationship.drivers
    if (under is None) == (over is None):
        raise CapcastError("give one limit: --under for a ceiling, or --over for a floor")
    check_level(probability, "--probability")
    side, danger = ("under", 1) if over is None else ("over", -1)
    limit = parse_quantity_in(str(under if over is None else over), seen.unit)
    fixed = columns_named(list(at), drivers, "driver")
    varied = _varied(seen.relationship, columns_named(vary, drivers, "driver"), fixed, danger)
    busiest = dict(zip(drivers, at_peak_of(seen, varied), strict=True))
    held = {name: busiest[name] for name in drivers if name not in (*varied, *fixed)}
    start = points_from(seen, {**held, **at, **dict.fromkeys(varied, "1x")})
    if not start.single:
        raise CapcastError("with a limit, --at holds one value for each driver that stays fixed")
    moves = np.isin(drivers, varied)
    level = probability if danger > 0 else 1 - probability
    highest = bool(seen.relationship.signs[moves][0] == danger)

    def points(factors: Floats) -> Floats:
        return start.values * np.where(moves, factors[:, None], 1)

    def keeps(factors: Floats) -> Mask:
        return danger * (limit - quantiles(points(factors), [level])[:, 0]) >= 0

    factor, beyond = _last_kept(keeps, _FACTORS if highest else _FACTORS[::-1])
    edge = points(np.array([factor or 0, beyond or 0]))
    if factor is None:
        note = "no load keeps to the limit with this probability"
    elif beyond is None:
        note = f"the limit is not reached {f'by {MAX_FACTOR}x' if highest else 'even at 0'}"
    else:
        notes = ["extrapolated"] if seen.outside(edge * seen.relationship.signs)[0] else []
        if np.isinf(quantiles(edge, [level])[1, 0]):
            notes.append("the rows end here, before the limit does; the true headroom may be more")
        note = "; ".join([*notes, *warnings])
    factor = None if beyond is None else factor
    point = {
        name: None if factor is None and name in varied else float(value)
        for name, value in zip(drivers, edge[0], strict=True)
    }
    return Headroom(limit, side, probability, varied, highest, factor, frozendict(point), note)


def _varied(
    relationship: Relationship, named: tuple[str, ...], fixed: tuple[str, ...], danger: int
) -> tuple[str, ...]:
    pushing = relationship.rises_with if danger > 0 else relationship.falls_with
    varied = named or tuple(name for name in pushing if name not in fixed)
    if not varied:
        raise CapcastError("no free driver moves toward the limit as it grows; name one in --vary")
    if both := [name for name in varied if name in fixed]:
        raise CapcastError(f"{both[0]} cannot both vary and be fixed; take it out of --at")
    if len({name in pushing for name in varied}) > 1:
        raise CapcastError("the drivers in --vary pull opposite ways; vary those of one direction")
    return varied


def _last_kept(
    keeps: Callable[[Floats], Mask], factors: Floats
) -> tuple[float | None, float | None]:
    """Where the first run of safe factors ends: its last, and the first one past it.

    A scan, because the bounds of NIMF and regression need not rise with load.
    """
    for _ in range(4):
        kept = keeps(factors)
        if not kept.any():
            return None, None
        if not len(ends := np.flatnonzero(kept[:-1] & ~kept[1:])):
            return float(factors[-1]), None
        last, past = factors[ends[0] : ends[0] + 2]
        factors = np.linspace(last, past, 33)
    return float(last), float(past)
