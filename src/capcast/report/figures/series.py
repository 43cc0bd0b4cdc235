"""A series over time: its history and gaps, its forecast, its limit and when it runs out."""

from datetime import datetime

import numpy as np

from capcast.core.clock import from_datetime
from capcast.core.durations import DAY, HOUR, format_duration
from capcast.forecasting.sketches import Bands, Sketch
from capcast.planning.charts import Chart
from capcast.report.figures.panel import (
    AMBER,
    BLUE,
    GREY,
    RED,
    SCENARIO_COLOURS,
    TIME_AXIS,
    AxisScale,
    Panel,
    Spec,
    band,
    clock,
    dots,
    line,
    tint,
    unhovered,
)

_FEW_SAMPLES = 40
_FAR = 1.6  # times what was seen: a wide forecast runs off the chart rather than flatten the rest
_STRETCHES = {HOUR: "hourly", DAY: "daily", 7 * DAY: "weekly"}


def sketch_panel(sketch: Sketch) -> Panel:
    return _panel(sketch, sketch.capacity, "Capacity", None)


def chart_panel(chart: Chart) -> Panel:
    return _panel(chart.sketch, chart.series.limit, "Limit", chart)


def _panel(sketch: Sketch, limit: float | None, limit_name: str, chart: Chart | None) -> Panel:
    low, high = _extent(sketch, limit, chart)
    scale = AxisScale.fitting(max(limit or high, -low), chart.series.unit if chart else sketch.unit)
    last = chart.times[-1] if chart else (sketch.bands or sketch).times[-1]
    ends = clock(np.array([sketch.times[0], last]))
    traces = [_history(sketch, scale), *(_forecast(sketch.bands, scale) if sketch.bands else ())]
    if limit is not None:
        traces += unhovered(line(limit_name, ends, scale([limit] * 2), RED, 1.5, dash="dash"))
    if chart:
        traces += [*_needs(chart, scale), *_run_out(chart, scale)]
    gaps = [_gap(*clock(gap)) for gap in sketch.gaps]
    gaps[:1] = [gap | {"showlegend": True, "name": "No data"} for gap in gaps[:1]]
    x = TIME_AXIS | ({"range": ends} if ends[0] < ends[1] else {})
    return Panel(f"{sketch.host} {sketch.metric}", traces, x, scale.axis(low, high), gaps)


def _extent(sketch: Sketch, limit: float | None, chart: Chart | None) -> tuple[float, float]:
    seen = max(np.nanmax(sketch.values), limit or 0)
    likely = sketch.bands.values[:, 2].max() if sketch.bands else seen
    possible = [sketch.bands.values.max()] if sketch.bands else []
    if chart and chart.needed is not None:
        possible += [each.max() for each in (chart.needed, *chart.scenarios.values())]
    lowest = min(np.nanmin(sketch.values), sketch.bands.values.min() if sketch.bands else 0, 0)
    reach = min(max(possible, default=seen), _FAR * max(seen, likely))
    return float(lowest), float(max(seen, likely, reach))


def _history(sketch: Sketch, scale: AxisScale) -> Spec:
    trace = line("History", clock(sketch.times), scale(sketch.values), GREY, 1.2)
    is_sparse = len(sketch.times) < _FEW_SAMPLES
    return trace | {"mode": "lines+markers", "marker": {"size": 4}} if is_sparse else trace


def _forecast(bands: Bands, scale: AxisScale) -> list[Spec]:
    x, (lowest, low, median, high, highest) = clock(bands.times), map(scale, bands.values.T)
    stretch = _STRETCHES.get(bands.width, format_duration(bands.width))
    return [
        *band("90% range", x, lowest, highest, tint(BLUE, 0.14)),
        *unhovered(*band("50% range", x, low, high, tint(BLUE, 0.22))),
        line(f"Forecast, {stretch} high", x, median, BLUE, 1.8),
    ]


def _needs(chart: Chart, scale: AxisScale) -> list[Spec]:
    if chart.needed is None:
        return []
    x = clock(chart.times)
    name = f"Needed by then, at {100 * chart.series.risk:g}% risk"
    return [line(name, x, scale(chart.needed), AMBER, 1.8)] + [
        line(name, x, scale(needed), SCENARIO_COLOURS[i % len(SCENARIO_COLOURS)], 1.5, dash="dot")
        for i, (name, needed) in enumerate(chart.scenarios.items())
    ]


def _run_out(chart: Chart, scale: AxisScale) -> list[Spec]:
    series = chart.series
    dates: dict[str, datetime] = {name: day for name, day in vars(series.run_out).items() if day}
    if not dates or series.status == "over" or series.limit is None:
        return []
    x = clock(np.array([from_datetime(day, None) for day in dates.values()]))
    symbols = ["circle" if name == "likely" else "circle-open" for name in dates]
    marks = dots("Runs out", x, scale([series.limit] * len(x)), RED, 9, symbol=symbols)
    return [marks | {"text": list(dates), "hovertemplate": "Runs out: %{text}<extra></extra>"}]


def _gap(start: str, end: str) -> Spec:
    place = {"x0": start, "x1": end, "y0": 0, "y1": 1, "yref": "y domain"}
    return {"type": "rect", "fillcolor": tint(GREY, 0.16), "line": {"width": 0}, **place}
