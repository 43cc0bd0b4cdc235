"""A host's stacked load against its limit."""

from collections.abc import Sequence

from capcast.placement.stacks import Stack
from capcast.report.figures.panel import (
    GREY,
    SERIES_COLOURS,
    TIME_AXIS,
    AxisScale,
    Panel,
    clock,
    coloured,
    tint,
)


def stack_panels(sides: Sequence[Stack]) -> list[Panel]:
    """One host and metric, before and after: on one scale, and a workload keeps its colour."""
    lasting = coloured(name for name in sides[0].layers if name in sides[-1].layers)
    highest = max(
        max(float(s.values.sum(0).max()), s.load.demand[s.metric], s.load.limits.get(s.metric, 0))
        for s in sides
    )
    return [_panel(stack, lasting, highest) for stack in sides]


def _panel(stack: Stack, lasting: dict[str, str], highest: float) -> Panel:
    scale, load = AxisScale.fitting(highest, stack.unit), stack.load
    panel = Panel(f"{load.host} {stack.metric}", TIME_AXIS, scale.axis(0, highest), clock, scale)
    x = stack.times.dt.replace_time_zone(None).to_numpy()
    unused = SERIES_COLOURS[len(lasting) :]
    colours = lasting | coloured((name for name in stack.layers if name not in lasting), unused)
    layers = [(name, colours[name]) for name in stack.layers] + [(f"{stack.others:,} others", GREY)]
    for (name, colour), values in zip(layers, stack.values, strict=False):
        panel.line(name, x, values, colour, 0.6, stackgroup="load", fillcolor=tint(colour, 0.55))
    if stack.metric in load.limits:
        panel.level("Limit", x, load.limits[stack.metric])
        panel.level("Busiest moments", x, load.demand[stack.metric], GREY, "dot")
    return panel
