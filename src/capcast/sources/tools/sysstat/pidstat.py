"""The reports of `pidstat`. The processes of one command together are a host of their own."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.time.durations import DAY, HOUR, SECOND
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.notes import damage_notes
from capcast.sources.tools.cells import Cells, groups, plain_lines, without_suffixes
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import Piece
from capcast.sources.tools.sysstat.banners import Banner, dates_of

_HEADER = re.compile(r"(?m)^(#\s+Time|\d\d\D ?\d\d\D ?\d\d\S?)\s.*\b(PID|TGID)\s.*Command")
_CLOCK = r"^(\d\d:\d\d:\d\d(?: [AP]M)?|\d{10}|# Time) "
_BESIDE_NAME = r"^\.*(/[^/]+)*/|^[\w.]+/bin/|/\w?\d.*|:$"  # a path, or a kernel thread's CPU
_NOT_MEASURES = ("UID", "USER", "PID", "TGID", "TID", "CPU", "prio", "policy")
_UNITS = {"VSZ": "KiB", "RSS": "KiB", "kB_rd/s": "KiB/s", "kB_wr/s": "KiB/s", "%MEM": "%"}
_MEANINGS = {"%CPU": ("cpu", "used", "% of a core"), "RSS": ("memory", "used", "KiB")}
_NO_DATE = "the report has no date, so is not read; keep its first line, which starts with Linux"


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    text = plain_lines(without_suffixes(file.utf8))
    starts = text.str.starts_with("Linux ").arg_true()
    banners = {line: banner for line in starts if (banner := Banner.of(text[line], file.name))}
    if not banners:
        yield f"{file.name}: {_NO_DATE}"
        return
    dates = dates_of(list(banners.values()), options.date_order)
    lines = _described(
        text, dict(zip(banners, np.array(dates, "datetime64[us]").tolist(), strict=True))
    )
    cells = Cells(text.str.replace(_CLOCK, ""), " ")
    unread = lines["is_row"].to_numpy().copy()
    timed = np.flatnonzero(unread & lines["time"].is_not_null().to_numpy())
    for banner, header, zone, rows in groups(lines.select("banner", "header", "zone"), timed):
        names = (header or "").split()[:-1]
        rows = rows[cells.widths[rows] > len(names)] if names else rows[:0]
        unread[rows] = False
        if len(rows):
            table = pl.DataFrame(cells.numbers(rows, 0, len(names)), names, orient="row")
            command = cells.field(len(names))[rows].str.replace_all(_BESIDE_NAME, "")
            table = table.with_columns(command=command, time=lines["time"][rows])
            yield from _commands(table, banners[banner].host, zone)
    yield from damage_notes(file.name, np.flatnonzero(unread).tolist())


def _described(text: pl.Series, midnights: dict[int, object]) -> pl.DataFrame:
    """Each line's banner, header and time. The day advances when the clock starts over."""
    line = pl.col("line")
    clock = line.str.extract(_CLOCK)
    is_header = clock.is_not_null() & line.str.ends_with("Command")
    is_row = clock.is_not_null() & ~is_header
    row = pl.int_range(pl.len())
    banner = pl.when(row.is_in(list(midnights))).then(row).forward_fill()
    of_day = pl.coalesce(clock.str.to_time(each, strict=False) for each in ("%T", "%I:%M:%S %p"))
    lines = text.to_frame().with_columns(
        banner=banner,
        since=of_day.cast(pl.Int64) // 1000,
        header=pl.when(is_header).then(line.str.replace(_CLOCK, "")).forward_fill(),
        epoch=clock.cast(pl.Int64, strict=False) * SECOND,
        is_row=is_row,
    )
    since = pl.col("since")
    days = (since.forward_fill().diff() < -12 * HOUR).fill_null(False).cum_sum().over("banner")
    midnight = pl.col("banner").replace_strict(midnights, default=None).dt.epoch("us")
    time = pl.coalesce("epoch", midnight + days.cast(pl.Int64) * DAY + since)
    return lines.with_columns(
        time=pl.when(pl.col("banner").is_not_null()).then(time),
        zone=pl.when(pl.col("epoch").is_not_null()).then(pl.lit("UTC")),
    )


def _commands(table: pl.DataFrame, machine: str, zone: str | None) -> Iterator[Piece]:
    """A thread's row repeats part of its process's. A figure that may not be read is -1."""
    table = (
        table.filter(pl.col("TGID") > 0, pl.col("TGID").is_finite()) if "TGID" in table else table
    )
    if {"%usr", "%system", "%CPU"} <= {*table.columns}:
        busy = pl.col("%usr") + pl.col("%system")
        if table.select(pl.sum("%CPU") < 0.75 * busy.sum()).item():  # -I divides it among the CPUs
            table = table.with_columns(busy.alias("%CPU"))
    measures = [name for name in table.columns[:-2] if name not in _NOT_MEASURES]
    known = (pl.when(pl.col(name) >= 0).then(name) for name in measures)
    sums = table.group_by("command", "time", maintain_order=True).agg(
        pl.when(each.count() > 0).then(each.sum()).alias(name)
        for each, name in zip(known, measures, strict=True)
    )
    for (command,), rows in sums.partition_by("command", as_dict=True).items():
        for name in measures:
            piece = Piece(
                f"{machine}/{command}", name, rows["time"].to_numpy(), rows[name].to_numpy()
            )
            yield replace(piece, unit=_UNITS.get(name), zone=zone, labels={"machine": machine})


PIDSTAT = Format(
    "pidstat",
    lambda file: _HEADER.search(file.head, 0, 2048) is not None,
    each_file(_read, _MEANINGS),
)
