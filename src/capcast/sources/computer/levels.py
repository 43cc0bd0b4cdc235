"""What can be read at a glance: memory, filesystems and who is logged on."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

from capcast.core.units import BYTES

_IMAGES = {"squashfs", "erofs", "iso9660", "udf", "cramfs", "CDFS", "UDF"}  # always full


class Measurement(NamedTuple):
    metric: str
    value: float
    unit: str | None = None
    capacity: float | None = None
    planned: bool = False


def memory() -> Iterator[Measurement]:
    main = psutil.virtual_memory()
    yield Measurement("memory", main.total - main.available, BYTES, main.total, planned=True)
    if (swap := psutil.swap_memory()).total:
        yield Measurement("swap", swap.used, BYTES, swap.total)


def filesystems() -> Iterator[Measurement]:
    for mount in mounts():
        name = os.fsencode(mount).decode(errors="backslashreplace")
        with suppress(OSError):  # just unmounted, or not ours to see
            space = psutil.disk_usage(mount)
            # As df has it, a disk is full when only root's reserve is left.
            if capacity := space.used + space.free:
                yield Measurement(f"disk:{name}", space.used, BYTES, capacity, planned=True)
            if psutil.POSIX and (stats := os.statvfs(mount)).f_files:
                used = stats.f_files - stats.f_ffree
                yield Measurement(f"inodes:{name}", used, None, stats.f_files, planned=True)


def mounts() -> list[str]:
    """Each local device at its shortest path. A network mount could hang the collector."""
    shortest: dict[str, str] = {}
    for part in sorted(psutil.disk_partitions(), key=lambda p: (len(p.mountpoint), p.mountpoint)):
        if part.fstype not in _IMAGES and os.path.isdir(part.mountpoint):  # noqa: PTH112
            shortest.setdefault(part.device, part.mountpoint)
    # A container's root has no device, but still fills up.
    return sorted({*shortest.values(), *(["/"] if psutil.LINUX else [])})


def users() -> Iterator[Measurement]:
    yield Measurement("users", len(psutil.users()))
