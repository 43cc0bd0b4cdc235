"""sar's text reports, read many files at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from capcast.clock import DAY, SECOND
from capcast.compiled import in_parallel
from capcast.errors import CapcastError
from capcast.sources.files import File
from capcast.sources.tools.cells import groups
from capcast.sources.tools.series import Rows, Values, damage_notes
from capcast.sources.tools.sysstat.banners import Banner, cpus_in, dates_of
from capcast.sources.tools.sysstat.layout import Layout, Role, latest
from capcast.sources.tools.sysstat.scanner import scan
from capcast.sources.tools.sysstat.sections import KEYS, Heading, Section, instance_named

_BATCH_BYTES = 8 << 20
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?[%BkMGTP]?", re.ASCII)


@dataclass(frozen=True)
class _Undated:
    """A batch's sections, timed from each report's midnight until all the dates are settled."""

    banners: list[Banner]
    sections: list[tuple[Section, Rows]]  # with the banner of each row
    notes: list[str]

    def dated(self, dates: Sequence[date]) -> Iterator[Section]:
        midnights = np.array(dates, "datetime64[D]").astype(np.int64) * DAY
        for section, banners in self.sections:
            yield replace(section, times=section.times + midnights[banners])


def read_reports(files: Sequence[File], date_order: str | None) -> tuple[list[Section], list[str]]:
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
        texts = [_COLOUR.sub(b"", f.utf8) if b"\x1b" in f.utf8 else f.utf8 for f in files]
        self.lines = scan(b"\n".join([*texts, b""]))
        sizes = np.cumsum([0, *(len(text) + 1 for text in texts)])
        self.first_lines = np.searchsorted(self.lines.ends, sizes)  # of each file, and the end
        self.layout = Layout(self.lines)

    def read(self) -> _Undated:
        layout = self.layout
        banner_lines = np.flatnonzero(layout.roles == Role.BANNER)
        banners = self._banners(banner_lines)
        report = (layout.roles == Role.BANNER).cumsum() - 1
        hosts, host_of = np.unique([banner.host for banner in banners], return_inverse=True)
        times, cpus = layout.seconds() * SECOND, self._cpu_counts()
        damaged = [layout.stray_lines(), self._cut_lines(), self._undated_rows()]
        readable = (layout.roles == Role.ROW) & (layout.headers >= 0)
        readable[np.concatenate(damaged)] = False
        keys = pl.DataFrame([host_of[report], layout.headers, layout.examples], orient="col")
        sections = []
        for host, header, example, rows in groups(keys, np.flatnonzero(readable)):
            table = _Table(self.lines.body(header))
            if not table.heading.names:
                continue
            numbers = sliding_window_view(self.lines.numbers, self.lines.count(example))
            found = table.read(self.lines.body(example), numbers[self.lines.offsets[rows]])
            damaged += [] if found else [rows]
            for instance, chosen, values in found:
                at, heading = rows[chosen], table.heading
                about = (str(hosts[host]), None, heading.key, instance, heading.names)
                sections.append((Section(*about, times[at], values, cpus[at]), report[at]))
        return _Undated(banners, sections, self._notes(np.concatenate(damaged)))

    def _file_of(self, lines: Rows) -> Rows:
        return np.searchsorted(self.first_lines, lines, side="right") - 1

    def _banners(self, lines: Rows) -> list[Banner]:
        owners = self._file_of(lines).tolist()
        for index in sorted(set(range(len(self.files))) - set(owners)):
            raise CapcastError(
                f"{self.files[index].name}: the report has no date; keep sar's first line, "
                "such as 'Linux 6.1.0 (web-1) 2026-03-28', or export with sadf -d"
            )
        texts = map(self.lines.body, lines.tolist())
        found = map(Banner.of, texts, (self.files[index].name for index in owners))
        return [banner for banner in found if banner]

    def _cpu_counts(self) -> Values:
        """As the banner says, and then as each restart does."""
        roles = self.layout.roles
        counts = np.full(len(roles), np.nan)
        stating = np.flatnonzero((roles == Role.BANNER) | (roles == Role.RESTART))
        counts[stating] = [cpus_in(self.lines.body(line)) for line in stating.tolist()]
        return counts[latest((roles == Role.BANNER) | (counts > 0))]

    def _cut_lines(self) -> Rows:
        """Rows that end a file early, perhaps within a number: shorter than the first like them."""
        last = self.first_lines[1:] - 1
        last = last[self.layout.roles[last] == Role.ROW]
        lengths = [len(self.lines.body(line).rstrip()) for line in last]
        usual = [len(self.lines.body(line).rstrip()) for line in self.layout.examples[last]]
        aligned = np.array(["  " in self.lines.body(line) for line in last], bool)
        return last[np.less(lengths, usual) & aligned]

    def _undated_rows(self) -> Rows:
        """Rows above their own file's first banner."""
        rows = np.flatnonzero(self.layout.roles == Role.ROW)
        starts = np.repeat(self.first_lines[:-1], np.diff(self.first_lines))
        return rows[self.layout.reports[rows] < starts[rows]]

    def _notes(self, lines: Rows) -> list[str]:
        owners = self._file_of(lines)
        return [
            note
            for index in np.unique(owners)
            for note in damage_notes(
                self.files[index].name, (lines[owners == index] - self.first_lines[index]).tolist()
            )
        ]


class _Table:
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
