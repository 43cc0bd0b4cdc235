"""Counters that only rise, and their rates: paging, disks and the network."""

import mmap
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import psutil

from capcast.sources.computer.levels import Measurement

_BYTES_A_SECOND = "bytes/s"
_VMSTAT = {
    "pgpgin": ("page_in", _BYTES_A_SECOND, 1024),
    "pgpgout": ("page_out", _BYTES_A_SECOND, 1024),
    "pswpin": ("swap_in", _BYTES_A_SECOND, mmap.PAGESIZE),
    "pswpout": ("swap_out", _BYTES_A_SECOND, mmap.PAGESIZE),
    "pgmajfault": ("major_faults", "/s", 1),
}


class Meter(NamedTuple):
    metric: str
    unit: str
    device: str = ""


def paging() -> Iterator[tuple[Meter, int]]:
    if psutil.LINUX:
        for line in Path("/proc/vmstat").read_text().splitlines():
            name, _, count = line.partition(" ")
            if name in _VMSTAT:
                metric, unit, size = _VMSTAT[name]
                yield Meter(metric, unit), int(count) * size
    elif not psutil.WINDOWS:  # where psutil gives zeros
        swap = psutil.swap_memory()
        yield Meter("swap_in", _BYTES_A_SECOND), swap.sin
        yield Meter("swap_out", _BYTES_A_SECOND), swap.sout


def disks() -> Iterator[tuple[Meter, int]]:
    for name, disk in _physical("block", psutil.disk_io_counters(perdisk=True, nowrap=False)):
        yield Meter("io_read", _BYTES_A_SECOND, name), disk.read_bytes
        yield Meter("io_write", _BYTES_A_SECOND, name), disk.write_bytes
        yield Meter("io_rate", "/s", name), disk.read_count + disk.write_count


def network() -> Iterator[tuple[Meter, int]]:
    links = psutil.net_io_counters(pernic=True, nowrap=False)
    outward = {name: links[name] for name in links if not re.fullmatch(r"lo\d*|Loopback.*", name)}
    # A container has only virtual links.
    for name, link in _physical("class/net", outward) or outward.items():
        yield Meter("net_in", _BYTES_A_SECOND, name), link.bytes_recv
        yield Meter("net_out", _BYTES_A_SECOND, name), link.bytes_sent


def rates(
    before: Mapping[Meter, int], after: Mapping[Meter, int], seconds: float
) -> Iterator[Measurement]:
    """Each metric summed over its devices, unless the counter of one has started again."""
    rises: Counter[tuple[str, str]] = Counter()
    restarted = set()
    for meter in filter(before.__contains__, after):
        rises[meter.metric, meter.unit] += after[meter] - before[meter]
        if after[meter] < before[meter]:
            restarted.add(meter.metric)
    for (metric, unit), rise in rises.items():
        if metric not in restarted:
            rate = round(rise / seconds) if unit == _BYTES_A_SECOND else round(rise / seconds, 1)
            yield Measurement(metric, rate, unit)


def _physical[Stats](kind: str, devices: Mapping[str, Stats]) -> list[tuple[str, Stats]]:
    """Without partitions, RAID sets, bridges and the like, which count the same bytes again."""
    return [
        (name, stats)
        for name, stats in devices.items()
        if not psutil.LINUX or Path("/sys", kind, name.replace("/", "!"), "device").exists()
    ]
