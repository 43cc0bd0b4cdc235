"""What `sadf -d` writes: a `# hostname;interval;timestamp;...` header, then rows, per table."""

import re

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError
from capcast.sources.notes import damage_notes
from capcast.sources.tools.cells import Cells, groups, lines_of
from capcast.sources.tools.sysstat.sections import KEYS, Activity, Heading, instance_named

HEADER = re.compile(r'(?im)^"?#? ?hostname[" ]*([;,\t])[" ]*interval\W+timestamp\W')
_FIRST_COLUMN = 3
_CAPITALISED = {word.lower(): word for word in (*KEYS, "DEVICE", "BUS", "MBfsfree", "MBfsused")}


def read_database(name: str, text: bytes) -> tuple[list[Activity], list[str]]:
    separator = found[1] if (found := HEADER.search(text[:65536].decode(errors="ignore"))) else ";"
    cells = Cells(lines_of(text.replace(b'"', b"")), separator)
    lines = _described(cells)
    is_row = lines["is_row"].to_numpy()
    sound = is_row & (lines["time"].is_not_null() & lines["header"].is_not_null()).to_numpy()
    damaged = [np.flatnonzero(is_row & ~sound)]
    times, cpus = lines["time"].fill_null(0).to_numpy(), lines["cpus"].to_numpy()
    keys = lines.select("host", "zone", "header", "label")
    sections = []
    for host, zone, header, label, rows in groups(keys, np.flatnonzero(sound)):
        if "[...]" in header:
            raise CapcastError(f"{name}: its rows run several tables together; run sadf without -h")
        words = [_as_sadf_spells(word) for word in re.split(r"[;,\t]", header)[_FIRST_COLUMN:]]
        heading = Heading.of([word for word in words if word])
        if not heading.names:
            continue
        first = _FIRST_COLUMN + bool(heading.key) + ("DEVICE" in words)
        widths = cells.widths[rows] - _FIRST_COLUMN
        whole = rows[widths >= len(words) if heading.key == "INTR" else widths == len(words)]
        values = cells.numbers(whole, first, len(heading.names))
        read = np.isfinite(values).all(axis=1)
        damaged.append(np.setdiff1d(rows, at := whole[read], assume_unique=True))
        about = (host, zone, heading.key, instance_named(label), heading.names)
        sections.append(Activity(*about, times[at], values[read], cpus[at]))
    return sections, damage_notes(name, np.concatenate(damaged).tolist())


def _as_sadf_spells(word: str) -> str:
    word = word.strip()
    return _CAPITALISED.get(word.lower(), word.lower() if word.isupper() else word)


def _described(cells: Cells) -> pl.DataFrame:
    """Each line's host, time and header, and the thing that it is about."""
    line, stamp, fourth = pl.col("line"), pl.col("stamp"), pl.col("fourth")
    is_header = line.str.contains(r"(?i)^#? ?hostname\W+interval\W+timestamp\W")
    epoch = stamp.str.extract(r"^(\d{9,10})$").cast(pl.Int64, strict=False) * 1_000_000
    clock = stamp.str.extract(r"^(\d{4}-\d\d-\d\d \d\d:\d\d:[0-5]\d)(?: \S+)?$")
    is_event = fourth.str.contains("^(?:LINUX-RESTART|COM )").fill_null(False)
    restart = line.str.extract(r"LINUX-RESTART\W+([0-9]{1,5}) CPU\)").cast(pl.Float64)
    is_title = (is_header.cum_sum() == 0) & fourth.is_null()
    in_utc = pl.col("zone").is_not_null()
    has_lost_zone = ~in_utc & (in_utc.filter("is_row").mean() > 0.5).fill_null(False)
    keyed = pl.when(is_header).then(fourth.str.to_uppercase().is_in(KEYS)).forward_fill()
    fields = {"host": cells.field(0), "stamp": cells.field(2), "fourth": cells.field(3)}
    return (
        pl.LazyFrame({"line": cells.lines, **fields})
        .select(
            "host",
            is_row=~is_header & ~is_event & (line != "") & ~is_title,
            header=pl.when(is_header).then(line).forward_fill(),
            label=pl.when(keyed).then(fourth).fill_null(""),
            time=clock.str.to_datetime("%F %T", strict=False).dt.epoch("us").fill_null(epoch),
            zone=pl.when(stamp.str.ends_with("UTC") | epoch.is_not_null()).then(pl.lit("UTC")),
            cpus=restart.forward_fill().over(_recording(is_header)).fill_null(np.nan),
        )
        .with_columns(time=pl.when(~has_lost_zone).then("time"))
        .collect()
    )


def _recording(is_header: pl.Expr) -> pl.Expr:
    """Numbers each run of lines from one host, since files get joined with `cat`."""
    return pl.when(~is_header).then(pl.col("host")).forward_fill().rle_id()
