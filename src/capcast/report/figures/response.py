"""A response along each of its drivers, and the methods' intervals on held-out rows."""

from collections.abc import Iterator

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
    Spec,
    band,
    dots,
    line,
    plain,
    tint,
    unhovered,
)

_MOST_HELD = 300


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
    name, across, up = (
        seen.relationship.drivers[driver],
        driver_scale(found, driver),
        response_scale(found),
    )
    cut = tuple(slice(None) if i == axis else stop for i, stop in enumerate(lattice.start))
    bounds, asked = lattice.bounds[cut], lattice.bounds[lattice.start]
    shown = np.r_[seen.values, asked, 0, [] if limit is None else limit]
    low, high = shown[np.isfinite(shown)].min(), shown[np.isfinite(shown)].max()
    high += 0.2 * (high - low)
    far = 100 * (high - low or 1)
    x, (lower, median, upper) = across(lattice.stops[axis], 6), map(up, bounds.clip(-far, far).T)
    shade = band(
        "Extrapolated",
        x,
        up([-far] * len(x)),
        up(np.where(lattice.extrapolated[cut], far, -far)),
        tint(AMBER, 0.09),
        "hvh",
    )
    edges = band(f"{100 * found.level:g}% range", x, lower, upper, tint(BLUE, 0.2))
    point = across([found.point[driver]], 6)
    traces = [
        *unhovered(shade[0] | {"meta": "floor"}, shade[1] | {"meta": "extrapolated"}),
        *unhovered(
            dots("Past rows", across(seen.points[:, driver]), up(seen.values), tint(GREY, 0.4), 4)
        ),
        edges[0] | {"meta": "lower"},
        edges[1] | {"meta": "upper"},
        line("Median", x, median, BLUE) | {"meta": "median"},
        *unhovered(*_support(found, driver, across, up)),
        *unhovered(dots("Asked", point, up(asked[1:2]), RED, 11, symbol="diamond")),
        *unhovered(
            dots("Sliders", point, up(asked[1:2]), BLUE, 17, symbol="circle-open")
            | {"meta": "point", "showlegend": False}
        ),
    ]
    if limit is not None:
        traces += unhovered(line("Limit", [x[0], x[-1]], up([limit] * 2), RED, 1.5, dash="dash"))
    x_axis = across.axis(0, 1) | {"range": [x[0], x[-1]], "title": {"text": plain(name)}}
    return Panel(f"{seen.relationship.response} along {name}", traces, x_axis, up.axis(low, high))


def _support(found: Exploration, driver: int, across: AxisScale, up: AxisScale) -> Iterator[Spec]:
    width = len(found.rows.relationship.columns)
    for bound, name, colour in (("lower", "Lighter rows", GREEN), ("upper", "Heavier rows", AMBER)):
        if len(rows := found.support.filter(bound=bound)[:, -width:].to_numpy()):
            yield dots(name, across(rows[:, driver]), up(rows[:, -1]), colour, 5.5)


def comparison_panels(comparison: Comparison) -> Iterator[Panel]:
    """A panel a method, with the held-out rows in the order of what happened."""
    actual, unit = comparison.intervals["actual"].to_numpy(), comparison.observations.unit
    scale, reach = AxisScale.fitting(np.abs(actual).max(), unit), np.ptp(actual) or 1
    y = scale.axis(actual.min() - 0.2 * reach, actual.max() + 0.2 * reach)
    for rows in comparison.intervals.partition_by("method"):
        ranked = rows.sort("actual", "row").with_row_index("rank", 1)
        ranked = ranked.gather_every(-(-rows.height // _MOST_HELD))
        edges = ranked.select(
            pl.col("lower", "upper").clip(actual.min() - 9 * reach, actual.max() + 9 * reach)
        )
        x, (lower, upper) = ranked["rank"].to_list(), map(scale, edges)
        traces = [
            *band(f"{100 * comparison.level:g}% range", x, lower, upper, tint(BLUE, 0.25), "hvh"),
            dots("What happened", x, scale(ranked["actual"]), GREY, 4),
        ]
        yield Panel(
            rows["method"][0], traces, {"title": {"text": "held-out rows, lowest first"}}, y
        )
