"""nmon's filesystems: percentages in JFSFILE, and sizes in the `df` that opens the file."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from capcast.sources.tools.nmon.runs import Run
from capcast.sources.tools.pieces import Piece
from capcast.sources.tools.timeline import MIB, is_storage

_DF = re.compile(r'^BBBP,\d+,[^,\n]*\bdf ?-m,"(.*)"', re.MULTILINE)
_LINUX = re.compile(r"\S* +(\d+) +(\d+) +(\d+) +\d+% +(/.*)")
_AIX = re.compile(r"\S* +(\d+\.\d+) +(\d+\.\d+) +\d+% +\d+ +\d+% +(/.*)")

type _Size = tuple[float, float]  # the MiB that the percentage is of, and those that can be filled


def disks(runs: Sequence[Run]) -> Iterator[Piece]:
    """In bytes where some run of the host has the size, so that use survives a resize."""
    mounts = [
        (table.timeline, path, percent, _size(_DF.findall(run.settings), path, percent[0]))
        for run in runs
        for tag, table in run.tables.items()
        if re.fullmatch(r"JFSFILE\d*", tag) and len(table.timeline.times)
        for path, percent in table.columns.items()
        if path.startswith("/") and is_storage(path)
    ]
    mounts.sort(key=lambda mount: mount[0].times[0])
    known = {(timeline.host, path): size for timeline, path, _, size in mounts[::-1] if size}
    for timeline, path, percent, own in mounts:
        if size := own or known.get((timeline.host, path)):
            whole, capacity = known[timeline.host, path] = size
            used = percent / 100 * whole * MIB
            yield timeline.space(f"disk:{path}", used, np.full(len(used), capacity * MIB))
        else:
            yield timeline.share(f"disk:{path}", percent)


def _size(report: list[str], path: str, percent: float) -> _Size | None:
    for line in report:
        if (aix := _AIX.fullmatch(line.rstrip())) and aix[3] == path:
            return float(aix[1]), float(aix[1])
        if (linux := _LINUX.fullmatch(line.rstrip())) and linux[4] == path:
            size, used, available = map(float, linux.groups()[:3])
            # Versions differ on how root's reserve counts. The first sample shows which this is.
            usable = used + available
            meanings = {(size, usable): used, (usable, usable): used}
            meanings |= {(size, size): size - available}
            return min(meanings, key=lambda m: abs(meanings[m] - percent / 100 * m[0]))
    return None
