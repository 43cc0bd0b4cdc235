"""nmon's filesystems: percentages in JFSFILE, and sizes in the `df` that opens the file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from capcast.sources.tools.nmon.runs import Run
from capcast.sources.tools.pieces import Piece, Values
from capcast.sources.tools.timeline import MIB, Timeline

_DF = re.compile(r'^BBBP,\d+,[^,\n]*\bdf ?-m,"(.*)"', re.MULTILINE)
_LINUX = re.compile(r"\S* +(\d+) +(\d+) +(\d+) +\d+% +(/.*)")
_AIX = re.compile(r"\S* +(\d+\.\d+) +(\d+\.\d+) +\d+% +\d+ +\d+% +(/.*)")
_NOT_STORAGE = re.compile(r"/(?:dev|proc|run|sys|snap|aha)(?:/|$)")


@dataclass(frozen=True)
class _Size:
    whole: float  # the MiB that the percentage is of
    capacity: float  # the MiB that can be filled


@dataclass(frozen=True)
class _Mount:
    timeline: Timeline
    path: str
    percent: Values
    size: _Size | None


def disks(runs: Sequence[Run]) -> Iterator[Piece]:
    """In bytes where some run of the host has the size, so that use survives a resize."""
    mounts = [mount for run in runs for mount in _mounts(run)]
    mounts.sort(key=lambda mount: mount.timeline.times[0])
    known = {(m.timeline.host, m.path): m.size for m in reversed(mounts) if m.size}
    for mount in mounts:
        key, metric = (mount.timeline.host, mount.path), f"disk:{mount.path}"
        if size := mount.size or known.get(key):
            known[key] = size
            capacity = np.full(len(mount.percent), size.capacity * MIB)
            yield mount.timeline.space(metric, mount.percent / 100 * size.whole * MIB, capacity)
        else:
            yield mount.timeline.share(metric, mount.percent)


def _mounts(run: Run) -> Iterator[_Mount]:
    report = _DF.findall(run.settings)
    for tag, table in run.tables.items():
        if re.fullmatch(r"JFSFILE\d*", tag) and len(table.timeline.times):
            for path, percent in table.columns.items():
                if path.startswith("/") and not _NOT_STORAGE.match(path):
                    yield _Mount(table.timeline, path, percent, _size(report, path, percent[0]))


def _size(report: list[str], path: str, percent: float) -> _Size | None:
    for line in report:
        if (aix := _AIX.fullmatch(line.rstrip())) and aix[3] == path:
            return _Size(float(aix[1]), float(aix[1]))
        if (linux := _LINUX.fullmatch(line.rstrip())) and linux[4] == path:
            size, used, available = map(float, linux.groups()[:3])
            # Versions differ on how root's reserve counts. The first sample shows which this is.
            meanings = [
                (used, _Size(size, used + available)),
                (used, _Size(used + available, used + available)),
                (size - available, _Size(size, size)),
            ]
            return min(meanings, key=lambda m: abs(m[0] - percent / 100 * m[1].whole))[1]
    return None
