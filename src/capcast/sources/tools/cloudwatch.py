"""What `aws cloudwatch get-metric-statistics` and `get-metric-data` print."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from capcast.core.clock import Times
from capcast.core.times import parse_times
from capcast.core.units import BYTES, PERCENT
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.tools.documents import documents, expecting, is_json_with
from capcast.sources.tools.pieces import UNNAMED, Piece, Values, each_file
from capcast.sources.tools.timeline import Timeline

type Entry = dict[str, Any]

_RESOURCES = {
    "CPUUtilization": "cpu",
    "cpu_usage_active": "cpu",
    "MemoryUtilization": "memory",
    "mem_used_percent": "memory",
    "disk_used_percent": "disk",
    "DiskSpaceUtilization": "disk",
}
_UNITS = {"Percent": PERCENT, "Bytes": BYTES, "None": None, "Count": None}
_INSTANCE = re.compile(r"\bi-[0-9a-f]{8,17}\b")


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    with expecting(file, "aws cloudwatch"):
        pages = list(documents(file))
        found = [(_statistics if "Datapoints" in page else _results)(page, file) for page in pages]
        yield from (pieces := list(chain(*found)))
        yield from (f"{file.name}: {fault}" for fault in _faults(pages))
    if not pieces:
        yield f"{file.name}: CloudWatch returned none; check the dimensions, dates and period"


def _statistics(page: Entry, file: File) -> Iterator[Piece]:
    if not (points := page["Datapoints"]):
        return
    label, unit = page.get("Label", "value"), points[0].get("Unit")
    times = _times([point["Timestamp"] for point in points], file)
    timeline = Timeline(UNNAMED, times, "UTC")
    flat = [{**point, **point.get("ExtendedStatistics", {})} for point in points]
    names = {name for point in flat for name in point} - {"Timestamp", "Unit", "ExtendedStatistics"}
    columns = {name: np.array([point.get(name) for point in flat], float) for name in names}
    for name, values in columns.items():
        own_unit = None if name == "SampleCount" else _UNITS.get(unit, unit)
        yield timeline.detail(f"{label}:{name}", values, own_unit)
    if planned := next((name for name in ("Maximum", "Average") if name in columns), None):
        yield from _resource(timeline, label, columns[planned])


def _results(page: Entry, file: File) -> Iterator[Piece]:
    results = page["MetricDataResults"]
    queries = defaultdict(set)  # a label that several queries share is told apart by their ids
    for result in results:
        queries[result.get("Label")].add(result["Id"])
    for result in (result for result in results if result.get("Values")):
        label = result.get("Label") or result["Id"]
        named = _INSTANCE.search(label)
        host = named[0] if named else UNNAMED
        metric = " ".join(label.replace(host, "").split()) if named else label
        if len(queries[label]) > 1:
            host = f"{host}/{result['Id']}"
        values = np.array(result["Values"], float).reshape(len(result["Timestamps"]))
        timeline = Timeline(host, _times(result["Timestamps"], file), "UTC")
        yield timeline.detail(metric or result["Id"], values)
        yield from _resource(timeline, metric, values)


def _resource(timeline: Timeline, label: str, values: Values) -> Iterator[Piece]:
    """The resource that a label names, if it says no more than the metric and a disk's mount."""
    words = label.split()
    mounts = [word for word in words if word.startswith("/") and not word.startswith("/dev/")]
    for name in _RESOURCES.keys() & words:
        if _RESOURCES[name] == "disk" and (mounts or len(words) == 1):
            yield timeline.share(":".join(["disk", *mounts[:1]]), values)
        elif len(words) == 1:
            yield timeline.share(_RESOURCES[name], values)


def _times(stamps: list[Any], file: File) -> Times:
    times = parse_times(pl.Series([str(stamp) for stamp in stamps]), None, where=file.name)
    if times.has_nulls():
        raise ValueError(f"{stamps[times.is_null().arg_true()[0]]!r} is not a time")
    return times.dt.epoch("us").to_numpy()


def _faults(pages: list[Entry]) -> Iterator[str]:
    results = [result for page in pages for result in page.get("MetricDataResults", [])]
    statuses = {result["Id"]: result.get("StatusCode", "Complete") for result in results}
    for query, status in statuses.items():
        if status != "Complete":
            yield f"CloudWatch's answer to {query} is not complete: {status}"
    for message in (m for entry in (*pages, *results) for m in entry.get("Messages", [])):
        yield f"CloudWatch says: {message.get('Value')}"
    if pages[-1].get("NextToken"):
        yield "there are more pages; fetch them with its NextToken"


def _recognises(file: File) -> bool:
    return is_json_with(file, r'"(?:Datapoints|MetricDataResults)"\s*:\s*\[')


CLOUDWATCH = Format("CloudWatch JSON", _recognises, each_file(_read))
