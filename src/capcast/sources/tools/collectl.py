"""collectl's plot format, which `collectl -P` writes."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from capcast.core.time.spellings import parse_times
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.notes import damage_notes
from capcast.sources.tables.zones import zone_for_offset
from capcast.sources.tools.cells import Cells, groups, lines_of
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import UNNAMED, Piece
from capcast.sources.tools.timeline import Timeline

_HEADER = re.compile(r"(?im)^#(?:Date[ ,;\t]Time|UTC)([ ,;\t])\[[A-Z]+[:\]]")
_IN_KIB = r"\[MEM\](Tot|Used|Free|Shared|Buf|Cached|Slab|Map|Anon|Commit|Swap(Tot|Used|Free))"
_MEANINGS = {
    r"\[CPU\]Idle%": ("cpu", "free", "%"),
    r"\[CPU\](?:Wait|Steal)%": ("cpu", "spare", "%"),
    r"NumCPUs": ("cpu", "total", "cores"),
    r"\[MEM\]Tot": ("memory", "total", "KiB"),
    r"\[MEM\]Free": ("memory", "free", "KiB"),
    r"\[MEM\](?:Buf|Cached)": ("memory", "spare", "KiB"),
}


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    """Each start of collectl writes its banner and header anew."""
    separator = found[1] if (found := _HEADER.search(file.head)) else " "
    cells, line = Cells(lines_of(file.utf8), separator), pl.col("line")
    runs = cells.lines.to_frame().select(
        header=line.str.extract(r"(?i)^#((Date\WTime|UTC)\W.*)"),
        host=line.str.extract(r"^# Host: +([^\s,;]+)"),
        cpus=line.str.extract(r"^#.*NumCPUs: +(\d+)"),
        offset=line.str.extract(r"^# Date:.*TZ: ([-+]\d{4})"),
    )
    rows = np.flatnonzero(cells.lines.str.contains(r"^\d"))
    unread = set(rows.tolist())
    for header, host, cpus, offset, alike in groups(runs.fill_null(strategy="forward"), rows):
        names = (header or "").split(separator)
        first = 1 if names[0].upper() == "UTC" else 2
        stamps = cells.field(0) if first == 1 else cells.field(0) + " " + cells.field(1)
        times = parse_times(stamps[alike], options.date_order, where=file.name).dt.epoch("us")
        sound = times.is_not_null().to_numpy() & (cells.widths[alike] == len(names))
        if len(names) <= first:
            continue
        unread -= set(alike[sound].tolist())
        east = int(offset[:3]) * 60 + int(offset[0] + offset[3:]) if offset else 0
        zone = zone_for_offset(east) if first == 1 else None
        timeline = Timeline(host or UNNAMED, times.filter(sound).to_numpy(), zone)
        values = cells.numbers(alike[sound], first, len(names) - first)
        for name, column in zip(names[first:], values.T, strict=True):
            unit = "%" if name.endswith("%") else "KiB" if re.fullmatch(_IN_KIB, name) else None
            yield timeline.detail(name, column, unit)
            if one := re.fullmatch(r"\[CPU:(\d+)\]Totl%", name):
                yield timeline.one_cpu(one[1], column)
        if cpus and "[CPU]Idle%" in names:
            yield timeline.detail("NumCPUs", np.full(len(values), float(cpus)))
    yield from damage_notes(file.name, unread)


COLLECTL = Format(
    "collectl", lambda file: _HEADER.search(file.head) is not None, each_file(_read, _MEANINGS)
)
