"""The output of `vmstat -t`. It names no host, so the file's name stands for one."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from capcast.core.arrays import Rows
from capcast.core.time.clock import Times
from capcast.core.time.durations import SECOND
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.notes import damage_notes, impossible_notes
from capcast.sources.tools.cells import Cells, groups, lines_of
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import UNNAMED, Piece, Values
from capcast.sources.tools.timeline import Timeline, adds_up

_HEADER = r"\b(r +b +(?:\w+ +)+us +sy +id(?: +(?:wa|st|gu)\b)*)"
_STAMP = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[0-5]\d"
_STATES = ("us", "sy", "id", "wa", "st", "gu")


def _recognises(file: File) -> bool:
    return re.search(_HEADER, " ".join(file.head[:4096].split())) is not None


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    lines = _described(lines_of(file.utf8))
    cells = Cells(lines["numbers"], " ")
    is_row, timed = lines["is_row"].to_numpy(), lines["time"].is_not_null().to_numpy()
    if is_row.any() and not timed.any():
        yield f"{file.name}: rows without a date and time are not read; use `vmstat -t`"
        return
    times, rows = lines["time"].fill_null(0).to_numpy(), np.flatnonzero(is_row & timed)
    since_boot = rows[_opens_a_run(times[rows], lines["block"].to_numpy()[rows])]
    if len(rows) and len(since_boot) == len(rows):
        yield f"{file.name}: vmstat's first row is the average since boot; record two or more"
    unread = is_row.copy()
    unread[since_boot] = False
    for header, zone, alike in groups(lines["header", "zone"], np.setdiff1d(rows, since_boot)):
        names = (header or "").split()
        whole = alike[cells.widths[alike] == len(names)]
        values = cells.numbers(whole, 0, len(names))
        read = np.isfinite(values).all(axis=1)
        unread[whole[read]] = False
        possible = read & adds_up(values[:, np.isin(names, _STATES)])
        yield from impossible_notes(file.name, int((read & ~possible).sum()))
        if possible.any():
            timeline = Timeline(UNNAMED, times[whole[possible]], zone)
            yield from _columns(timeline, dict(zip(names, values[possible].T, strict=True)))
    yield from damage_notes(file.name, np.flatnonzero(unread).tolist())


def _described(lines: pl.Series) -> pl.DataFrame:
    line = pl.col("line")
    header = line.str.extract(_HEADER)
    is_row = header.is_null() & line.str.contains(r"\S") & ~line.str.contains("-memory-")
    is_utc = pl.when(header.is_not_null()).then(line.str.contains(r"\bUTC\s*$")).forward_fill()
    stamp = line.str.extract(_STAMP, 0).str.replace("T", " ")
    return lines.to_frame().select(
        is_row=is_row,
        header=header.forward_fill(),
        block=header.is_not_null().cum_sum().cast(pl.Int64),
        zone=pl.when(is_utc).then(pl.lit("UTC")),
        time=stamp.str.to_datetime("%F %T", strict=False).dt.epoch("us"),
        numbers=line.str.replace(_STAMP, "").str.replace_all(r"\s+", " "),
    )


def _opens_a_run(times: Times, blocks: Rows) -> np.ndarray:
    """A run repeats its header without losing step. After any other header, a new run starts."""
    after_header = np.diff(blocks, prepend=-1) != 0
    gaps = np.diff(times, prepend=0)
    steps = gaps[~after_header & (gaps > 0)]
    step = np.median(steps) if len(steps) else np.nan
    in_step = np.abs(gaps - step) <= SECOND + step / 100
    return np.isin(times, times[after_header & ~in_step])


def _columns(timeline: Timeline, columns: dict[str, Values]) -> Iterator[Piece]:
    for name, values in columns.items():
        yield timeline.detail(name, values, "%" if name in _STATES else None)
    yield from timeline.cpu(columns["us"] + columns["sy"] + columns.get("gu", 0))


VMSTAT = Format("vmstat", _recognises, each_file(_read))
