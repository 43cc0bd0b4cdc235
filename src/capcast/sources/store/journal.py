"""The file to which a collector adds a line for each sample, until it is sealed into its day.

A line is a CRC-32, a space and JSON. The first names the series; the others are `[time, values]`,
with a list of capacities added whenever those change.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

from capcast.core.errors import unreadable
from capcast.core.time.durations import DAY
from capcast.sources.computer.levels import Measurement
from capcast.sources.store.layout import Store, sync_folder


class Journal:
    """Holds one day of one set of series. A collector never writes to an earlier run's journal."""

    def __init__(
        self, store: Store, host: str, zone: str, time: int, sample: Sequence[Measurement]
    ) -> None:
        self.path = store.new_journal()
        self.day = time // DAY
        self._metrics = dict.fromkeys(one.metric for one in sample)
        series = [{"metric": m.metric, "unit": m.unit, "planned": m.planned} for m in sample]
        self._header = encode({"host": host, "zone": zone, "series": series})
        self._capacities: list[float | None] = []
        self._size = 0  # of the whole lines

    def takes(self, time: int, sample: Sequence[Measurement]) -> bool:
        fits = time // DAY == self.day and all(one.metric in self._metrics for one in sample)
        return fits and (self._size == 0 or self.path.exists())

    def add(self, time: int, sample: Sequence[Measurement]) -> None:
        """Put a sample on the disk. After an OSError, the next one overwrites what was torn."""
        found = self._metrics | {one.metric: one for one in sample}
        values = [one.value if one else None for one in found.values()]
        capacities = [one.capacity if one else None for one in found.values()]
        changed = capacities != self._capacities
        line = encode([time, values, capacities] if changed else [time, values])
        self._write(line if self._size else self._header + line)
        self._capacities = capacities

    def _write(self, lines: bytes) -> None:
        with self.path.open("r+b" if self._size else "wb") as file:
            file.seek(self._size)
            file.write(lines)
            file.truncate()
            os.fsync(file.fileno())
        if self._size == 0:
            sync_folder(self.path.parent)
        self._size += len(lines)


def encode(record: object) -> bytes:
    text = json.dumps(record, separators=(",", ":")).encode()
    return b"%08x %s\n" % (crc32(text), text)


def decode(path: Path) -> list[Any]:
    """The record on each line, or None for a damaged one. One being written is left out."""
    try:
        *lines, _ = path.read_bytes().split(b"\n")
    except FileNotFoundError:  # it has just been sealed
        return []
    except OSError as error:
        raise unreadable(path, error) from None
    return [
        json.loads(line[9:]) if line[9:] and line[:9] == b"%08x " % crc32(line[9:]) else None
        for line in lines
    ]
