"""The layout of an nmon file: tagged sections, whose rows are timed by ZZZZ lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.core.arrays import Rows
from capcast.sources.files import File, stem
from capcast.sources.notes import damage_notes
from capcast.sources.tools.cells import Cells, groups, lines_of
from capcast.sources.tools.pieces import Values
from capcast.sources.tools.timeline import Timeline

OPENING = re.compile(r"^AAA([,;\t])(?:progname|host|version|command|AIX|OS)\1", re.MULTILINE)
_UNMEASURED = "^(?:AAA|BBB|TOP|UARG|SUMMARY|ERROR|ZZZZ)"  # settings, and rows per process
_FIRST_COLUMN = 2


@dataclass(frozen=True)
class NmonSection:
    timeline: Timeline
    columns: dict[str, Values]

    def column(self, *names: str) -> Values:
        """The first of these that the section has, as AIX and Linux differ. NaN if none."""
        found = (self.columns[name] for name in names if name in self.columns)
        return next(found, np.full(len(self.timeline.times), np.nan))


@dataclass(frozen=True)
class Run:
    """One start of nmon. Runs that were joined with `cat` each number their snapshots anew."""

    host: str
    tables: dict[str, NmonSection]  # by tag
    settings: str  # the AAA and BBB lines, separated by commas


def read_runs(file: File) -> tuple[list[Run], list[str]]:
    separator = found[1] if (found := OPENING.search(file.head)) else ","
    cells = Cells(lines_of(file.utf8), separator)
    lines = _described(cells)
    unread = lines["is_due"].to_numpy().copy()
    runs = []
    for _, rows in groups(lines.select("run"), np.arange(lines.height)):
        settings = cells.lines[rows].filter(cells.lines[rows].str.contains("^(?:AAA|BBB)"))
        text = "\n".join(settings).replace(separator, ",")
        named = re.search(r"^AAA,host,([^,\n]+)", text, re.MULTILINE)
        host = named[1].strip() if named else stem(file.name)
        tables = {}
        for tag, names, at, values in _tables(cells, lines, rows, separator):
            unread[at] = False
            timeline = Timeline(host, lines["time"].gather(at).to_numpy())
            tables[tag] = NmonSection(timeline, dict(zip(names, values.T, strict=False)))
        runs.append(Run(host, tables, text))
    return runs, damage_notes(file.name, np.flatnonzero(unread).tolist())


def _described(cells: Cells) -> pl.DataFrame:
    """Each line's run, tag and time, and whether it is due to be read as a row."""
    tag, snapshot = pl.col("tag"), pl.col("second").str.extract(r"^T(\d+)$")
    fields = {name: cells.field(i) for i, name in enumerate(["tag", "second", "clock", "date"])}
    written = pl.when(tag == "ZZZZ").then(pl.concat_str("date", "clock", separator=" "))
    stamp = written.str.extract(r"^\d\d?-[A-Za-z]{3}-\d{4} \d\d?:\d\d:[0-5]\d$", 0)
    time = stamp.str.to_datetime("%d-%b-%Y %T", strict=False).dt.epoch("us")
    is_start = (tag == "AAA") & (pl.col("second") == "progname").fill_null(False)
    is_header = snapshot.is_null() & pl.col("clock").str.contains("[A-Za-z/]").fill_null(False)
    is_header &= ~pl.col("second").str.contains(r"^T\d").fill_null(False)
    measured = ~tag.str.contains(_UNMEASURED) & (tag != "")
    # A machine without disks, say, still has their sections, with a title and no columns.
    is_empty = (pl.col("clock").is_null() & pl.col("second").is_not_null()).all().over("tag")
    is_stamp_lost = (tag == "ZZZZ") & pl.col("time").is_null()
    return (
        pl.LazyFrame(fields)
        .with_columns(snapshot=snapshot, time=time, is_header=is_header & measured)
        .with_columns(run=pl.when(is_start).then((tag == "ZZZZ").cum_sum()).forward_fill())
        .with_columns(pl.col("run").fill_null(0))
        .select(
            "run",
            "tag",
            "is_header",
            time=pl.when(measured).then(pl.col("time").max().over("run", "snapshot")),
            is_due=(measured & ~pl.col("is_header") & ~is_empty) | is_stamp_lost,
            is_row=measured & pl.col("snapshot").is_not_null(),
        )
        .collect()
    )


def _tables(
    cells: Cells, lines: pl.DataFrame, run: Rows, separator: str
) -> Iterator[tuple[str, list[str], Rows, Values]]:
    """Each section's tag, column names, sound rows and their values."""
    header_rows = run[lines["is_header"].to_numpy()[run]][::-1]  # reversed, so the first wins
    headers = dict(zip(lines["tag"][header_rows], cells.lines[header_rows], strict=True))
    timed = (lines["is_row"] & lines["time"].is_not_null()).to_numpy()
    for tag, rows in groups(lines.select("tag"), run[timed[run]]):
        fields = headers.get(tag, "").split(separator)[_FIRST_COLUMN:]
        names = [name.strip() for name in fields if name.strip()]
        # Some sections have more or fewer values than names, but then in every row.
        widths = cells.widths[rows] - _FIRST_COLUMN
        width = len(names) if (widths == len(names)).mean() >= 0.5 else np.bincount(widths).argmax()
        if names and width:
            whole = rows[widths == width]
            values = cells.numbers(whole, _FIRST_COLUMN, min(int(width), len(names)))
            sound = ~np.isinf(values).any(axis=1)
            yield tag, names, whole[sound], values[sound]
