"""A what-if's page."""

from typing import Any

from capcast.monotone.exploration import Exploration, Lattice
from capcast.monotone.points import describe
from capcast.report.data import WhatIfReport
from capcast.report.figures.response import (
    comparison_panels,
    driver_scale,
    response_panels,
    response_scale,
)
from capcast.report.html.page import Page
from capcast.report.text import printable, quantity


def whatif_page(report: WhatIfReport) -> Page:
    found, headroom, comparison = report.exploration, report.headroom, report.comparison
    response = found.prediction.response
    seen = response.observations
    along = response_panels(found, headroom.limit if headroom else None)
    panels = {f"driver-{driver}": panel for driver, panel in enumerate(along)}
    if comparison:
        panels |= {f"method-{i}": panel for i, panel in enumerate(comparison_panels(comparison))}
    context = {
        "found": found,
        "response": response,
        "seen": seen,
        "where": describe(seen, response.drivers, found.point),
        "answer": found.prediction.to_frame(found.level).row(0, named=True),
        "points": report.prediction.to_frame(found.level),
        "notes": (*seen.notes, *report.prediction.points.notes),
        "headroom": headroom,
        "comparison": comparison,
    }
    grids = {f"lattice-{i}": _grid(found, lattice) for i, lattice in enumerate(found.lattices)}
    return Page("whatif.html", context, panels, grids)


def _grid(found: Exploration, lattice: Lattice) -> dict[str, Any]:
    """Layers are flat, with the last driver running fastest. A missing bound is null."""
    seen, scale = found.rows, response_scale(found)
    axes = [
        {
            "figure": f"driver-{driver}",
            "stops": driver_scale(found, driver)(stops, 6),
            "labels": [
                printable(quantity(stop, seen.units[seen.relationship.drivers[driver]]))
                for stop in stops
            ],
        }
        for driver, stops in zip(lattice.drivers, lattice.stops, strict=True)
    ]
    lower, median, upper = (scale(lattice.bounds[..., i]) for i in range(3))
    extrapolated = lattice.extrapolated.ravel().tolist()
    layers = {"lower": lower, "median": median, "upper": upper, "extrapolated": extrapolated}
    return {"axes": axes, "layers": layers, "suffix": printable(scale.suffix)}
