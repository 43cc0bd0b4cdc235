"""The reports of `iostat -t`: a time, then a table of CPU states and one of devices."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from capcast.core.time.spellings import parse_times
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.notes import damage_notes
from capcast.sources.tools.cells import Cells, groups, plain_lines, without_suffixes
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import UNNAMED, Piece
from capcast.sources.tools.sysstat.banners import BANNER, cpus_in
from capcast.sources.tools.timeline import Timeline

_HEADER = re.compile(
    r"(?m)^\s*(avg-cpu:\s+%user|Device:?\s+(tps|r/s|rrqm/s)\s|(tps|r/s)\s.*\sDevice\s)"
)
_STAMP = r"^\d+[-/.年]\w+[-/.月]\d+日?[ T]\d\d?:\d\d"
_OSWATCHER = r"^zzz \*+\w+ (\w+) (\d+) ([\d:]+) \w+ (\d{4})$"
_NO_TIMES = "reports without a date and time are not read; use `iostat -xt`"


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    text = re.sub(rb"(?m)^([a-z][\w./!-]*)\r?\n +(?=\d)", rb"\1 ", file.utf8)  # a long name's row
    if (plain := without_suffixes(text)) != text:
        text = re.sub(rb"\b([rwd]?)MB", rb"\1kB", plain)
    written = plain_lines(text).str.replace(_OSWATCHER, "$4-$1-$2 $3")
    if written.str.ends_with(" Device").any():  # --pretty puts it last
        written = written.str.replace(r"^((?:[\d.,]+ )+|.* )([a-z][\w./!-]*|Device)$", "$2 $1")
    cells, line = Cells(written, " "), pl.col("line")
    stamps = cells.lines.str.extract(f"({_STAMP}.*)")
    if not stamps.count():
        yield f"{file.name}: {_NO_TIMES}"
        return
    is_stamp, is_banner = line.str.contains(_STAMP), line.str.starts_with("Linux ")
    is_header = line.str.contains(r"^(avg-cpu:|Device:?) ")
    is_american = stamps.str.contains(r"^(0\d|1[0-2])/\d\d/\d{4} [\d:]+ [AP]M$").all()
    parsed = parse_times(
        stamps, options.date_order or ("mdy" if is_american else None), where=file.name
    )
    lines = cells.lines.to_frame().select(
        header=pl.when(is_header | is_stamp).then(line).forward_fill(),
        banner=pl.when(is_banner).then(line).forward_fill(),
        device=pl.when(line.str.contains(r"^\d")).then(pl.lit("")).otherwise(cells.field(0)),
        time=pl.when(is_stamp).then(parsed.dt.epoch("us").fill_null(-1)).forward_fill(),
        is_row=~(is_header | is_stamp | is_banner) & line.str.contains(r"\d"),
        since_boot=_is_since_boot(is_stamp, is_banner),
    )
    unread = (lines["is_row"] & ~lines["since_boot"]).to_numpy().copy()
    times, zone = lines["time"].fill_null(-1).to_numpy(), getattr(parsed.dtype, "time_zone", None)
    keys = lines.select("header", "banner", "device")
    for header, banner, device, rows in groups(keys, np.flatnonzero(unread & (times > 0))):
        names = header.split()[1:]
        rows = rows[cells.widths[rows] == len(names) + bool(device)]
        if header[0].isdigit() or header.startswith("avg") == bool(device):
            continue
        values = cells.numbers(rows, int(bool(device)), len(names))
        unread[rows[np.isfinite(values).all(axis=1)]] = False
        host = found["host"] if (found := BANNER.match(banner or "")) else UNNAMED
        timeline = Timeline(host, times[rows], zone)
        columns = dict(zip(names, values.T, strict=True))
        for name, column in columns.items():
            yield timeline.detail(f"{name}:{device}" if device else name, column, _unit(name))
        if "%idle" in columns:
            busy = 100 - sum(columns.get(name, 0) for name in ("%idle", "%iowait", "%steal"))
            count = np.full(len(rows), cpus) if (cpus := cpus_in(banner or "")) > 0 else None
            yield from timeline.cpu(np.asarray(busy), count)
    yield from damage_notes(file.name, np.flatnonzero(unread).tolist())


def _is_since_boot(is_stamp: pl.Expr, is_banner: pl.Expr) -> pl.Expr:
    """A run's first report is the average since boot. That matters where runs are short."""
    reports = is_stamp.cum_sum()
    is_first = reports == pl.when(is_banner).then(reports).forward_fill() + 1
    return is_first.fill_null(False) & (10 * is_banner.sum() > is_stamp.sum())


def _unit(name: str) -> str | None:
    if name.startswith("%"):
        return "%"
    if rate := re.fullmatch(r"[rwd]?([kM])B(_\w+)?/s", name):
        return f"{rate[1].upper()}iB/s"
    return "ms" if name.endswith(("await", "svctm")) else None


IOSTAT = Format(
    "iostat", lambda file: _HEADER.search(file.head, 0, 2048) is not None, each_file(_read)
)
