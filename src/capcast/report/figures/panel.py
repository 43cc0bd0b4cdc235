"""One chart, and the parts that all charts share. The colours suit light and dark pages alike."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from capcast.core.clock import Times
from capcast.core.units import CORES, PERCENT, base_of, format_quantity
from capcast.report.text import printable

Spec = dict[str, Any]
"""A piece of a figure, in Plotly's schema."""

GREY, BLUE, AMBER, RED, GREEN = "#7f8a99", "#3f7fe0", "#dd9218", "#e0524d", "#2ea37a"
SERIES_COLOURS = (BLUE, GREEN, "#9670e0", AMBER, "#35aec7", "#d96aa7", "#8aa832", "#c2764f")
SCENARIO_COLOURS = ("#9670e0", GREEN, "#d96aa7", "#35aec7")


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


AXIS: Spec = {
    "gridcolor": tint(GREY, 0.16),
    "zeroline": False,
    "automargin": True,
    "ticklabelstandoff": 5,
}
LAYOUT: Spec = {
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "font": {"color": GREY, "size": 12, "family": "Inter, system-ui, sans-serif"},
    "hoverlabel": {"bgcolor": "#222a35", "bordercolor": "#222a35", "font": {"color": "#fff"}},
}
TIME_AXIS: Spec = {
    "type": "date",
    "showgrid": False,
    "tickangle": 0,
    "hoverformat": "%a %-d %b %Y, %H:%M",
    "tickformatstops": [
        {"dtickrange": [None, 86_399_999], "value": "%H:%M\n%-d %b"},
        {"dtickrange": [86_400_000, 28 * 86_400_000], "value": "%-d %b"},
        {"dtickrange": [28 * 86_400_000, None], "value": "%b\n%Y"},
    ],
}


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    traces: Sequence[Spec]
    x: Spec
    y: Spec
    shapes: Sequence[Spec] = ()
    hover: str = "x unified"

    def spec(self) -> Spec:
        """The whole figure, without its title, which a page sets as text."""
        layout = LAYOUT | {"xaxis": AXIS | self.x, "yaxis": AXIS | self.y, "hovermode": self.hover}
        return {"data": list(self.traces), "layout": layout | {"shapes": list(self.shapes)}}


@dataclass(frozen=True)
class AxisScale:
    """The multiple of a unit that suits an axis, such as GiB for bytes."""

    unit: str | None
    factor: float

    @classmethod
    def fitting(cls, highest: float, unit: str | None) -> Self:
        if unit == CORES:  # an axis that ends at one core is still in cores
            return cls(unit, 1)
        shown = format_quantity(highest, unit).partition(" ")[2] or unit
        return cls(shown, base_of(unit)[1] / base_of(shown)[1])

    @property
    def suffix(self) -> str:
        return "" if not self.unit else self.unit if self.unit == PERCENT else f" {self.unit}"

    def __call__(self, values: ArrayLike, digits: int = 4) -> list[Any]:
        """In this multiple, without needless digits, and with None for what is not finite."""
        scaled = np.asarray(values, dtype=float).ravel() * self.factor
        is_finite = np.isfinite(scaled)
        size = np.floor(np.log10(np.abs(np.where(is_finite & (scaled != 0), scaled, 1))))
        places = 10 ** (digits - 1 - size).clip(0, 20)
        rounded = (np.round(scaled * places) / places).astype(object)
        rounded[~is_finite] = None
        return rounded.tolist()

    def axis(self, low: float, high: float) -> Spec:
        room = 0.08 * (high - low or abs(high) or 1)
        return {
            "range": self([low - room * (low != 0), high + room], 6),
            "ticksuffix": plain(self.suffix),
            "hoverformat": ",.4~r",
            "exponentformat": "SI",
            "minexponent": 5,
            "separatethousands": True,
        }


def plain(text: str) -> str:
    """Plotly reads tags in any label, and a notebook reads `$` as mathematics."""
    return html.escape(printable(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def clock(times: Times) -> list[str]:
    return np.datetime_as_string(times.astype("datetime64[us]"), "m").tolist()


def line(
    name: str, x: list[Any], y: list[Any], colour: str, width: float = 2, **style: Any
) -> Spec:
    """`style` is that of Plotly's lines, such as `dash`."""
    look = {"color": colour, "width": width, **style}
    return {"type": "scatter", "mode": "lines", "name": plain(name), "x": x, "y": y, "line": look}


def band(
    name: str, x: list[Any], lower: list[Any], upper: list[Any], fill: str, shape: str = "linear"
) -> list[Spec]:
    """The lower edge, and then the upper."""
    edges = [line(name, x, y, fill, 0, shape=shape) | {"legendgroup": name} for y in (lower, upper)]
    return [edges[0] | {"showlegend": False}, edges[1] | {"fill": "tonexty", "fillcolor": fill}]


def dots(name: str, x: list[Any], y: list[Any], colour: str, size: float, **style: Any) -> Spec:
    look = {"color": colour, "size": size, **style}
    return {
        "type": "scatter",
        "mode": "markers",
        "name": plain(name),
        "x": x,
        "y": y,
        "marker": look,
    }


def unhovered(*traces: Spec) -> list[Spec]:
    return [trace | {"hoverinfo": "skip"} for trace in traces]
