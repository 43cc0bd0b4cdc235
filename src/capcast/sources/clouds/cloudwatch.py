"""What `aws cloudwatch get-metric-statistics` and `get-metric-data` print."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from capcast.core.units import BYTES, PERCENT
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.tables.loading import tables_in
from capcast.sources.tools.documents import documents, expecting, is_json_with, times_in
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import UNNAMED, Piece, Values
from capcast.sources.tools.timeline import Timeline, is_storage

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
_INSTANCE = re.compile(r"(i|vol|nat|fs)-[0-9a-f]{8,17}")
_OF_A_DISK = re.compile(  # its mount, device or type
    r"/.*|(xv|[sv])d[a-z]\d*|(nvme|loop|dm-|md)\d\w*|mapper/.*|ext\d|\w*fs\d?|vfat|overlay"
)
_NAMESPACE = re.compile(r"AWS/\w+|CWAgent|System/Linux|(ECS/)?ContainerInsights")
_SHARE = re.compile(r"(?i)(utilization|percent|percentage)$")
_STATISTIC = re.compile(r"Maximum|Average|Minimum|Sum|SampleCount|p\d[\d.]*")
_CONSOLE = re.compile(r'"?Id"?([,;\t]).*\n(.*\n){0,3}"?Full label\b')
_PLANNED = ("Maximum", None, "Average")  # the best first


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    with expecting(file, "aws cloudwatch"):
        console = _CONSOLE.match(file.head)
        pages = [_console(file, console[1])] if console else list(documents(file))
        if pages and "Timestamps" in pages[0]:  # as --query MetricDataResults leaves them
            pages = [{"MetricDataResults": pages}]
        found = [(_statistics if "Datapoints" in page else _results)(page, file) for page in pages]
        yield from (pieces := list(chain(*found)))
        yield from (f"{file.name}: {fault}" for fault in _faults(pages))
    if not pieces:
        yield f"{file.name}: CloudWatch returned none; check the dimensions, dates and period"


def _console(file: File, separator: str) -> Entry:
    """The console's CSV, with a column for each query below rows that describe it."""
    (table,) = tables_in(file, ReadOptions())
    top = csv.reader(file.head.splitlines()[:8], delimiter=separator)
    facts = {row[0]: row[1:] for row in top if row}
    stamps = table.frame.to_series()
    table = table.keep(is_row := stamps.str.contains(r"^\d").fill_null(False))
    times = stamps.filter(is_row).to_list()
    queries = zip(facts["Id"], facts["Full label"], table.frame.columns[1:], strict=False)
    return {
        "MetricDataResults": [
            {"Id": id_, "Label": label, "Timestamps": times, "Values": list(table.numbers(column))}
            for id_, label, column in queries
        ]
    }


def _statistics(page: Entry, file: File) -> Iterator[Piece]:
    if not (points := page["Datapoints"]):
        return
    label, unit = page.get("Label", "value"), points[0].get("Unit")
    times = times_in([point["Timestamp"] for point in points], file)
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
    resources: dict[tuple[str, str], tuple[int, list[Piece]]] = {}
    for result in (result for result in results if result.get("Values")):
        label = result.get("Label") or result["Id"]
        host, metric, statistic = _parts(label)
        if len(queries[label]) > 1:
            host = f"{host}/{result['Id']}"
        values = np.array(result["Values"], float).reshape(len(result["Timestamps"]))
        timeline = Timeline(host, times_in(result["Timestamps"], file), "UTC")
        name = ":".join(filter(None, (metric or result["Id"], statistic)))
        is_share = _SHARE.search(metric) and statistic not in ("Sum", "SampleCount")
        yield timeline.detail(name, values, PERCENT if is_share else None)
        if statistic in _PLANNED:
            found = _PLANNED.index(statistic), list(_resource(timeline, metric, values))
            resources[host, metric] = min(
                resources.get((host, metric), found), found, key=itemgetter(0)
            )
    yield from (piece for _, pieces in resources.values() for piece in pieces)


def _parts(label: str) -> tuple[str, str, str | None]:
    """A label's host, metric and statistic.

    It may also hold a namespace, other dimensions, their names, and figures such as `[max: 12]`.
    """
    label = re.sub(r"\[(\w+: [\d.,]+\w?(, )?)+\]|\b[A-Z][A-Za-z]+:(?=\S)", "", label)
    words = re.sub(r"[][(),]|(?<=[0-9a-f]{8}):", " ", label).split()
    statistic = next((word for word in words[1:] if _STATISTIC.fullmatch(word)), None)
    has_namespace = any(map(_NAMESPACE.fullmatch, words))
    words = [word for word in words if word != statistic and not _NAMESPACE.fullmatch(word)]
    if named := next(filter(_INSTANCE.fullmatch, words), None):
        return named, " ".join(word for word in words if word != named), statistic
    metric = next((word for word in words if word in _RESOURCES), None)
    if not metric and words and (has_namespace or re.fullmatch(r"([A-Z]+[a-z]+){2,}", words[-1])):
        metric = words[-1]
    dimensions = [word for word in words if word != metric]
    if not metric:
        return UNNAMED, " ".join(words), statistic
    is_disk = any(word.startswith("/") for word in dimensions)
    disk = [word for word in dimensions if is_disk and _OF_A_DISK.fullmatch(word)]
    host = "/".join(word for word in dimensions if word not in disk)
    return host or UNNAMED, " ".join([*disk, metric]), statistic


def _resource(timeline: Timeline, label: str, values: Values) -> Iterator[Piece]:
    """The resource that a label names, unless it is of one CPU or of an unknown disk.

    ECS states use against the reservation, so it can pass 100%.
    """
    words = label.split()
    if "% Free Space" in label and (drive := re.search(r"\b[A-Z]:", label)):
        yield timeline.share(f"disk:{drive[0]}", 100 - values)
    mounts = [word for word in words if word.startswith("/") and not word.startswith("/dev/")]
    for name in _RESOURCES.keys() & words:
        if _RESOURCES[name] == "disk" and (mounts or len(words) == 1):
            if all(map(is_storage, mounts)):
                yield timeline.share(":".join(["disk", *mounts[:1]]), values)
        elif _RESOURCES[name] != "disk" and not re.search(r"\bcpu\d", label):
            yield timeline.open_share(_RESOURCES[name], values)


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
    is_json = is_json_with(file, r'"(?:Datapoints|MetricDataResults|Timestamps)"\s*:\s*\[')
    return is_json or _CONSOLE.match(file.head) is not None


CLOUDWATCH = Format("CloudWatch JSON", _recognises, each_file(_read))
