"""sysstat's tables, in whichever form they came, and the series in them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from capcast.core.time.clock import Times
from capcast.sources.notes import impossible_notes
from capcast.sources.tools.pieces import Piece, Values, values_at
from capcast.sources.tools.sysstat.memory import used_and_total
from capcast.sources.tools.timeline import MIB, Timeline, adds_up, cpus_behind

KEYS = {"CPU", "INTR", "TTY", "DEV", "IFACE", "FCHOST", "FILESYSTEM", "MOUNTPOINT"}
KEYS |= {"FAN", "TEMP", "IN", "BAT"}
"""The columns that say which CPU, device or sensor a row is about."""

_TEXT_COLUMNS = {"DEVICE", "status"}
_UNREAD_TABLES = {"BUS", "PID", "device", "cpu"}
_WRAPPED_RATE = 1e12  # a 64-bit counter that went backwards, divided by the interval


@dataclass(frozen=True)
class Heading:
    key: str | None
    names: tuple[str, ...]  # the columns of numbers that are kept; none in a table that is not read
    width: int  # how many numbers a row has

    @classmethod
    def of(cls, words: list[str]) -> Heading:
        key = next((word for word in words if word in KEYS), None)
        names = [word for word in words if word != key and word not in _TEXT_COLUMNS]
        width = len(names)
        if _UNREAD_TABLES.intersection(words) or "i000/s" in words:
            names = []
        elif key == "INTR":
            names = ["intr/s"]  # the total, without its split by CPU
        elif "atmptf/s" in names:  # old versions name TCP's retransmissions as they do NFS's
            names = ["retrseg/s" if name == "retrans/s" else name for name in names]
        return cls(key, tuple(names), width)


@dataclass(frozen=True)
class Activity:
    """The rows of one table that are about one thing."""

    host: str
    zone: str | None
    key: str | None
    instance: str  # empty for the whole machine
    names: tuple[str, ...]
    times: Times
    values: Values  # a row per time, a column per name
    cpus: Values  # the machine's count at each time; NaN where the source does not state it

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.host, self.times, self.zone)

    @property
    def columns(self) -> dict[str, Values]:
        return dict(zip(self.names, self.values.T, strict=True))


def instance_named(label: str) -> str:
    return "" if label in ("all", "-1", "sum") else label


def series_in(parts: Iterable[Activity]) -> tuple[list[Piece], list[str]]:
    """Every column and the resources they stand for, with notes on what was dropped."""
    by_host = defaultdict(list)
    for section in _merged(parts):
        by_host[section.host].append(section)
    series: list[Piece] = []
    notes = []
    for host, found in by_host.items():
        sections, dropped = zip(*map(_possible, found), strict=True)
        notes += impossible_notes(host, sum(dropped))
        series += [column for section in sections for column in _details(section)]
        series += [*_cpu(sections), *_memory(sections), *_disks(sections)]
    return series, notes


def _merged(parts: Iterable[Activity]) -> Iterator[Activity]:
    alike = defaultdict(list)
    for part in parts:
        if len(part.times):
            alike[part.host, part.zone, part.key, part.instance, part.names].append(part)
    while alike:
        _, group = alike.popitem()
        group.sort(key=lambda part: part.times[0])
        values = np.empty((sum(len(part.times) for part in group), len(group[0].names)), order="F")
        yield replace(
            group[0],
            times=np.concatenate([part.times for part in group]),
            values=np.concatenate([part.values for part in group], out=values),
            cpus=np.concatenate([part.cpus for part in group]),
        )


def _possible(section: Activity) -> tuple[Activity, int]:
    """The section without what counters give when they restart, and how many rows that hit."""
    values = section.values
    if "%idle" in section.names:
        states = [name.startswith("%") and name != "%entc" for name in section.names]
        wrong = ~adds_up(values[:, states])
        values[wrong] = np.nan
        offline = bool(section.instance) and wrong.all()
        return section, 0 if offline else int(wrong.sum())
    if not np.nanmax(values, initial=0) > _WRAPPED_RATE:
        return section, 0
    rates = np.array([name.endswith(("/s", "tps")) for name in section.names])
    wrapped = (values[:, rates] > _WRAPPED_RATE).any(axis=1)
    values[wrapped] = np.nan
    return section, int(wrapped.sum())


def _details(section: Activity) -> Iterator[Piece]:
    suffix = f":{section.instance}" if section.instance else ""
    for name, values in section.columns.items():
        unit = "%" if name[0] == "%" else {"kb": "KiB", "MB": "MiB"}.get(name[:2])
        yield section.timeline.detail(name + suffix, values, unit)


def _cpu(sections: Iterable[Activity]) -> Iterator[Piece]:
    tables = [section for section in sections if "%idle" in section.names]
    for section in tables:
        if section.instance:
            yield section.timeline.one_cpu(section.instance, _busy(section))
        else:
            yield from section.timeline.cpu(_busy(section), _cpu_counts(section, tables))


def _busy(section: Activity) -> Values:
    columns = section.columns
    resting = sum(columns.get(name, 0) for name in ("%idle", "%iowait", "%wio", "%steal"))
    return np.asarray(100 - resting)


def _cpu_counts(whole: Activity, tables: list[Activity]) -> Values | None:
    """As stated, else as many as have rows of their own, else as at the nearest time before.

    The banner counts offline CPUs too, so rows that account for all the work overrule it.
    """
    order = np.argsort(whole.times, kind="stable")
    counts = whole.cpus[order]
    times = whole.times[order]
    singles = [table for table in tables if table.instance.isdecimal()]
    if len(singles) > 1:
        each = [values_at(table.timeline.detail("", _busy(table)), times) for table in singles]
        if (online := cpus_behind(_busy(whole)[order], each, tolerance=0.1)) is not None:
            counts = np.where(np.isfinite(each).any(axis=0), np.fmin(online, counts), counts)
    if np.isnan(counts).any():
        listed = np.zeros(len(times))
        for table in singles:
            listed[np.isin(times, table.times)] += 1
        listed[1:] = np.maximum(listed[1:], listed[:-1])  # a lost line is no resize
        counts = np.where(np.isnan(counts) & (listed > 0), listed, counts)
    known = np.flatnonzero(~np.isnan(counts))
    if not len(known):
        return None
    before = np.searchsorted(known, np.arange(len(counts)), side="right") - 1
    return counts[known[before.clip(0)]][order.argsort()]


def _memory(sections: Iterable[Activity]) -> Iterator[Piece]:
    for section in sections:
        if found := used_and_total(section.columns):
            yield section.timeline.space("memory", *found)


def _disks(sections: Iterable[Activity]) -> Iterator[Piece]:
    """A disk is full when only root's reserve is left, as `df` counts."""
    tables = [s for s in sections if {"MBfsfree", "MBfsused", "%ufsused"} <= set(s.names)]
    for section in [s for s in tables if s.key == "MOUNTPOINT"] or tables:
        columns = section.columns
        used = columns["MBfsused"] * MIB
        available = (used + columns["MBfsfree"] * MIB) * (1 - columns["%ufsused"] / 100)
        disk = section.timeline.space(f"disk:{section.instance}", used, used + available)
        image = section.instance.startswith(("/dev/loop", "/snap/"))  # read-only, so always full
        yield replace(disk, planned=not image)
