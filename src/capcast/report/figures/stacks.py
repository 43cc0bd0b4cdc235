"""A host's stacked load against its limit."""

from collections.abc import Sequence

from capcast.placement.stacks import Stack
from capcast.report.figures.panel import (
    GREY,
    RED,
    SERIES_COLOURS,
    TIME_AXIS,
    AxisScale,
    Panel,
    clock,
    line,
    tint,
    unhovered,
)


def stack_panels(sides: Sequence[Stack]) -> list[Panel]:
    """One host and metric, before and after: on one scale, and a workload keeps its colour."""
    names = dict.fromkeys(name for stack in sides for name in stack.layers)
    colours = {name: SERIES_COLOURS[i % len(SERIES_COLOURS)] for i, name in enumerate(names)}
    highest = max(
        max(s.values.sum(0).max(), s.load.demand[s.metric], s.load.limits.get(s.metric, 0))
        for s in sides
    )
    return [_panel(stack, colours, highest) for stack in sides]


def _panel(stack: Stack, colours: dict[str, str], highest: float) -> Panel:
    scale = AxisScale.fitting(highest, stack.unit)
    x = clock(stack.times.dt.replace_time_zone(None).dt.epoch("us").to_numpy())
    layers = [(name, colours[name]) for name in stack.layers] + [(f"{stack.others:,} others", GREY)]
    traces = [
        line(name, x, scale(values), colour, 0.6)
        | {"stackgroup": "load", "fillcolor": tint(colour, 0.55)}
        for (name, colour), values in zip(layers, stack.values, strict=False)
    ]
    if (limit := stack.load.limits.get(stack.metric)) is not None:
        ends = [x[0], x[-1]]
        traces += unhovered(
            line("Limit", ends, scale([limit] * 2), RED, 1.5, dash="dash"),
            line(
                "Busiest moments",
                ends,
                scale([stack.load.demand[stack.metric]] * 2),
                GREY,
                1.2,
                dash="dot",
            ),
        )
    return Panel(f"{stack.load.host} {stack.metric}", traces, TIME_AXIS, scale.axis(0, highest))
