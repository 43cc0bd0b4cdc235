"""One chart, and the parts that all charts share. The colours suit light and dark pages alike."""

import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from capcast.core.units import CORES, PERCENT, base_of, format_quantity
from capcast.report.text import printable

type Spec = dict[str, Any]  # a piece of a figure, in Plotly's schema

GREY, BLUE, AMBER, RED, GREEN = "#7f8a99", "#3f7fe0", "#dd9218", "#e0524d", "#2ea37a"
VIOLET = "#9670e0"
SERIES_COLOURS = (BLUE, GREEN, VIOLET, AMBER, "#35aec7", "#d96aa7", "#8aa832", "#c2764f")
SCENARIO_COLOURS = ("#d96aa7", "#35aec7", "#8aa832", "#c2764f")


def coloured(names: Iterable[str], colours: tuple[str, ...] = SERIES_COLOURS) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(colours), strict=False))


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
    "hovermode": "x unified",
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


def clock(times: ArrayLike) -> list[str]:
    return np.datetime_as_string(np.asarray(times, "datetime64[us]"), "m").tolist()


@dataclass(frozen=True, eq=False)
class Panel:
    """A chart being drawn. `across` and `up` turn values into what its axes show.

    Each mark takes further keys of Plotly's traces, such as `meta`.
    """

    title: str
    x: Spec
    y: Spec
    across: Callable[[Any], list[Any]]
    up: Callable[[Any], list[Any]]
    traces: list[Spec] = field(default_factory=list)
    shapes: list[Spec] = field(default_factory=list)

    def line(self, name: str, x: Any, y: Any, colour: str, width: float = 2, **more: Any) -> None:
        style = {key: more.pop(key) for key in ("dash", "shape") if key in more}
        look = {"color": colour, "width": width} | style
        self._add(name, x, y, {"mode": "lines", "line": look} | more)

    def band(self, name: str, x: Any, lower: Any, upper: Any, fill: str, **more: Any) -> None:
        """With `meta`, its edges are named `META lower` and `META upper`."""
        meta = more.pop("meta", None)
        below, above = {"showlegend": False}, {"fill": "tonexty", "fillcolor": fill}
        for edge, y, look in (("lower", lower, below), ("upper", upper, above)):
            named = {"legendgroup": name, "meta": meta and f"{meta} {edge}"}
            self.line(name, x, y, fill, 0, **more | named | look)

    def dots(self, name: str, x: Any, y: Any, colour: str, size: float, **more: Any) -> None:
        look = {"color": colour, "size": size, "symbol": more.pop("symbol", "circle")}
        self._add(name, x, y, {"mode": "markers", "marker": look, "hoverinfo": "skip"} | more)

    def bars(self, name: str, x: Any, y: Any, colour: str) -> None:
        self._add(name, x, y, {"type": "bar", "marker": {"color": colour}})

    def level(self, name: str, x: Any, y: float, colour: str = RED, dash: str = "dash") -> None:
        self.line(name, [x[0], x[-1]], [y, y], colour, 1.5, dash=dash, hoverinfo="skip")

    def spec(self) -> Spec:
        """The whole figure, without its title, which a page sets as text."""
        axes = {"xaxis": AXIS | self.x, "yaxis": AXIS | self.y, "shapes": self.shapes}
        return {"data": self.traces, "layout": LAYOUT | axes}

    def _add(self, name: str, x: Any, y: Any, look: Spec) -> None:
        points = {"x": self.across(x), "y": self.up(y)}
        self.traces.append({"type": "scatter", "name": plain(name)} | points | look)
