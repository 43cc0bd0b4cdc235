"""A response along each of its drivers, and the methods' intervals on held-out rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from capcast.evaluation.responses import Comparison
from capcast.monotone.exploration import Exploration, Lattice
from capcast.report.figures.panel import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    RED,
    AxisScale,
    Panel,
    plain,
    tint,
)

_MOST_HELD, _FEW_STOPS = 300, 3


def response_scale(found: Exploration) -> AxisScale:
    return AxisScale.fitting(np.abs(found.rows.values).max(), found.rows.unit)


def driver_scale(found: Exploration, driver: int) -> AxisScale:
    name = found.rows.relationship.drivers[driver]
    return AxisScale.fitting(np.abs(found.rows.points[:, driver]).max(), found.rows.units[name])


def response_panels(found: Exploration, limit: float | None = None) -> Iterator[Panel]:
    """In the order of the drivers. `meta` names each trace that follows the sliders."""
    for lattice in found.lattices:
        for axis in range(len(lattice.drivers)):
            yield _along(found, lattice, axis, limit)


def _along(found: Exploration, lattice: Lattice, axis: int, limit: float | None) -> Panel:
    seen, driver = found.rows, lattice.drivers[axis]
    name, across = seen.relationship.drivers[driver], driver_scale(found, driver)
    cut = tuple(slice(None) if i == axis else stop for i, stop in enumerate(lattice.start))
    bounds, asked = lattice.bounds[cut], lattice.bounds[lattice.start]
    shown = np.r_[seen.values, asked, 0, [] if limit is None else limit]
    low, high = shown[np.isfinite(shown)].min(), shown[np.isfinite(shown)].max()
    high += 0.2 * (high - low)
    far = 100 * (high - low or 1)
    x, (lower, median, upper) = lattice.stops[axis], bounds.clip(-far, far).T
    x_axis = across.axis(0, 1) | {"range": across(x[[0, -1]], 6), "title": {"text": plain(name)}}
    if len(x) <= _FEW_STOPS:
        x_axis |= {"tickvals": across(x, 6), "range": across.axis(x[0] - 1e-9, x[-1])["range"]}
    up, title = response_scale(found), f"{seen.relationship.response} along {name}"
    panel = Panel(title, x_axis, up.axis(low, high), partial(across, digits=6), up)

    shade = np.full(len(x), -far), np.where(lattice.extrapolated[cut], far, -far), tint(AMBER, 0.09)
    panel.band("Extrapolated", x, *shade, shape="hvh", hoverinfo="skip", meta="extrapolated")
    panel.dots("Past rows", seen.points[:, driver], seen.values, tint(GREY, 0.4), 4)
    panel.band(f"{100 * found.level:g}% range", x, lower, upper, tint(BLUE, 0.2), meta="range")
    panel.line("Median", x, median, BLUE, meta="median")
    width = len(seen.relationship.columns)
    near = lattice.support.filter(
        point=np.ravel_multi_index(lattice.start, lattice.extrapolated.shape) + 1
    )
    for bound, kind, colour in (("lower", "lighter", GREEN), ("upper", "heavier", AMBER)):
        rows = near.filter(bound=bound)[:, -width:].to_numpy()
        panel.dots(f"Nearest {kind} rows", rows[:, driver], rows[:, -1], colour, 6, meta=bound)
    point = found.point[driver], asked[1]
    panel.dots("Asked", *point, RED, 11, symbol="diamond")
    panel.dots("Sliders", *point, BLUE, 17, symbol="circle-open", meta="point", showlegend=False)
    if limit is not None:
        panel.level("Limit", x, limit)
    return panel


def comparison_panels(comparison: Comparison) -> Iterator[Panel]:
    """A panel a method, with the held-out rows in the order of what happened."""
    actual, unit = comparison.intervals["actual"].to_numpy(), comparison.observations.unit
    scale, reach = AxisScale.fitting(np.abs(actual).max(), unit), np.ptp(actual) or 1
    y = scale.axis(actual.min() - 0.2 * reach, actual.max() + 0.2 * reach)
    x = {"title": {"text": "held-out rows, lowest first"}}
    band = f"{100 * comparison.level:g}% range"
    for rows in comparison.intervals.partition_by("method"):
        ranked = rows.sort("actual", "row").with_row_index("rank", 1)
        ranked = ranked.gather_every(-(-rows.height // _MOST_HELD))
        edges = pl.col("lower", "upper").clip(actual.min() - 9 * reach, actual.max() + 9 * reach)
        (lower, upper), fill = ranked.select(edges), tint(BLUE, 0.25)
        panel = Panel(rows["method"][0], x, y, list, scale)
        panel.band(band, ranked["rank"], lower, upper, fill, shape="hvh")
        panel.dots("What happened", ranked["rank"], ranked["actual"], GREY, 4, hoverinfo="y")
        yield panel
