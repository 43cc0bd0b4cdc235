"""The results of JMeter and Locust, as load and response times that `whatif` can relate."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.time.clock import Times
from capcast.core.time.durations import SECOND
from capcast.core.time.spellings import parse_times
from capcast.settings.reading import ReadOptions
from capcast.sources.exports import Export
from capcast.sources.tables import names
from capcast.sources.tables.table import Table

_WINDOW = 5 * SECOND  # on each side of a request
_MOST_LABELS = 30
# Before version 3, JMeter wrote no header. Its default columns, by their number.
_FIRST_COLUMNS = {1: "timeStamp", 2: "elapsed", 3: "label", 8: "success"}
_THREADS_COLUMN = {12: 11, 14: 12, 16: 13, 17: 13}


def _is_jmeter(table: Table) -> bool:
    table = _with_header(table)
    return table.has("timeStamp", "elapsed") and bool(table.find("label", "threadName"))


def _with_header(table: Table) -> Table:
    if table.frame.columns[:8] != [f"column {number}" for number in range(1, 9)] or not (
        table.holds("column 6", r" \d+-\d+$") and table.holds("column 8", "(?i)^(true|false)$")
    ):
        return table
    known = _FIRST_COLUMNS | {_THREADS_COLUMN.get(table.frame.width): "allThreads"}
    frame = table.frame.rename({f"column {at}": name for at, name in known.items()}, strict=False)
    return replace(table, frame=frame)


def _jmeter(table: Table, options: ReadOptions) -> Table:
    """A sample for each request, with the load at that time."""
    table = _with_header(table)
    stamps = parse_times(
        table.frame[table.column("timeStamp")], options.date_order, where=table.name
    )
    timed = stamps.is_not_null()
    table, stamps = (
        table.noting_skipped(~timed, "row", "without a time").keep(timed),
        stamps.drop_nulls(),
    )
    in_ms = {f"{name} [ms]": (name,) for name in ("elapsed", "Latency", "Connect")}
    frame = table.renamed(**in_ms, allThreads=("allThreads",)).frame
    times = stamps.dt.epoch("us").to_numpy()
    ordered = np.sort(times)
    first, last = ordered[:1], ordered[-1:]
    seconds = (np.minimum(times + _WINDOW, last) - np.maximum(times - _WINDOW, first)) / SECOND
    requests = _near(ordered, times)
    columns = {"throughput": requests / seconds.clip(1)}
    if success := table.find("success"):
        failed = names.tidy(table.frame[success]).str.contains("(?i)^(f|0)").fill_null(False)
        columns["failed [%]"] = 100 * _near(np.sort(times[failed.to_numpy()]), times) / requests
    labels = names.tidy(table.frame[label]) if (label := table.find("label")) else pl.Series()
    if 1 < labels.n_unique() <= _MOST_LABELS:
        elapsed = frame["elapsed [ms]"]
        for name in labels.drop_nulls().unique():
            frame = frame.with_columns(
                pl.when(labels == name).then(elapsed).alias(f"elapsed:{name} [ms]")
            )
    # Requests of the same millisecond stay apart.
    apart = pl.duration(microseconds=pl.int_range(pl.len()).over("time"))
    frame = frame.with_columns(time=stamps, **columns).with_columns(pl.col("time") + apart)
    return replace(table, frame=frame)


def _near(ordered: Times, times: Times) -> Times:
    return ordered.searchsorted(times + _WINDOW) - ordered.searchsorted(times - _WINDOW)


def _locust(table: Table, options: ReadOptions) -> Table:
    """The rows named Aggregated are the whole test. Others add their request to a metric's name."""
    columns = table.frame.columns
    kept = {name: (name,) for name in ("User Count", "Requests/s", "Failures/s")}
    times = [name for name in columns if re.fullmatch(r"(?i)[\d.]+%|total .* response time", name)]
    frame = table.renamed(time=("Timestamp",), **kept).frame
    is_measured = table.numbers(table.column("Requests/s")) > 0
    request = pl.concat_str(
        *filter(None, map(table.find, ("Type", "Name"))), separator=" ", ignore_nulls=True
    )
    path = table.frame.select(
        request.str.replace_all(r"\s+", " ").str.replace(r"(?i)^ ?aggregated ?$", "")
    ).to_series()
    in_ms = {f"{name} [ms]": pl.when(is_measured).then(table.frame[name]) for name in times}
    return replace(table, frame=frame.with_columns(path=path, **in_ms))


JMETER = Export(_is_jmeter, _jmeter, {})
LOCUST = Export(
    lambda table: table.has("Timestamp", "User Count", "Name", "Requests/s"), _locust, {}
)
