"""Windows Performance Monitor's CSV and TSV, from Data Collector Sets, typeperf and relog."""

import csv
import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from capcast.core.durations import MINUTE
from capcast.core.history import History
from capcast.core.times import parse_times
from capcast.sources.files import File, Format, stem
from capcast.sources.notes import damage_notes
from capcast.sources.options import ReadOptions
from capcast.sources.tables.zones import zone_for_offset
from capcast.sources.tools.cells import Cells, groups, lines_of
from capcast.sources.tools.perfmon.counters import Counter, host_series
from capcast.sources.tools.resources import Timeline
from capcast.sources.tools.series import Series, assemble

_MARK = r'(?i)^\s*"?\(PDH-[CT]SV 4\.0\)'
_SEPARATOR = re.compile(r'([,;\t|]) ?"?\\')
_BIAS = re.compile(r"\((-?\d{1,3})\)\s*$")  # minutes; UTC is the clock plus the bias
_AS_WRITTEN = r"^[01]\d/[0-3]\d/\d{4} \d\d:\d\d:\d\d\.\d{3}$"
_BREAK = "\x1f"


def _recognises(file: File) -> bool:
    return _is_binary(file) or re.search(_MARK, file.head[:4096], re.MULTILINE) is not None


def _is_binary(file: File) -> bool:
    return file.name.lower().endswith(".blg")


def _read(files: Sequence[File], options: ReadOptions) -> History:
    notes: list[str] = []
    series = [one for file in files for one in _series(file, options, notes)]
    return assemble(series, files, options, notes)


def _series(file: File, options: ReadOptions, notes: list[str]) -> Iterator[Series]:
    if _is_binary(file):
        notes.append(f"{file.name}: a binary log is not read; convert it with relog -f csv")
        return
    cells = Cells(_unquoted(file), _BREAK)
    stamps = cells.field(0)
    is_header = stamps.str.contains(_MARK)
    headers = pl.select(pl.when(is_header).then(pl.int_range(len(stamps))).forward_fill())
    # typeperf's own messages, and a title above the header, are not damage.
    is_row = ~is_header & headers.to_series().is_not_null() & cells.lines.str.contains(r"\d")
    unread = is_row.to_numpy().copy()
    times = _times(stamps.set(~is_row, None), options.date_order, file.name)
    for header, rows in groups(headers, np.flatnonzero(times.is_not_null())):
        corner, *paths, _ = cells.lines[header].split(_BREAK)
        counters = [Counter.of(path, stem(file.name)) for path in paths]
        while counters and not counters[-1]:  # a Data Collector Set may end in a description
            counters.pop()
        if not counters:
            continue
        whole = rows[np.isin(cells.widths[rows] - 2, (len(counters), len(paths)))]
        values = cells.numbers(whole, 1, len(counters))
        sound = ~np.isinf(values).any(axis=1)
        unread[whole[sound]] = False
        bias = int(found[1]) if (found := _BIAS.search(corner)) else None
        zone = None if bias is None else zone_for_offset(-bias)
        instants = times.gather(whole[sound]).to_numpy() + (bias or 0) * MINUTE
        columns = {c: column for c, column in zip(counters, values[sound].T, strict=True) if c}
        for host in sorted({counter.host for counter in columns}):
            own = {counter: column for counter, column in columns.items() if counter.host == host}
            yield from host_series(Timeline(host, instants, zone), own)
    notes += damage_notes(file.name, np.flatnonzero(unread).tolist())


def _unquoted(file: File) -> pl.Series:
    """Lines of plain cells, each closed by one more so that blank cells at the end stay."""
    separator = found[1] if (found := _SEPARATOR.search(file.head)) else ","

    def cells(line: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return [line]

    return pl.Series([_BREAK.join([*cells(line), "end"]) for line in lines_of(file.utf8)])


def _times(stamps: pl.Series, date_order: str | None, name: str) -> pl.Series:
    """Windows writes the month first in every language. A spreadsheet may have rewritten it."""
    if stamps.str.contains(_AS_WRITTEN).any():
        date_order = date_order or "mdy"
    return parse_times(stamps, date_order, where=name).dt.epoch("us")


PERFMON = Format("Performance Monitor", _recognises, _read)
