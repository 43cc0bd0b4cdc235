"""sar's text reports, read many files at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from capcast.core.arrays import Mask, Rows
from capcast.core.time.durations import DAY, SECOND
from capcast.runtime.threads import in_parallel
from capcast.sources.files import File
from capcast.sources.notes import damage_notes
from capcast.sources.tools.cells import groups, with_plain_spaces
from capcast.sources.tools.pieces import Values
from capcast.sources.tools.sysstat.banners import Banner, dates_of
from capcast.sources.tools.sysstat.layout import Layout, Role
from capcast.sources.tools.sysstat.scanner import scan
from capcast.sources.tools.sysstat.sections import KEYS, Activity, Heading, instance_named

_BATCH_BYTES = 8 << 20
_NO_DATE = "the report has no date, so is not read; keep sar's first line, which starts with Linux"
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?[%BkMGTP]?", re.ASCII)


@dataclass(frozen=True)
class _Undated:
    """A batch's sections, timed from each report's midnight until all the dates are settled."""

    banners: list[Banner]
    sections: list[tuple[Activity, Rows]]  # with the banner of each row
    notes: list[str]

    def dated(self, dates: Sequence[date]) -> Iterator[Activity]:
        midnights = np.array(dates, "datetime64[D]").astype(np.int64) * DAY
        for section, banners in self.sections:
            yield replace(section, times=section.times + midnights[banners])


def read_reports(files: Sequence[File], date_order: str | None) -> tuple[list[Activity], list[str]]:
    per_batch = max(1, _BATCH_BYTES * len(files) // (1 + sum(len(file.data) for file in files)))
    batches = in_parallel(lambda some: _Batch(files[some]).read(), len(files), per_batch)
    dates = iter(dates_of([banner for batch in batches for banner in batch.banners], date_order))
    sections = [
        section
        for batch in batches
        for section in batch.dated([next(dates) for _ in batch.banners])
    ]
    return sections, [note for batch in batches for note in batch.notes]


class _Batch:
    """Files scanned as one text, so that work in Python is per kind of row and not per file."""

    def __init__(self, files: Sequence[File]) -> None:
        self.files = files
        texts = [with_plain_spaces(file.utf8) for file in files]
        texts = [_COLOUR.sub(b"", text) if b"\x1b" in text else text for text in texts]
        self.lines = scan(b"\n".join([*texts, b""]))
        sizes = np.cumsum([0, *(len(text) + 1 for text in texts)])
        self.first_lines = np.searchsorted(self.lines.ends, sizes)  # of each file, and the end
        self.layout = Layout(self.lines)

    def read(self) -> _Undated:
        layout, files = self.layout, np.arange(len(self.files)).repeat(np.diff(self.first_lines))
        is_banner = layout.roles == Role.BANNER
        undated = sorted(set(range(len(self.files))) - set(files[is_banner].tolist()))
        notes = [f"{self.files[index].name}: {_NO_DATE}" for index in undated]
        banners = [
            banner
            for line in np.flatnonzero(is_banner).tolist()
            if (banner := Banner.of(self.lines.body(line), self.files[files[line]].name))
        ]
        is_row = layout.roles == Role.ROW
        damaged = layout.stray_lines() | (is_row & (layout.reports < self.first_lines[files]))
        damaged[[line for line in self.first_lines[1:] - 1 if self._is_cut(line)]] = True
        sections = list(self._sections(banners, is_row & ~damaged, damaged)) if banners else []
        for index in np.unique(files[damaged]):
            lines = np.flatnonzero(damaged[self.first_lines[index] : self.first_lines[index + 1]])
            notes += damage_notes(self.files[index].name, lines.tolist())
        return _Undated(banners, sections, notes)

    def _sections(
        self, banners: list[Banner], readable: Mask, damaged: Mask
    ) -> Iterator[tuple[Activity, Rows]]:
        """Rows that do not fit their header are added to `damaged`."""
        layout, lines = self.layout, self.lines
        report = (layout.roles == Role.BANNER).cumsum() - 1
        hosts, host_of = np.unique([banner.host for banner in banners], return_inverse=True)
        times, cpus = layout.seconds() * SECOND, layout.cpu_counts()
        keys = pl.DataFrame([host_of[report], layout.headers, layout.examples], orient="col")
        for host, header, example, rows in groups(keys, np.flatnonzero(readable)):
            table = _RowReader(lines.body(header))
            if not (heading := table.heading).names:
                continue
            numbers = sliding_window_view(lines.numbers, lines.count(example))[lines.offsets[rows]]
            found = table.read(lines.body(example), numbers)
            damaged[rows] = not found
            for instance, chosen, values in found:
                at = rows[chosen]
                about = (str(hosts[host]), None, heading.key, instance, heading.names)
                yield Activity(*about, times[at], values, cpus[at]), report[at]

    def _is_cut(self, last: int) -> bool:
        """Whether a file ends within a number: its last row is shorter than the one like it."""
        if self.layout.roles[last] != Role.ROW:
            return False
        body, alike = self.lines.body(last), self.lines.shapes[:last] == self.lines.shapes[last]
        before = np.flatnonzero(alike & (self.layout.reports[:last] == self.layout.reports[last]))
        is_aligned = "  " in body and len(before) > 0
        return is_aligned and len(body.rstrip()) < len(self.lines.body(before[-1]).rstrip())


class _RowReader:
    """How to read the rows under one header."""

    def __init__(self, header: str) -> None:
        words = header.split()
        is_zone = words[0] not in KEYS and words[0] != "BUS" and re.fullmatch("[A-Z]+", words[0])
        self.zone = words.pop(0) if is_zone else None  # some locales print it after each clock
        self.heading = Heading.of(words)
        self.key_leads = words[0] == self.heading.key

    def read(self, example: str, numbers: Values) -> list[tuple[str, slice | Rows, Values]]:
        """Each instance, its rows and their values; nothing if rows like this one do not fit."""
        heading = self.heading
        words = [w for w in example.split() if not _NUMBER.fullmatch(w) and w != self.zone]
        spare = numbers.shape[1] - heading.width
        if heading.key and spare == 1 and not (words and heading.key in ("CPU", "DEV", "IFACE")):
            labels = numbers[:, 0 if self.key_leads else -1]
            values = self._kept(numbers[:, int(self.key_leads) :], example)
            chosen = groups(pl.DataFrame([labels]), np.arange(len(labels)))
            return [(f"{label:g}", rows, values[rows]) for label, rows in chosen]
        label = " ".join(words)
        if spare or bool(label) != bool(heading.key) or (heading.key == "CPU" and label != "all"):
            return []
        return [(instance_named(label), slice(None), self._kept(numbers, example))]

    def _kept(self, numbers: Values, example: str) -> Values:
        names = self.heading.names
        values = numbers[:, : len(names)]
        if re.search(r"\d[BkMGTP] ", example):  # `sar -h`, whose sizes were scanned as KiB
            return values / [1024 if name.startswith("MB") else 1 for name in names]
        return values
