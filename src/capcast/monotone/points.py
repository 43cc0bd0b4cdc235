"""What a planner asks: a level, and points such as `500`, `64GiB`, `2x` or `+30%`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Mask
from capcast.core.errors import CapcastError
from capcast.core.units import format_quantity, parse_quantity_in
from capcast.monotone.columns import LARGEST
from capcast.monotone.observations import Observations
from capcast.monotone.relationship import column_named

_NUMBER = r"(\d+\.?\d*|\.\d+)"
_TIMES = re.compile(rf"{_NUMBER}\s*[x×]", re.IGNORECASE)
_CHANGE = re.compile(rf"([-+])\s*{_NUMBER}\s*%")
_BUSIEST_SHARE = 0.02
MAX_LEVEL = 0.999999
type Remark = tuple[Mask, str]  # the points that it applies to, and its text


@dataclass(frozen=True, eq=False)
class Points:
    values: Floats  # [point, driver]
    single: bool  # asked as one point, not as a list that may have one
    notes: tuple[str, ...] = ()


def points_from(seen: Observations, asked: Mapping[str, Any]) -> Points:
    """Read a value, or a list of values, for each driver.

    Drivers may be left out where all the others are relative. They then stay as they were when
    the others were at their recent peak.
    """
    drivers = seen.relationship.drivers
    names = [column_named(str(name), drivers, "driver") for name in asked]
    if len(set(names)) < len(names):
        raise CapcastError("a driver is given twice; give each once for a point")
    given = {name: np.asarray(value) for name, value in zip(names, asked.values(), strict=True)}
    relative = [name for name in given if _is_relative(given[name]).any()]
    missing = [name for name in drivers if name not in given]
    if missing and not (given and all(_is_relative(v).all() for v in given.values())):
        raise CapcastError(
            f"the point lacks {', '.join(missing)}; add a value, or {missing[0]}=1x for its recent"
            " peak"
        )
    values = {name: _numbers(seen, name, given[name]) for name in given}
    notes = []
    if relative:
        notes.append(f"1x is the recent peak: {describe(seen, relative, seen.recent_peak)}.")
    if missing:
        busiest = at_peak_of(seen, list(given))
        values |= {name: busiest[drivers.index(name)] for name in missing}
        notes.append(f"Held as at the recent peak: {describe(seen, missing, busiest)}.")
    single = not any(each.ndim for each in given.values())
    return Points(_stacked([values[name] for name in drivers]), single, tuple(notes))


def at_peak_of(seen: Observations, leaders: Sequence[str]) -> Floats:
    """Every driver's median over the recent rows in which the leaders were highest."""
    columns = [seen.relationship.drivers.index(name) for name in leaders]
    height = (seen.recent[:, columns] / seen.scales[columns]).sum(1)
    return np.median(seen.recent[height >= np.quantile(height, 1 - _BUSIEST_SHARE)], axis=0)


def describe(seen: Observations, names: Sequence[str], point: Floats) -> str:
    values = dict(zip(seen.relationship.drivers, point, strict=True))
    return ", ".join(f"{name} {format_quantity(values[name], seen.units[name])}" for name in names)


def columns_of(table: Any, drivers: Sequence[str]) -> dict[str, Any]:
    """The drivers' columns of a Polars or pandas frame, which may have others."""
    names = {str(name): name for name in table.columns}
    columns = {name: table[names[column_named(name, list(names))]] for name in drivers}
    return {name: pl.Series(column.to_numpy()).to_numpy() for name, column in columns.items()}


def parse_factor(value: object) -> float | None:
    """`2x` as 2 and `+30%` as 1.3; None for anything else."""
    if times := _TIMES.fullmatch(str(value).strip()):
        return float(times[1])
    if change := _CHANGE.fullmatch(str(value).strip()):
        return 1 + float(change[1] + change[2]) / 100
    return None


def _is_relative(values: Any) -> Any:
    if values.dtype.kind in "biuf":
        return np.array(False)
    return np.array([parse_factor(value) is not None for value in values.flat])


def _numbers(seen: Observations, name: str, values: Any) -> Floats:
    if values.dtype.kind not in "biuf":
        values = np.reshape([_number(seen, name, value) for value in values.flat], values.shape)
    numbers = values.astype(float)
    if len(bad := np.flatnonzero(~(np.abs(numbers) <= LARGEST))):
        raise CapcastError(f"point {bad[0] + 1} has no usable value for {name}; give a number")
    return numbers


def _number(seen: Observations, name: str, value: object) -> float:
    if value is None:
        return np.nan
    if (factor := parse_factor(value)) is None:
        try:
            return parse_quantity_in(str(value), seen.units[name])
        except CapcastError as error:
            raise CapcastError(f"{name}: {error}, or relative to now as 2x or +30%") from None
    peak = seen.recent_peak[seen.relationship.drivers.index(name)]
    if peak <= 0:
        raise CapcastError(f"{name}={value}: its recent peak is {peak:g}; give a plain number")
    return float(factor * peak)


def _stacked(columns: list[Floats]) -> Floats:
    lengths = {np.shape(column) for column in columns} - {()}
    if len(lengths) > 1 or any(len(shape) > 1 or not shape[0] for shape in lengths):
        raise CapcastError("give each driver one value, or lists of one length that are not empty")
    return np.column_stack(np.broadcast_arrays(*columns))


def tails(level: float) -> tuple[float, float]:
    """The quantiles that bound a central interval."""
    check_level(level)
    return (1 - level) / 2, (1 + level) / 2


def check_level(level: float, option: str = "--level") -> None:
    if not 0 < level <= MAX_LEVEL:
        raise CapcastError(f"{option} is a fraction above 0 and at most {MAX_LEVEL}, such as 0.9")
