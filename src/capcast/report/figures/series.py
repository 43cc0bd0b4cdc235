"""A series over time: its history and gaps, its forecast, its limit and when it runs out."""

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.time.clock import from_datetime
from capcast.core.time.durations import DAY, HOUR, format_duration
from capcast.forecasting.sketches import Bands, Sketch
from capcast.planning.charts import Chart
from capcast.report.figures.panel import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    RED,
    SCENARIO_COLOURS,
    TIME_AXIS,
    VIOLET,
    AxisScale,
    Panel,
    clock,
    coloured,
    tint,
)

_FEW_SAMPLES = 40
_FAR = 1.6  # times what was seen: a wide forecast runs off the chart rather than flatten the rest
_STRETCHES = {HOUR: "hourly", DAY: "daily", 7 * DAY: "weekly"}
_GAP = {"type": "rect", "name": "No data", "y0": 0, "y1": 1, "yref": "y domain"}
_GAP |= {"fillcolor": tint(GREY, 0.16), "line": {"width": 0}}


def sketch_panel(sketch: Sketch) -> Panel:
    return _panel(sketch, sketch.capacity, None)


def chart_panel(chart: Chart) -> Panel:
    panel, series = _panel(chart.sketch, chart.series.limit, chart), chart.series
    if chart.needed is not None:
        _draw_needs(panel, chart, chart.needed)
    if bands := chart.earlier:
        lowest, *_, highest = bands.values.T
        panel.band(
            "90% range from the last plan's date", bands.times, lowest, highest, tint(VIOLET, 0.2)
        )
        if chart.earlier_demand is not None:
            panel.level(
                "The last plan's demand", bands.times, chart.earlier_demand, VIOLET, "solid"
            )
    dates = {name: from_datetime(day, None) for name, day in vars(series.run_out).items() if day}
    if dates and series.status == "at_risk":
        symbols = ["circle" if name == "likely" else "circle-open" for name in dates]
        hover = {"text": [*dates], "hovertemplate": "Runs out: %{text}<extra></extra>"}
        places = [*dates.values()], [series.limit] * len(dates)
        panel.dots("Runs out", *places, RED, 9, symbol=symbols, hoverinfo="all", **hover)
    return panel


def _draw_needs(panel: Panel, chart: Chart, needed: Floats) -> None:
    """A percentile is of the whole horizon's time, so it has one level and no course."""
    series, x = chart.series, chart.times
    is_peak = series.percentile == 100
    name = "Needed by then" if is_peak else f"Needed for {series.percentile:g}% of the time"
    if series.status == "watch":
        name = "Possible only after a change unlike any so far"

    def course(demand: Floats) -> Floats:
        least = min(series.recent_peak, demand[-1])  # the first quiet hours need far less
        return demand.clip(least) if is_peak else np.full(len(x), demand[-1])

    panel.line(name, x, course(needed), AMBER, 1.8)
    for scenario, colour in coloured(chart.scenarios, SCENARIO_COLOURS).items():
        if (demand := chart.scenarios[scenario]) is not None:
            panel.line(scenario, x, course(demand), colour, 1.8, dash="dot")
    if chart.advised is not None:
        panel.level("Limit at the advised size", x, chart.advised, GREEN)


def _panel(sketch: Sketch, limit: float | None, chart: Chart | None) -> Panel:
    low, high = _extent(sketch, limit, chart)
    scale = AxisScale.fitting(max(limit or high, -low), chart.series.unit if chart else sketch.unit)
    ends = sketch.times[0], (chart or sketch.bands or sketch).times[-1]
    x = TIME_AXIS | ({"range": clock(ends)} if ends[0] < ends[1] else {})
    panel = Panel(f"{sketch.host} {sketch.metric}", x, scale.axis(low, high), clock, scale)
    mode = "lines+markers" if len(sketch.times) < _FEW_SAMPLES else "lines"
    panel.line("History", sketch.times, sketch.values, GREY, 1.2, mode=mode, marker={"size": 4})
    if sketch.bands:
        _draw_forecast(panel, sketch.bands)
    if limit is not None:
        panel.level("Limit" if chart else "Capacity", ends, limit)
    for number, (start, end) in enumerate(map(clock, sketch.gaps)):
        panel.shapes.append(_GAP | {"x0": start, "x1": end, "showlegend": number == 0})
    return panel


def _extent(sketch: Sketch, limit: float | None, chart: Chart | None) -> tuple[float, float]:
    seen = max(np.nanmax(sketch.values), limit or 0)
    likely = sketch.bands.values[:, 2].max() if sketch.bands else seen
    possible = [float(sketch.bands.values.max())] if sketch.bands else []
    sizes = []  # are drawn however far they lie
    if chart and chart.needed is not None:
        possible.append(chart.earlier_demand or 0)
        sizes = [chart.needed.max(), chart.advised or 0]
        sizes += [each.max() for each in chart.scenarios.values() if each is not None]
    lowest = min(np.nanmin(sketch.values), sketch.bands.values.min() if sketch.bands else 0, 0)
    reach = min(max(possible, default=seen), _FAR * max(seen, likely))
    return float(lowest), float(max(seen, likely, reach, *sizes))


def _draw_forecast(panel: Panel, bands: Bands) -> None:
    x, (lowest, low, median, high, highest) = bands.times, bands.values.T
    stretch = _STRETCHES.get(bands.width, format_duration(bands.width))
    panel.band("90% range", x, lowest, highest, tint(BLUE, 0.14))
    panel.band("50% range", x, low, high, tint(BLUE, 0.22), hoverinfo="skip")
    panel.line(f"Forecast, {stretch} high", x, median, BLUE, 1.8)
