"""The resources that are planned, which mean the same whichever tool measured them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from capcast.core.time.clock import Times
from capcast.core.units import BYTES, CORES, PERCENT
from capcast.sources.tools.pieces import Piece, Values

KIB = 1024
MIB = 1024**2

_NOT_STORAGE = re.compile(r"/(proc|run|sys|snap|aha)(/|$)|/dev(/shm|/loop\d+)?$|(dev)?tmpfs$|udev$")


@dataclass(frozen=True)
class Timeline:
    """The moments at which one host was sampled."""

    host: str
    times: Times
    zone: str | None = None

    def detail(self, metric: str, values: Values, unit: str | None = None) -> Piece:
        return Piece(self.host, metric, self.times, values, unit, self.zone)

    def cpu(self, busy: Values, count: Values | None = None) -> Iterator[Piece]:
        """`cpu`, and `cpu_cores` if the number of CPUs is known."""
        yield self.share("cpu", busy)
        if count is not None:
            yield self.cores(as_percent(busy) / 100 * count, count)

    def bursting_cpu(self, busy: Values, count: Values | None = None) -> Iterator[Piece]:
        """As `cpu`, for a share of what was reserved, which use can pass."""
        yield self.open_share("cpu", busy)
        if count is not None:
            cores = self.detail("cpu_cores", np.where(busy >= 0, busy / 100 * count, np.nan), CORES)
            yield replace(cores, capacity=float(count[-1]), planned=True)

    def open_share(self, metric: str, used: Values) -> Piece:
        """As `share`, but one that passes 100 is taken at its word."""
        if not (used > 102).any():
            return self.share(metric, used)
        piece = self.detail(metric, np.where(used >= 0, used, np.nan), PERCENT)
        return replace(piece, planned=True, capped=False)

    def one_cpu(self, number: str, busy: Values) -> Piece:
        return self.detail(f"cpu:{number}", as_percent(busy), PERCENT)

    def cores(self, used: Values, capacity: Values) -> Piece:
        return self._resource("cpu_cores", used, capacity, CORES)

    def space(self, metric: str, used: Values, capacity: Values) -> Piece:
        """`memory` or `disk:<mount>`, in bytes."""
        return self._resource(metric, used, capacity, BYTES)

    def share(self, metric: str, used: Values) -> Piece:
        """A resource that is known only as a percentage."""
        return self._resource(metric, as_percent(used), np.full(len(used), 100.0), PERCENT)

    def _resource(self, metric: str, used: Values, capacity: Values, unit: str) -> Piece:
        """Use that is negative or well above the capacity of its day cannot have happened."""
        possible = (used >= 0) & (used <= 1.05 * capacity) & (capacity > 0)
        today = None
        if possible.any():
            today = float(capacity[possible][self.times[possible].argmax()])
        used = np.where(possible, used, np.nan)
        return Piece(self.host, metric, self.times, used, unit, self.zone, today, planned=True)


def as_percent(values: Values) -> Values:
    """Sums of rounded shares stray a little outside 0 to 100. Further out is no measurement."""
    return np.where((values >= -2) & (values <= 102), values.clip(0, 100).round(10), np.nan)


def adds_up(shares: Values) -> np.ndarray:
    """Whether each row can be a CPU's time, split by state. After a reboot it often cannot."""
    inside = ~((shares < 0) | (shares > 101)).any(axis=1)
    return inside & (np.abs(np.nansum(shares, axis=1) - 100) <= 10)


def is_storage(mount: str) -> bool:
    """Whether a mount or a device is a disk, and not the kernel's own or a read-only image."""
    return not _NOT_STORAGE.match(mount)


def cpus_behind(total: Values, each: list[Values], tolerance: float = 0.5) -> Values | None:
    """How many CPUs have figures at each time, if those are all: their mean must be the total."""
    known = np.isfinite(each).reshape(len(each), len(total))
    rows = known.any(axis=0) & np.isfinite(total)
    if not rows.any():
        return None
    count = known.sum(axis=0)
    mean = np.nansum(each, axis=0)[rows] / count[rows]
    if np.median(np.abs(mean - total[rows])) > tolerance:
        return None
    return np.maximum(count, np.r_[0, count[:-1]]).astype(float)  # one blank cell is no resize
