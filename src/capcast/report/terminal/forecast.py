"""A forecast for the terminal: the busiest steps ahead, and what the model fitted."""

from typing import Any

import polars as pl
from rich.text import Text

from capcast.core.history import KEY
from capcast.core.time.durations import DAY, WEEK, format_duration
from capcast.core.units import format_quantity
from capcast.forecasting.horizon import Horizon
from capcast.report.blocks import Listing, Paragraph, Row, left_out
from capcast.report.terminal.layout import laid_out

_MOST_SERIES, _MOST_FAILURES = 30, 10
_FEW_SERIES, _MOST_STRETCHES = 3, 31
_IN_UNITS = ("standard_error", "bin_width")
_HEADINGS = {"r_squared": "r²"}


def render(
    steps: pl.LazyFrame,
    details: pl.DataFrame,
    horizon: Horizon,
    model: str,
    width: int,
    *,
    every: bool = False,
) -> Text:
    """`steps` is a forecast's frame. `details` has each series' name, unit, fit and failure."""
    fitted = details.filter(pl.col("failure").is_null()).drop("failure")
    shown = fitted if every else fitted.head(_MOST_SERIES)
    names = shown.lazy().select(*KEY, "unit")
    table = steps.join(names, on=KEY, maintain_order="left").collect(engine="streaming")
    stretch = _stretch(horizon) if shown.height <= _FEW_SERIES else horizon.steps
    start, step = table["time"][0], format_duration(horizon.step)
    title = (
        f"Peak use per {step}, for {format_duration(horizon.length)} from "
        f"{start:%Y-%m-%d %H:%M %Z}".rstrip()
        + f", by the {model} model"
    )
    more = left_out(fitted.height - shown.height, "--all lists them, --out saves them", "series")
    blocks = Paragraph(title, "bold"), _steps(table, horizon, stretch), _fits(shown)
    return laid_out((*blocks, Paragraph(more, "dim")), width)


def failure_notes(details: pl.DataFrame, *, every: bool = False) -> list[str]:
    """Name the series that have no forecast, each with its reason."""
    failed = details.drop_nulls("failure").select(*KEY, "failure")
    shown = failed if every else failed.head(_MOST_FAILURES)
    notes = [f"No forecast for {host} {metric}: {why}." for host, metric, why in shown.iter_rows()]
    if more := failed.height - shown.height:
        notes.append(f"Nor for {more:,} more series; --all names them.")
    return notes


def _stretch(horizon: Horizon) -> int:
    """The steps that one row stands for: one, a day's, a week's, or as many as it takes."""
    least = -(-horizon.steps // _MOST_STRETCHES)
    round_ones = (length // horizon.step for length in (horizon.step, DAY, WEEK))
    return next((n for n in round_ones if least <= n <= max(horizon.steps // 2, 1)), least)


def _steps(table: pl.DataFrame, horizon: Horizon, stretch: int) -> Listing:
    """Of each stretch, the step whose middle quantile is highest."""
    steps = table.group_by(*KEY, "unit", "time").agg(pl.col("value").sort_by("quantile"))
    levels = table["quantile"].unique().sort()
    busiest = (
        steps.sort(*KEY, "time")
        .with_columns(stretch=pl.int_range(pl.len()).over(KEY) // stretch)
        .group_by(*KEY, "unit", "stretch", maintain_order=True)
        .agg(pl.col("time", "value").get(pl.col("value").list.get(len(levels) // 2).arg_max()))
    )
    clock = "%a %Y-%m-%d %H:%M" if horizon.step < DAY else "%a %Y-%m-%d"
    rows = [
        Row(
            "" if part else f"{host} {metric}",
            (f"{moment:{clock}}", *(format_quantity(value, unit) for value in values)),
        )
        for host, metric, unit, part, moment, values in busiest.iter_rows()
    ]
    each = f" of each {format_duration(stretch * horizon.step)}" if stretch < horizon.steps else ""
    heading = f"busiest step{each}" if stretch > 1 else "step"
    return Listing(Row("Series", (heading, *(f"p{100 * level:g}" for level in levels))), rows)


def _fits(fitted: pl.DataFrame) -> Listing:
    facts = [name for name in fitted.columns if name not in (*KEY, "unit", "equation")]
    rows = [
        Row(
            f"{row['host']} {row['metric']}",
            [_fact(row[name], row["unit"] if name in _IN_UNITS else None) for name in facts],
            row.get("equation", ""),
        )
        for row in fitted.iter_rows(named=True)
    ]
    headings = [_HEADINGS.get(name, name.replace("_", " ")) for name in facts]
    legend = "x counts steps from the first one fitted" if "equation" in fitted.columns else ""
    return Listing(Row("Fitted", headings, legend), rows if facts else ())


def _fact(value: Any, unit: str | None) -> str:
    if isinstance(value, float):
        return format_quantity(value, unit) if unit else f"{value:.4g}"
    return "-" if value is None else str(value)
