"""What was understood of the sources."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from rich.text import Text

from capcast.core.history import SeriesIndex
from capcast.core.time.clock import shared_zone, to_datetime
from capcast.core.time.durations import DAY, format_duration
from capcast.core.units import format_quantity
from capcast.core.wording import counted, first_few
from capcast.report.blocks import Listing, Paragraph, Row
from capcast.report.terminal.layout import laid_out

_LONG_AGO = 7 * DAY
_MOST_ROWS = 60


def summary(history: SeriesIndex) -> str:
    """One line: series, span, step and units."""
    hosts, zones = history.series["host"].n_unique(), history.series["zone"].unique()
    zone = shared_zone(history.series["zone"])
    span = f"{_moment(history.firsts.min(), zone)} to {_moment(history.lasts.max(), zone)}"
    parts = [
        f"Read {len(history):,} series of {counted(hosts, 'host')}: "
        f"{counted(int(history.counts.sum()), 'sample')}",
        span + (f" {zone}" if zone else "") + (f" ({len(zones)} zones)" if len(zones) > 1 else ""),
    ]
    if steps := _steps(history.steps):
        parts.append(f"every {steps}")
    if len(units := history.series["unit"].drop_nulls().unique().sort()):
        parts.append("in " + first_few(units, 5))
    return "; ".join(parts) + "."


def staleness(history: SeriesIndex, *, now: int) -> str | None:
    if (age := now - history.end) < _LONG_AGO:
        return None
    day = to_datetime(int(history.lasts.max()), shared_zone(history.series["zone"])).date()
    return (
        f"The history ended on {day}, {age // DAY:,} days ago; a horizon starts there, not today."
    )


def overview(history: SeriesIndex, width: int) -> Iterable[Text]:
    """A row for each series, or for each metric where the series are many."""
    keys = ["host", "metric"] if len(history) <= _MOST_ROWS else ["metric"]
    groups = (
        _measured(history)
        .group_by(*keys, "unit")
        .agg(
            pl.min("first"),
            pl.max("last", "peak", "capacity", "planned"),
            pl.sum("samples", "expected"),
            "step",
            hosts=pl.len(),
        )
        .sort(~pl.col("planned"), *keys, "unit")
    )
    shown, zone = groups.head(_MOST_ROWS), shared_zone(history.series["zone"])
    heading = Row(" ".join(keys), ("span", "until", "step", "gaps", "peak", "capacity"))
    rows = Listing(heading, [_row(row, zone) for row in shown.iter_rows(named=True)])
    notes = []
    if not shown["planned"].all():
        notes.append(Paragraph("* Planned only if you name it with --metric."))
    if more := groups.height - shown.height:
        notes.append(Paragraph(f"{more:,} more metrics; pick some with --metric."))
    return laid_out([[rows, *notes]], width).split()


def _measured(history: SeriesIndex) -> pl.DataFrame:
    steps = history.steps
    return history.series.select("host", "metric", "unit", "capacity", "planned").with_columns(
        first=history.firsts,
        last=history.lasts,
        step=steps,
        samples=history.counts,
        expected=(history.lasts - history.firsts) // steps.clip(1) + 1,
        peak=history.peaks,
    )


def _row(row: dict[str, Any], zone: str | None) -> Row:
    name = f"{row['host']} {row['metric']}" if "host" in row else row["metric"]
    name += f" ({row['hosts']:,} hosts)" if row["hosts"] > 1 else ""
    missing = 1 - row["samples"] / row["expected"]
    cells = [
        format_duration(row["last"] - row["first"]),
        str(to_datetime(row["last"], zone).date()),
        _steps(row["step"]),
        f"{missing:.0%}" if missing >= 0.01 else "",
        format_quantity(row["peak"], row["unit"]),
        format_quantity(row["capacity"], row["unit"]) if row["capacity"] else "",
    ]
    return Row(name + ("" if row["planned"] else " *"), cells)


def _steps(steps: Iterable[int]) -> str:
    """`5m`, or `5m to 1h`."""
    known = np.asarray(steps)[np.asarray(steps) > 0]
    ends = (known.min(), known.max()) if len(known) else ()
    return " to ".join(dict.fromkeys(map(format_duration, ends)))


def _moment(instant: np.int64, zone: str | None) -> str:
    return f"{to_datetime(int(instant), zone):%Y-%m-%d %H:%M}"
