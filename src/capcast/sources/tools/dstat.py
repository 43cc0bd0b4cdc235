"""The CSV that `dstat --output` writes, and its successors dool and pcp-dstat."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from capcast.core.arrays import Rows
from capcast.core.time.spellings import parse_times
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.notes import damage_notes
from capcast.sources.tables.header import spread_over
from capcast.sources.tools.cells import BREAK, Cells, unquoted
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import UNNAMED, Piece
from capcast.sources.tools.timeline import Timeline

_COMMAND = re.compile(r'(?im)^"?Cmdline:"?([,;\t|]).*Date:')
_YEARLESS = r"^(\d\d?-\d\d?|[A-Za-z]{3}-\d\d?) (\d\d?:\d\d[\d:.]*)$"
_CPU = r"total(?: cpu)? usage:"
_MEMORY = r"(?:advanced )?memory usage:"
_MEANINGS = {
    rf"{_CPU}idl": ("cpu", "free", "%"),
    rf"{_CPU}(?:wai|stl)": ("cpu", "spare", "%"),
    rf"{_MEMORY}used": ("memory", "used", "bytes"),
    rf"{_MEMORY}free": ("memory", "free", "bytes"),
    rf"{_MEMORY}(?:buff?|cach)": ("memory", "spare", "bytes"),
    r"(/.*):used": ("disk", "used", "bytes"),
    r"(/.*):free": ("disk", "free", "bytes"),
}


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    """Each start of dstat appends a banner, two rows of headings and its samples."""
    cells = Cells(unquoted(file, found[1] if (found := _COMMAND.search(file.head)) else ","), BREAK)
    starts = np.flatnonzero(cells.field(0).str.to_lowercase().eq_missing("cmdline:")).tolist()
    is_row = cells.field(0).str.contains(r"^([-\d]|[A-Za-z]{3}-\d)").to_numpy()
    is_filled = cells.lines.str.contains(r"\w.*\x1f").to_numpy()
    for start, end in pairwise([*starts, len(is_row)]):
        rows = start + np.flatnonzero(is_row[start:end])
        headings = start + np.flatnonzero(is_filled[start : rows[0]]) if len(rows) else rows
        if len(headings) > 2:
            lines = (max(start - 1, 0), start, *headings[-2:].tolist())
            above = [[c.strip() for c in cells.lines[line].split(BREAK)[:-1]] for line in lines]
            yield from _run(cells, above, rows, file, options)


def _run(
    cells: Cells, above: list[list[str]], rows: Rows, file: File, options: ReadOptions
) -> Iterator[Piece | str]:
    """A column is named by both its headings, as in `memory usage:used`."""
    machine, command, groups, names = above
    spread = spread_over(groups, len(names))
    names = [n if ":" in n else f"{g}:{n}" for g, n in zip(spread, names, strict=True) if n]
    timed = [at for at, name in enumerate(names) if re.search(r"(?i)[:/](epoch|time)$", name)]
    if not timed:
        yield f"{file.name}: rows without a time are not read; use `dstat --time`"
        return
    began = next((date for word, date in pairwise(command) if word.lower() == "date:"), "")
    stamps = cells.field(timed[-1])[rows]
    times = _times(stamps, began, options.date_order, file.name)
    sound = times.is_not_null().to_numpy() & (cells.widths[rows] > len(names))
    is_utc = "UTC" in began or getattr(times.dtype, "time_zone", None)
    host = machine[1] if len(machine) > 1 and machine[0].lower() == "host:" else UNNAMED
    instants = times.dt.epoch("us").filter(sound).to_numpy()
    timeline = Timeline(host, instants, "UTC" if is_utc else None)
    is_pcp = file.head[:20].lower().lstrip('\ufeff"').startswith("pcp-")
    for at, values in enumerate(cells.numbers(rows[sound], 0, len(names)).T):
        if at not in timed:
            yield timeline.detail(names[at], values, _unit(names[at], is_pcp=is_pcp))
    yield from damage_notes(file.name, rows[~sound].tolist())


def _times(stamps: pl.Series, began: str, date_order: str | None, name: str) -> pl.Series:
    """`21-09` or dool's `Sep-21` takes the banner's year, and the next when months start over."""
    if not (stamps.str.contains(_YEARLESS).any() and (year := re.search(r"\b\d{4}\b", began))):
        return parse_times(stamps, date_order, where=name)
    day, clock = stamps.str.extract_groups(_YEARLESS).struct.unnest()
    month = parse_times(day + "-2000", "dmy", where=name).dt.month()
    years = int(year[0]) + (month.forward_fill().diff() < -6).fill_null(False).cum_sum()
    return parse_times(day + "-" + years.cast(pl.String) + " " + clock, "dmy", where=name)


def _unit(name: str, *, is_pcp: bool) -> str | None:
    """pcp-dstat writes memory and disks in KiB, where the others write bytes."""
    size = "KiB" if is_pcp else "bytes"
    if re.search(r"(cpu\d*|total) usage:", name):
        return "%"
    if re.match(r"dsk/|net/", name):
        return f"{size}/s" if name.startswith("dsk") else "bytes/s"
    if "swap:" in name and not is_pcp:
        return "bytes"
    return size if re.search(r"memory usage:|^/", name) else None


DSTAT = Format(
    "dstat", lambda file: _COMMAND.search(file.head[:4096]) is not None, each_file(_read, _MEANINGS)
)
