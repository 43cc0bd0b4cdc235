"""The replies of Google Cloud Monitoring's `timeSeries.list`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from capcast.core.time.durations import SECOND
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.tools.documents import documents, expecting, is_json_with, times_in
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import UNNAMED, Piece

_UNITS = {"By": "bytes", "%": "%", "s": "s", "ms": "ms", "us": "µs"}
_PLACES = ("project_id", "zone", "region", "location")
_MEANINGS = {
    r"(?:instance|database)/cpu/utilization": ("cpu", "used", "fraction"),
    r"(?:instance|database)/cpu/reserved_cores": ("cpu", "total", "cores"),
    r"cpu/utilization:all:idle": ("cpu", "free", "%"),
    r"cpu/utilization:all:(?:wait|steal)": ("cpu", "spare", "%"),
    r"memory/bytes_used:used|instance/memory/balloon/ram_used": ("memory", "used", "bytes"),
    r"memory/bytes_used:free": ("memory", "free", "bytes"),
    r"memory/bytes_used:(?:buffered|cached|slab)": ("memory", "spare", "bytes"),
    r"memory/percent_used:used": ("memory", "used", "%"),
    r"database/memory/usage": ("memory", "used", "bytes"),
    r"database/memory/quota|instance/memory/balloon/ram_size": ("memory", "total", "bytes"),
    r"database/memory/utilization": ("memory", "used", "fraction"),
    r"disk/bytes_used:(.+):used": ("disk", "used", "bytes"),
    r"disk/bytes_used:(.+):free": ("disk", "free", "bytes"),
    r"disk/percent_used:(.+):used": ("disk", "used", "%"),
    r"database/disk/bytes_used": ("disk", "used", "bytes"),
    r"database/disk/quota": ("disk", "total", "bytes"),
    r"database/disk/utilization": ("disk", "used", "fraction"),
}


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    with expecting(file, "Cloud Monitoring"):
        pages = list(documents(file))
        for page in pages:
            for series in [page] if "points" in page else page.get("timeSeries", []):
                yield _piece(series, series.get("unit") or page.get("unit"), file)
            for error in page.get("executionErrors", []):
                yield f"{file.name}: Cloud Monitoring says: {error.get('message')}"
        if pages and pages[-1].get("nextPageToken"):
            yield f"{file.name}: there are more pages; fetch them with its nextPageToken"


def _piece(series: dict[str, Any], unit: str | None, file: File) -> Piece:
    """The agent's series know a machine only by its id, and take its name from any other."""
    labels = dict(series["metric"].get("labels", {}))
    resource = dict(series.get("resource", {}).get("labels", {}))
    name = labels.pop("instance_name", None)
    places = {key: resource.pop(key, None) for key in _PLACES}
    host = "/".join(value for _, value in sorted(resource.items())) or name or UNNAMED
    if "instance_id" not in resource:  # any other name may recur in another project or region
        name, host = name or host, "/".join([*filter(None, places.values()), host])
    labels.pop("machine_family", None)
    path = series["metric"]["type"].partition("/")[2]
    metric = ":".join([path, *(value for _, value in sorted(labels.items()))])

    points = series.get("points", [])[::-1]  # the newest came first
    times = times_in([point["interval"]["endTime"] for point in points], file)
    values = np.array([_number(point["value"]) for point in points], float)
    unit = _UNITS.get(unit or "")
    if (kind := series.get("metricKind")) in ("DELTA", "CUMULATIVE") and _is_count(series):
        starts = times_in([point["interval"]["startTime"] for point in points], file)
        if kind == "CUMULATIVE":
            goes_on = np.diff(starts, prepend=-1) == 0
            values = np.where(goes_on, np.diff(values, prepend=0), np.nan)
            starts = np.roll(times, 1)
        values = values / np.where(times > starts, (times - starts) / SECOND, np.nan)
        unit = "bytes/s" if unit == "bytes" else None
    name = name or (series.get("metadata") or {}).get("systemLabels", {}).get("name")
    place = {"project": places["project_id"], "location": places["zone"] or places["location"]}
    return Piece(host, metric, times, values, unit, "UTC", labels=place, alias=name)


def _is_count(series: dict[str, Any]) -> bool:
    return series.get("valueType") != "DISTRIBUTION"


def _number(value: dict[str, Any]) -> Any:
    """Whole numbers come as text, and a distribution gives its mean."""
    mean = value.get("distributionValue", {}).get("mean")
    return value.get("doubleValue", value.get("int64Value", value.get("boolValue", mean)))


def _recognises(file: File) -> bool:
    return is_json_with(file, r'"time(S|_s)eries"\s*:\s*\[|"metric(K|_k)ind"\s*:')


GOOGLE = Format("Cloud Monitoring JSON", _recognises, each_file(_read, _MEANINGS))
