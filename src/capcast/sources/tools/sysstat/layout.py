"""What each line of sar's text is, and which table and day it belongs to."""

import re
from enum import IntEnum

import numpy as np
import polars as pl

from capcast.core.arrays import Mask, Rows
from capcast.sources.tools.pieces import Values
from capcast.sources.tools.sysstat.banners import Banner, cpus_in
from capcast.sources.tools.sysstat.scanner import Lines

_COLUMN_NAME = re.compile(r"/s\b|%[a-zA-Z]|sck\b|MHz|\b(?:INTR|BUS|FAN|dentunusd|runq-sz|freemem)")
_HALF_DAY = 43200


class Role(IntEnum):
    BLANK = 0
    BANNER = 1
    RESTART = 2
    COMMENT = 3
    HEADER = 4
    ROW = 5
    SUMMARY = 6  # "Average:" in any language, and any other line without a clock
    DAMAGED = 7


class Layout:
    """Lines of one shape play one role, so only the first of each shape is looked at."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        examples = pl.Series(lines.shapes).arg_unique().to_numpy().astype(np.int64)
        examples = examples[lines.shapes[examples].argsort()]
        shape = np.searchsorted(lines.shapes[examples], lines.shapes)
        self.examples: Rows = examples[shape]  # the first line like each
        self.roles = np.array([_role(lines, line) for line in examples.tolist()], np.int8)[shape]
        self.reports = latest(self.roles == Role.BANNER)  # each line's banner
        self.headers = self._headers()  # each line's header, or -1

    def stray_lines(self) -> Mask:
        """Lines that cannot be read, whatever their table's columns are."""
        is_row = self.roles == Role.ROW
        next_line = self.roles[::-1][latest(self.roles[::-1] != Role.SUMMARY)][::-1]
        inside_table = (self.roles == Role.SUMMARY) & (next_line == Role.ROW)
        return inside_table | (is_row & (self.headers < 0)) | (self.roles == Role.DAMAGED)

    def cpu_counts(self) -> Values:
        """At each line: as the banner says, and then as each restart does."""
        counts, is_banner = np.full(len(self.roles), np.nan), self.roles == Role.BANNER
        stating = np.flatnonzero(is_banner | (self.roles == Role.RESTART))
        counts[stating] = [cpus_in(self.lines.body(line)) for line in stating.tolist()]
        return counts[latest(is_banner | (counts > 0))]

    def seconds(self) -> Rows:
        """Each row's time since the midnight that began its report.

        Every table starts again at the report's first time, so each counts its own midnights:
        steps back of over half a day. One line out of place is no midnight.
        """
        clocks = self.lines.clocks
        timed = np.flatnonzero((clocks >= 0) & (self.reports >= 0))
        opening = np.zeros(len(clocks), np.int64)
        opening[self.reports[timed[::-1]]] = clocks[timed[::-1]]
        lines = timed[self.headers[timed] >= 0]
        lines = lines[np.argsort(self.headers[lines], kind="stable")]
        header, report, clock = self.headers[lines], self.reports[lines], clocks[lines]
        starts = (np.diff(header, prepend=-1) != 0) | (np.diff(report, prepend=-1) != 0)
        before = np.where(starts, opening[report], np.roll(clock, 1))
        after = np.where(np.roll(starts, -1), clock, np.roll(clock, -1))
        steady = clock.clip(np.minimum(before, after), np.maximum(before, after))
        passed = steady < np.where(starts, before, np.roll(steady, 1)) - _HALF_DAY
        days = passed.cumsum()
        days -= (days - passed)[latest(starts)]
        seconds = np.zeros(len(clocks), np.int64)
        seconds[lines] = clock + days * 2 * _HALF_DAY
        return seconds

    def _headers(self) -> Rows:
        """A table ends with its summary, so rows whose header is lost join no other table."""
        blank, is_header = self.roles == Role.BLANK, self.roles == Role.HEADER
        ends_table = (self.roles >= Role.SUMMARY) & (np.roll(blank, 1) | np.roll(blank, -1))
        opener = latest(is_header | ends_table | (self.roles == Role.BANNER))
        within = (opener >= 0) & is_header[opener] & (is_header | (self.roles == Role.ROW))
        return np.where(within, self.examples[opener], -1)


def latest(marked: Mask) -> Rows:
    """For each position, the last marked one up to it, or -1."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))


def _role(lines: Lines, line: int) -> Role:
    body = lines.body(line)
    words = body.split()
    if lines.clocks[line] < 0:
        if not words:
            return Role.BLANK
        if Banner.of(body, ""):
            return Role.BANNER
        had_clock_or_date = re.search(r"\d:\d|^\d\d$", words[0]) or "CPU)" in body
        return Role.DAMAGED if had_clock_or_date else Role.SUMMARY
    if "RESTART" in words or "restarts" in words:
        return Role.RESTART
    if "COM" in words[:2]:
        return Role.COMMENT
    if lines.count(line):
        return Role.ROW
    is_header = _COLUMN_NAME.search(body) and re.fullmatch(r"[\w%/+\s-]+", body, re.ASCII)
    return Role.HEADER if is_header else Role.DAMAGED
