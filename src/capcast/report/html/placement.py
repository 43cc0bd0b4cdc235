"""A placement's page."""

from collections import defaultdict
from typing import Any

from capcast.placement.result import Placement
from capcast.placement.stacks import Stack
from capcast.report.data import PlacementReport
from capcast.report.figures.panel import Panel
from capcast.report.figures.stacks import stack_panels
from capcast.report.html.listing import Column, Entry, listing
from capcast.report.html.page import Page
from capcast.report.terminal import placement as said


def placement_page(report: PlacementReport) -> Page:
    placement = report.placement
    stacks: dict[tuple[str, str], dict[str, Stack]] = defaultdict(dict)
    for side, found in (("after", report.after), ("before", report.before)):
        for stack in found:
            stacks[stack.load.host, stack.metric][side] = stack

    panels: dict[str, Panel] = {}
    figures: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)  # by host, metric and side
    for number, ((host, metric), sides) in enumerate(stacks.items()):
        names = figures[host][metric] = {side: f"{side}-{number}" for side in sides}
        panels.update(zip(names.values(), stack_panels([*sides.values()]), strict=True))

    before = {load.host: load for load in placement.migration.before} if placement.migration else {}
    after = {load.host: load for load in placement.hosts}
    touched = {host for move in placement.moves for host in (move.source, move.target)}
    context = {
        "placement": placement,
        "said": said,
        "before": before,
        "after": after,
        "hosts": sorted(
            after | before,
            key=lambda host: (host not in touched, -(before.get(host) or after[host]).risk),
        ),
        "touched": touched,
        "figures": dict(figures),
    }
    return Page("placement.html", context, panels, {"workloads-listed": _workloads(placement)})


def _workloads(placement: Placement) -> dict[str, Any]:
    rows, survival = placement.to_frame().rows(named=True), placement.survival
    columns: list[Column[dict[str, Any]]] = [
        Column("Workload", lambda row: row["workload"], look="name"),
        Column("Runs on", lambda row: row["host"] or "no place", look="words"),
    ]
    if placement.migration:
        columns.append(Column("Today on", lambda row: row["current"] or "-", look="words"))
    if survival:
        restarts = dict(survival.refuges)
        restarts |= dict.fromkeys(survival.stranded, "nowhere: no room")
        restarts |= dict.fromkeys(survival.pinned, "nowhere: pinned")
        label = "If that host is lost, restarts on"
        columns.append(Column(label, lambda row: restarts.get(row["workload"], "-"), look="words"))
    return listing(columns, (Entry(item=row, printed=bool(survival)) for row in rows))
