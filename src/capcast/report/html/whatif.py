"""A what-if's page."""

from functools import partial
from typing import Any

import polars as pl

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
from capcast.report.text import clauses, full_date, printable, quantity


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
        "answer": found.prediction.to_frame(found.level).row(0, named=True),
        "points": report.prediction.to_frame(found.level),
        "notes": (*seen.notes, *report.prediction.points.notes),
        "headroom": headroom,
        "drivers": partial(describe, seen, point=found.point),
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
            "driver": driver,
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
    layers["note"] = [printable(note) for note in lattice.notes]
    suffix = printable(scale.suffix)
    return {"axes": axes, "layers": layers, "suffix": suffix} | _support(found, lattice)


def _support(found: Exploration, lattice: Lattice) -> dict[str, Any]:
    """Each supporting row once, and for each mix the places of its own among them."""
    seen, support = found.rows, lattice.support
    columns, facts = seen.relationship.columns, ("point", "bound", "distance", "is_bound")
    past = support.drop(facts).unique(maintain_order=True)
    places = past.with_row_index("\0place")
    numbered = support.join(places, past.columns, nulls_equal=True, maintain_order="left")
    origins, values = past[:, : -len(columns)], past[:, -len(columns) :].to_numpy()
    units = [seen.units[name] for name in columns]
    scales = [*(driver_scale(found, d) for d in range(len(columns) - 1)), response_scale(found)]
    near: dict[str, list[list[int]]] = {}
    for bound in ("lower", "upper"):
        near[bound] = [[] for _ in lattice.notes]
        sets = numbered.filter(bound=bound).group_by("point").agg("\0place")
        for point, own in sets.iter_rows():
            near[bound][point - 1] = own
    marked = (
        numbered.filter("is_bound")
        .select(pl.format("{} {} {}", "point", "bound", "\0place"))
        .to_series()
    )
    return {
        "rows": [
            [_origin(origin), *map(printable, map(quantity, row, units, strict=True))]
            for origin, row in zip(origins.iter_rows(named=True), values, strict=True)
        ],
        "columns": [scale(column) for scale, column in zip(scales, values.T, strict=True)],
        "near": near,
        "bounds": marked.to_list(),
    }


def _origin(row: dict[str, Any]) -> str:
    when = row.get("time")
    where = f"{full_date(when)}, {when:%H:%M}" if hasattr(when, "hour") else row.get("row", "")
    return printable(clauses(str(where), row.get("host"), by=", "))
