"""Held-out rows and their intervals, a panel a method, as in Figure 2 of the NIMF paper."""

from collections.abc import Iterator

import numpy as np
from rich.text import Text

from capcast.core.arrays import Floats
from capcast.core.units import format_quantity
from capcast.evaluation.responses import Comparison
from capcast.report.blocks import Paragraph
from capcast.report.terminal.layout import laid_out

_HEIGHT = 11
_MOST_ROWS = 40
_SKEWED = 0.15


def picture(comparison: Comparison, width: int, *, ascii_only: bool) -> Iterator[Text]:
    """All panels show the same rows, evenly picked in order of their response, on one scale."""
    panels = {
        method: rows.sort("actual", "row").select("actual", "lower", "upper").to_numpy()
        for (method,), rows in comparison.intervals.group_by("method", maintain_order=True)
    }
    count = len(next(iter(panels.values())))
    shown = max(min(count, _MOST_ROWS, (width - 14) // 2), 1)
    picked = ((np.arange(shown) + 0.5) * count / shown).astype(int)
    everything = np.array([rows[picked] for rows in panels.values()])
    actual, finite = everything[0, :, 0], everything[np.isfinite(everything)]
    # One wild bound must not flatten the rest.
    margin = np.ptp(actual) / 2 or 1
    ends = np.clip([finite.min(), finite.max()], actual.min() - margin, actual.max() + margin)
    labels = [format_quantity(end, comparison.observations.unit) for end in ends]
    marks = list("|ox^v" if ascii_only else "│●x↑↓")
    axis = ""
    if actual.min() >= 0 and np.median(actual) < _SKEWED * actual.max():
        everything, ends, axis = _root(everything), _root(ends), ", on a square-root scale"
    for method, rows in zip(panels, everything, strict=True):
        yield Text("\n").join([Text(method, "bold"), *_panel(rows, ends, labels, marks)])
    bar, hit, miss, up, down = marks
    key = f"{bar} interval   {hit} measured, inside   {miss} outside   {up}{down} off the scale"
    yield laid_out([Paragraph(f"{key}; {shown} held-out rows, lowest first{axis}", "dim")], width)


def _root(values: Floats) -> Floats:
    return np.sign(values) * np.sqrt(np.abs(values))


def _panel(rows: Floats, ends: Floats, labels: list[str], marks: list[str]) -> Iterator[Text]:
    bar, hit, miss, up, down = marks
    places = (rows - ends[0]) / (np.ptp(ends) or 1) * (_HEIGHT - 1)
    cells = places.clip(-1, _HEIGHT).round().astype(int)
    inside = (rows[:, 1] <= rows[:, 0]) & (rows[:, 0] <= rows[:, 2])
    for height in reversed(range(_HEIGHT)):
        label = {0: labels[0], _HEIGHT - 1: labels[1]}.get(height, "")
        line = Text(label.rjust(max(map(len, labels))) + " ")
        for (actual, lower, upper), held in zip(cells, inside, strict=True):
            if height == actual:
                line.append(f" {hit if held else miss}", "" if held else "bold red")
            elif height == _HEIGHT - 1 < upper or height == 0 > lower:
                line.append(f" {up if height else down}", "cyan")
            else:
                line.append(f" {bar if lower <= height <= upper else ' '}", "cyan")
        line.rstrip()
        yield line
