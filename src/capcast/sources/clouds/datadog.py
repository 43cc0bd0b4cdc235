"""The replies of Datadog's `/api/v1/query`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from capcast.core.units import unit_named
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.tools.documents import documents, expecting, is_json_with, times_in
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import UNNAMED, Piece

_PARTS = ("mount", "mountpoint", "device", "device_name", "core", "interface")
_DISK = r"(?::(.+))?"
_MEANINGS = {
    r"\(?100 ?- ?system\.cpu\.idle\)?": ("cpu", "used", "%"),
    r"system\.cpu\.idle": ("cpu", "free", "%"),
    r"system\.cpu\.(?:iowait|stolen)": ("cpu", "spare", "%"),
    r"aws\.(?:ec2|rds)\.cpuutilization(?:\.maximum)?": ("cpu", "used", "%"),
    r"system\.cpu\.(?:user|system)": ("cpu", "part", "%"),
    r"system\.cpu\.num_cores": ("cpu", "total", "cores"),
    r"system\.mem\.total": ("memory", "total", "bytes"),
    r"system\.mem\.usable": ("memory", "free", "bytes"),
    r"system\.mem\.pct_usable": ("memory", "free", "fraction"),
    rf"system\.disk\.used{_DISK}": ("disk", "used", "bytes"),
    rf"system\.disk\.free{_DISK}": ("disk", "free", "bytes"),
    rf"system\.disk\.total{_DISK}": ("disk", "total", "bytes"),
    rf"system\.disk\.in_use{_DISK}": ("disk", "used", "fraction"),
}


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    with expecting(file, "Datadog's /api/v1/query"):
        for reply in documents(file):
            if error := reply.get("error"):
                yield f"{file.name}: Datadog says: {error}"
            listed = [reply] if "pointlist" in reply else reply.get("series") or []
            alike = Counter((series["metric"], _tags(series).get("host")) for series in listed)
            for series in listed:
                yield _piece(
                    series, file, is_split=alike[series["metric"], _tags(series).get("host")] > 1
                )


def _tags(series: dict[str, Any]) -> dict[str, str]:
    tags = [*series.get("scope", "").split(","), *(series.get("tag_set") or [])]
    return dict(tag.strip().split(":", 1) for tag in tags if ":" in tag and tag[0] != "!")


def _piece(series: dict[str, Any], file: File, *, is_split: bool) -> Piece:
    """Tags that tell a host's series apart join the metric's name. Without a host, they are one."""
    tags = _tags(series)
    grouped = [tag.partition(":")[0] for tag in series.get("tag_set") or []] or list(tags)
    host = tags.pop("host", None)
    parts = [tags.pop(key) for key in _PARTS if key in tags]
    others = [tags[key] for key in grouped if key in tags]
    if host and is_split and not parts:
        parts = others
    metric = ":".join([series["metric"], *parts[: None if parts is others else 1]])

    times, values = np.array(series["pointlist"] or np.empty((0, 2)), float).T
    unit, per = (*(series.get("unit") or []), None, None)[:2]
    name = None
    if unit and unit.get("family") == "bytes" and "bit" not in unit["name"]:
        name, values = "bytes", values * unit.get("scale_factor", 1)
    elif unit and unit["name"].endswith("core"):
        name, values = "cores", values * unit.get("scale_factor", 1)
    elif unit:
        name = unit_named(unit["name"])
    if name and per:
        name = unit_named(f"{name}/{per['name']}")
    instants = times_in(times.tolist(), file)
    host = host or "/".join(others) or UNNAMED
    return Piece(host, metric, instants, values, name, "UTC", labels=tags)


def _recognises(file: File) -> bool:
    return is_json_with(file, r'"pointlist"\s*:\s*\[|"res_type"\s*:\s*"time_series"')


DATADOG = Format("Datadog JSON", _recognises, each_file(_read, _MEANINGS))
