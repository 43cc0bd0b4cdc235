"""What `sadf -j` writes, under the column names that sar and `sadf -d` use."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from capcast.core.time.clock import from_datetime
from capcast.sources.files import File
from capcast.sources.tools.documents import documents, expecting
from capcast.sources.tools.sysstat.sections import Activity, instance_named

type Entry = dict[str, Any]

_KEYS = {
    "cpu": "CPU",
    "number": "CPU",
    "intr": "INTR",
    "line": "TTY",
    "disk-device": "DEV",
    "iface": "IFACE",
    "fchost": "FCHOST",
    "filesystem": "FILESYSTEM",
    "mountpoint": "MOUNTPOINT",
}
_RENAMED = {"inactive": "kbinact", "shared": "kbshmem", "frequency": "MHz"}
_LEVEL_TABLES = re.compile(
    "kernel|queue|net-sock6?|filesystems|fan-speed|temperature|voltage-input|battery"
)
_LEVELS = re.compile(r".?tps|await|svctm|.*-sz|blg_len")


class _Kind(NamedTuple):
    table: str
    zone: str | None
    key: str
    label: str
    fields: tuple[str, ...]


def read_json(file: File) -> list[Activity]:
    with expecting(file, "sadf -j"):
        hosts = [host for document in documents(file) for host in document["sysstat"]["hosts"]]
        return [section for host in hosts for section in _sections(host)]


def _sections(host: Entry) -> Iterator[Activity]:
    changes, counts = _cpu_counts(host)
    for (table, zone, key, label, fields), rows in _rows(host).items():
        if fields and table != "usb-devices":
            names = ("intr/s",) if key == "intr" else tuple(_name(table, f) for f in fields)
            times = np.array([row[0] for row in rows])
            values = np.array(rows, float)[:, 1 : 1 + len(names)]
            about = (str(host["nodename"]), zone, _KEYS.get(key), instance_named(label), names)
            yield Activity(*about, times, values, counts[np.searchsorted(changes, times)])


def _rows(host: Entry) -> dict[_Kind, list[tuple[float, ...]]]:
    """Rows of a time and numbers, gathered by what they are about."""
    rows = defaultdict(list)
    for record in host.get("statistics", []):
        if stamp := record.pop("timestamp", None):
            zone = "UTC" if stamp.get("utc") or stamp.get("tz") == "UTC" else None
            time = _time(stamp)
            for table, entry in _entries("", record):
                key = next((key for key in _KEYS if key in entry), "")
                numbers = {k: v for k, v in entry.items() if type(v) in (int, float) and k != key}
                kind = _Kind(table, zone, key, str(entry.get(key, "")), tuple(numbers))
                rows[kind].append((time, *numbers.values()))
    return rows


def _entries(table: str, value: Any) -> Iterator[tuple[str, Entry]]:
    """Each object in a record, however deep, with the name that it stands under."""
    if isinstance(value, list):
        for item in value:
            yield from _entries(table, item)
    elif isinstance(value, dict):
        yield table, value
        for name, inner in value.items():
            if isinstance(inner, dict | list):
                yield from _entries(name, inner)


def _cpu_counts(host: Entry) -> tuple[list[int], np.ndarray]:
    """The times of the restarts, and the count before the first and after each."""
    boots = [restart["boot"] for restart in host.get("restarts", []) if "boot" in restart]
    changes = sorted((_time(boot), boot["cpu_count"]) for boot in boots if "cpu_count" in boot)
    counts = [host.get("number-of-cpus", np.nan), *(count for _, count in changes)]
    return [time for time, _ in changes], np.array(counts, float)


def _time(stamp: Entry) -> int:
    return from_datetime(datetime.fromisoformat(f"{stamp['date']} {stamp['time']}"), None)


def _name(table: str, field: str) -> str:
    if field in _RENAMED:
        return _RENAMED[field]
    if table.startswith("cpu-load") or field.endswith("-percent"):
        return "%" + field.removesuffix("-percent")
    if table in ("memory", "hugepages"):
        return f"{field}/s" if field in ("frmpg", "bufpg", "campg") else f"kb{field}"
    if table.startswith("psi-"):  # some_avg10 of psi-io is %sio-10
        return f"%{field[:1]}{table[4:]}-{field.partition('avg')[2]}".rstrip("-")
    if (table, field) == ("net-etcp", "retrans"):
        return "retrseg/s"
    return field if _LEVEL_TABLES.fullmatch(table) or _LEVELS.fullmatch(field) else f"{field}/s"
