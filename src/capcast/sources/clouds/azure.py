"""What `az monitor metrics list` prints, and the replies of Azure Monitor's API."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.layout.room import is_leftover
from capcast.sources.tools.documents import documents, expecting, is_json_with, times_in
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import UNNAMED, Piece

_STATISTICS = ("maximum", "average", "total", "minimum", "count")
_UNITS = {
    "Percent": "%",
    "Bytes": "bytes",
    "BytesPerSecond": "bytes/s",
    "BitsPerSecond": "bit/s",
    "Seconds": "s",
    "MilliSeconds": "ms",
    "Cores": "cores",
    "MilliCores": "millicores",
}
_MEANINGS = {
    r"Percentage CPU|cpu_?percent(?:age)?|node_cpu_usage_percentage": ("cpu", "used", "%"),
    r"cpu_limit": ("cpu", "total", "cores"),
    r"memory_?percent(?:age)?|node_memory_working_set_percentage": ("memory", "used", "%"),
    r"Available Memory Percentage": ("memory", "free", "%"),
    r"Available Memory Bytes": ("memory", "free", "bytes"),
    r"storage_percent": ("disk", "used", "%"),
    r"storage(?:_used)?|UsedCapacity": ("disk", "used", "bytes"),
    r"storage_free": ("disk", "free", "bytes"),
}


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    with expecting(file, "Azure Monitor"):
        replies = [reply for page in documents(file) for reply in page.get("values", [page])]
        for metric in (each for reply in replies for each in reply.get("value", [reply])):
            if (error := metric.get("errorCode") or "Success") != "Success":
                yield f"{file.name}: Azure says {error}: {metric.get('errorMessage')}"
            for series in metric["timeseries"]:
                yield from _pieces(metric, series, file)


def _pieces(metric: dict[str, Any], series: dict[str, Any], file: File) -> Iterator[Piece]:
    """A metric's own name goes to the statistic nearest its peak of use."""
    split = {d["name"]["value"].lower(): d["value"] for d in series.get("metadatavalues") or []}
    resource = split.pop("microsoft.resourceid", None) or metric.get("id") or ""
    resource = re.sub(r"(?i)/providers/microsoft\.insights/metrics/.*", "", resource)
    machine = split.pop("vmname", None) or split.pop("node", None) or resource.rpartition("/")[2]
    group = found[1] if (found := re.search(r"(?i)/resourcegroups/([^/]+)", resource)) else None
    place = re.sub(r"(?i)^/subscriptions/|/resourcegroups|/providers/[^/]+/[^/]+", "", resource)
    host = f"{place.rpartition('/')[0].lower()}/{machine}" if machine else UNNAMED

    name, points = ":".join([metric["name"]["value"], *split.values()]), series.get("data") or []
    times = times_in([point["timeStamp"] for point in points], file)
    order = ("minimum", *_STATISTICS[1:], "maximum") if is_leftover(name) else _STATISTICS
    columns = {each: np.array([point.get(each) for point in points], float) for each in order}
    given = [(each, values) for each, values in columns.items() if np.isfinite(values).any()]
    for rank, (statistic, values) in enumerate(given):
        unit = None if statistic == "count" else _UNITS.get(metric.get("unit", ""))
        piece = Piece(host, f"{name}:{statistic}" if rank else name, times, values, unit, "UTC")
        yield replace(piece, alias=machine, labels={"resource_group": group})


def _recognises(file: File) -> bool:
    return is_json_with(file, r'"timeseries"\s*:\s*\[')


AZURE = Format("Azure Monitor JSON", _recognises, each_file(_read, _MEANINGS))
