"""What was understood of the sources."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from rich.table import Table

from capcast.clock import to_datetime
from capcast.durations import DAY, format_duration
from capcast.history import History
from capcast.report.text import printable
from capcast.units import format_quantity

_LONG_AGO = 7 * DAY
_MOST_ROWS = 60


def summary(history: History) -> str:
    """One line: series, span, step and units."""
    hosts, zones = history.series["host"].n_unique(), history.series["zone"].unique()
    zone = _zone(history)
    span = f"{_moment(history.firsts.min(), zone)} to {_moment(history.lasts.max(), zone)}"
    parts = [
        f"Read {len(history):,} series of {_counted(hosts, 'host')}: "
        f"{_counted(len(history.times), 'sample')}",
        span + (f" {zone}" if zone else "") + (f" ({len(zones)} zones)" if len(zones) > 1 else ""),
    ]
    if steps := _steps(history.steps):
        parts.append(f"every {steps}")
    if len(units := history.series["unit"].drop_nulls().unique().sort()):
        parts.append("in " + ", ".join(units.head(5)) + (", ..." if len(units) > 5 else ""))
    return "; ".join(parts) + "."


def staleness(history: History, *, now: int) -> str | None:
    if (age := now - history.end) < _LONG_AGO:
        return None
    day = to_datetime(history.lasts.max(), _zone(history)).date()
    return (
        f"The history ended on {day}, {age // DAY:,} days ago; a horizon starts there, not today."
    )


def overview(history: History) -> Table:
    """A row for each series, or for each metric where the series are many."""
    series, zone = _measured(history), _zone(history)
    by_host = series.height <= _MOST_ROWS
    groups = series.group_by(["host", "metric", "unit"] if by_host else ["metric", "unit"]).agg(
        pl.min("first", "low"),
        pl.max("last", "peak", "capacity", "planned"),
        pl.sum("samples", "expected"),
        "step",
        hosts=pl.len(),
    )
    groups = groups.sort(~pl.col("planned"), *groups.columns[: 2 + by_host])
    table = Table(box=None, pad_edge=False, header_style="bold", caption_justify="left")
    for title in ("host" if by_host else "hosts", "metric", "from", "to"):
        table.add_column(title, overflow="fold")
    for title in ("step", "samples", "gaps", "lowest", "peak", "capacity"):
        table.add_column(title, justify="right", overflow="fold")
    for row in groups.head(_MOST_ROWS).iter_rows(named=True):
        table.add_row(*map(printable, _cells(row, zone)))
    captions = []
    if not groups.head(_MOST_ROWS)["planned"].all():
        captions.append("* Planned only if you name it with --metric.")
    if groups.height > _MOST_ROWS:
        captions.append(f"{groups.height - _MOST_ROWS:,} more metrics; pick some with --metric.")
    table.caption = "\n".join(captions)
    return table


def _measured(history: History) -> pl.DataFrame:
    starts, steps = history.offsets[:-1], history.steps
    return history.series.select("host", "metric", "unit", "capacity", "planned").with_columns(
        first=history.firsts,
        last=history.lasts,
        step=steps,
        samples=history.counts,
        expected=(history.lasts - history.firsts) // steps.clip(1) + 1,
        low=np.minimum.reduceat(history.values, starts),
        peak=np.maximum.reduceat(history.values, starts),
    )


def _cells(row: dict[str, Any], zone: str | None) -> list[str]:
    missing = 1 - row["samples"] / row["expected"]
    amounts = (row["low"], row["peak"], row["capacity"])
    return [
        row.get("host", f"{row['hosts']:,}"),
        row["metric"] + ("" if row["planned"] else " *"),
        *(str(to_datetime(row[end], zone).date()) for end in ("first", "last")),
        _steps(row["step"]),
        f"{row['samples']:,}",
        f"{missing:.0%}" if missing >= 0.01 else "",
        *("" if amount is None else format_quantity(amount, row["unit"]) for amount in amounts),
    ]


def _steps(steps: Iterable[int]) -> str:
    """`5m`, or `5m to 1h`."""
    known = np.asarray(steps)[np.asarray(steps) > 0]
    ends = (known.min(), known.max()) if len(known) else ()
    return " to ".join(dict.fromkeys(map(format_duration, ends)))


def _zone(history: History) -> str | None:
    zones = history.series["zone"].unique()
    return zones[0] if len(zones) == 1 else "UTC"


def _moment(instant: int, zone: str | None) -> str:
    return f"{to_datetime(instant, zone):%Y-%m-%d %H:%M}"


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
