"""`capcast.plot`: a result as a Plotly figure, which a notebook shows by itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
lazy from plotly.subplots import make_subplots

from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History
from capcast.core.selectors import like
from capcast.evaluation.backtest import Backtest
from capcast.evaluation.responses import Comparison
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.sketches import sketches
from capcast.monotone.exploration import explore, usual_point
from capcast.monotone.response import Prediction, Response
from capcast.placement.result import Placement
from capcast.placement.stacks import stacks_of
from capcast.planning.charts import charts_of
from capcast.planning.plan import Plan
from capcast.report.figures.panel import AXIS, LAYOUT, Panel, plain
from capcast.report.figures.response import comparison_panels, response_panels
from capcast.report.figures.scores import score_panels
from capcast.report.figures.series import chart_panel, sketch_panel
from capcast.report.figures.stacks import stack_panels

MOST_PANELS = 8

_PANEL_HEIGHT = 280


def plot(result: object, host: str = "*", metric: str = "*", *, level: float = 0.9) -> Any:
    """A `plotly.graph_objects.Figure` with a panel for each series, driver or host.

    `host` and `metric` are names or patterns. Of many series it draws the first eight, which in a
    plan are the most urgent, and says so. `level` is that of a what-if's band.
    """
    match result:
        case Plan():
            rows, count = _matching(result.table, host, metric)
            keys = result.table[rows].select(KEY).rows()
            charts = {(c.series.host, c.series.metric): c for c in charts_of(result, keys)}
            return _figure([chart_panel(charts[key]) for key in keys], count)
        case History() | Forecast():
            rows, count = _matching(result.series, host, metric)
            return _figure([sketch_panel(each) for each in sketches(result, rows=rows)], count)
        case Placement():
            stacks = [stack for load in result.hosts for stack in stacks_of(result, load)]
            names = pl.DataFrame(
                [(s.load.host, s.metric) for s in stacks],
                dict.fromkeys(KEY, pl.String),
                orient="row",
            )
            rows, count = _matching(names, host, metric)
            return _figure([stack_panels([stacks[row]])[0] for row in rows], count)
        case Response():
            return _figure([*response_panels(explore(result, usual_point(result), level))])
        case Prediction():
            found = explore(result.response, result.points.values[0], level)
            return _figure([*response_panels(found)])
        case Comparison():
            return _figure([*comparison_panels(result)])
        case Backtest():
            return _figure(score_panels(result))
    raise CapcastError(
        f"a {type(result).__name__} cannot be plotted; give one of capcast's results"
    )


def _matching(series: pl.DataFrame, host: str, metric: str) -> tuple[list[int], int]:
    """The first rows that fit, and how many do."""
    fits = series.select(like(pl.col("host"), host) & like(pl.col("metric"), metric)).to_series()
    if not len(rows := np.flatnonzero(fits)):
        raise CapcastError(f"no series fits the host {host!r} and the metric {metric!r}")
    return rows[:MOST_PANELS].tolist(), len(rows)


def _figure(panels: Sequence[Panel], count: int = 0) -> Any:
    titles = [plain(panel.title) for panel in panels]
    figure = make_subplots(len(panels), subplot_titles=titles, vertical_spacing=0.3 / len(panels))
    for row, panel in enumerate(panels, 1):
        # Each panel has a legend of its own, beside it.
        legend, top = f"legend{row if row > 1 else ''}", figure.get_subplot(row, 1).yaxis.domain[1]
        figure.update_layout({legend: {"y": top, "yanchor": "top", "traceorder": "normal"}})
        for trace in panel.traces:
            figure.add_trace(trace | {"legend": legend}, row=row, col=1)
        for shape in panel.shapes:
            figure.add_shape(shape | {"legend": legend}, row=row, col=1)
        figure.update_xaxes(AXIS | panel.x, row=row).update_yaxes(AXIS | panel.y, row=row)
    left_out = f"The first {len(panels)} of {count:,}; choose with host= and metric="
    return figure.update_layout(
        LAYOUT,
        template="none",
        height=_PANEL_HEIGHT * len(panels) + 120,
        title=left_out if count > len(panels) else None,
    )
