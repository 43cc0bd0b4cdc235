"""Windows Performance Monitor's CSV and TSV, which esxtop writes too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.core.time.durations import MINUTE
from capcast.core.time.spellings import parse_times
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format, stem
from capcast.sources.layout.times import with_seconds_restored
from capcast.sources.notes import damage_notes
from capcast.sources.tables.zones import zone_for_offset
from capcast.sources.tools.cells import BREAK, Cells, groups, unquoted
from capcast.sources.tools.each_file import each_file
from capcast.sources.tools.pieces import Piece, Values
from capcast.sources.tools.timeline import KIB, MIB, Timeline, cpus_behind

_MARK = r'(?i)^\s*"?\(PDH-[CT]SV 4\.0\)'
_SEPARATOR = re.compile(r'([,;\t|]) ?"?\\')
_BIAS = re.compile(r"\((-?\d{1,3})\)\s*$")  # minutes; UTC is the clock plus the bias
_AS_WRITTEN = r"^[01]\d/[0-3]\d/\d{4} \d\d:\d\d:\d\d\.\d{3}$"
_AS_ESXTOP_WRITES = r'(?m)^"[01]\d/[0-3]\d/\d{4} \d\d:\d\d:\d\d","'
_PATH = re.compile(r"(?:\\\\([^\\]+))?\\([^\\(]+)(?:\((.*)\))?\\([^\\]+)")
_PROCESSOR_TIME = (  # object and counter, in the languages that are recognised
    ("processor information", "% processor time"),  # `Processor` stops at 64 CPUs
    ("prozessorinformationen", "prozessorzeit (%)"),
    ("informations sur le processeur", "% temps processeur"),
    ("información del procesador", "% de tiempo de procesador"),
    ("physical cpu", "% util time"),  # esxtop
    ("physical cpu", "% processor time"),
    ("processor", "% processor time"),
    ("prozessor", "prozessorzeit (%)"),
    ("processeur", "% temps processeur"),
    ("procesador", "% de tiempo de procesador"),
    ("processador", "% tempo de processador"),
    ("processore", "% tempo processore"),
    ("процессор", "% загруженности процессора"),
)


def _recognises(file: File) -> bool:
    return _is_binary(file) or re.search(_MARK, file.head[:4096], re.MULTILINE) is not None


def _is_binary(file: File) -> bool:
    return file.name.lower().endswith(".blg")


def _read(file: File, options: ReadOptions) -> Iterator[Piece | str]:
    if _is_binary(file):
        yield f"{file.name}: a binary log is not read; convert it with relog -f csv"
        return
    separator = found[1] if (found := _SEPARATOR.search(file.head)) else ","
    cells = Cells(unquoted(file, separator), BREAK)
    stamps = cells.field(0)
    is_header = stamps.str.contains(_MARK)
    headers = pl.select(pl.when(is_header).then(pl.int_range(len(stamps))).forward_fill())
    # typeperf's own messages, and a title above the header, are not damage.
    is_row = ~is_header & headers.to_series().is_not_null() & cells.lines.str.contains(r"\d")
    unread = is_row.to_numpy().copy()
    times = _times(stamps.set(~is_row, None), options.date_order, file)
    for header, rows in groups(headers, np.flatnonzero(times.is_not_null())):
        corner, *paths, _ = cells.lines[header].split(BREAK)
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
        clock = times.gather(whole[sound]).to_frame("time").with_columns(header=header)
        is_repeated = cells.lines[whole[sound]].n_unique() <= clock.n_unique()
        restored = None if is_repeated else with_seconds_restored(clock)
        instants = (clock["time"] if restored is None else restored).to_numpy() + (
            bias or 0
        ) * MINUTE
        columns = {c: column for c, column in zip(counters, values[sound].T, strict=True) if c}
        for host in sorted({counter.host for counter in columns}):
            own = {counter: column for counter, column in columns.items() if counter.host == host}
            yield from _host_series(Timeline(host, instants, zone), own)
    yield from damage_notes(file.name, np.flatnonzero(unread).tolist())


def _times(stamps: pl.Series, date_order: str | None, file: File) -> pl.Series:
    """Windows writes the month first in every language. A spreadsheet may have rewritten it."""
    if stamps.str.contains(_AS_WRITTEN).any() or re.search(_AS_ESXTOP_WRITES, file.head):
        date_order = date_order or "mdy"
    return parse_times(stamps, date_order, where=file.name).dt.epoch("us")


@dataclass(frozen=True)
class Counter:
    host: str
    object: str
    instance: str
    name: str

    @classmethod
    def of(cls, path: str, default_host: str) -> Counter | None:
        r"""From `\\host\object(instance)\name`, where host and instance may be missing."""
        if not (found := _PATH.fullmatch(path.strip())):
            return None
        return cls(found[1] or default_host, found[2], found[3] or "", found[4])

    @property
    def metric(self) -> str:
        return self.object + (f"({self.instance})" if self.instance else "") + "\\" + self.name


type _Counters = Mapping[tuple[str, str], dict[str, Values]]  # by object and name, then instance


def _host_series(timeline: Timeline, columns: dict[Counter, Values]) -> Iterator[Piece]:
    """Counters are found in any letter case, as Windows finds them. typeperf's -1 is no value."""
    counters: _Counters = defaultdict(dict)
    for counter, values in columns.items():
        yield timeline.detail(counter.metric, values, "%" if "%" in counter.name else None)
        instances = counters[counter.object.lower(), counter.name.lower()]
        instances[counter.instance.upper()] = np.where(values < 0, np.nan, values)
    for resources in (_cpu, _memory, _disks):
        yield from resources(timeline, counters)


def _cpu(timeline: Timeline, counters: _Counters) -> Iterator[Piece]:
    """CPUs are numbered through, though `Processor Information` starts again in each group."""
    found = [counters[names] for names in _PROCESSOR_TIME]
    total = next((busy["_TOTAL"] for busy in found if "_TOTAL" in busy), None)
    if total is None:
        return
    lists = [{k: v for k, v in busy.items() if "_TOTAL" not in k} for busy in found]
    each = max(lists, key=len)
    order = sorted(each, key=lambda name: list(map(int, re.findall(r"\d+", name))))
    for number, name in enumerate(order):
        yield timeline.one_cpu(str(number) if "," in name else name, each[name])
    yield from timeline.cpu(total, cpus_behind(total, list(each.values())))


def _memory(timeline: Timeline, counters: _Counters) -> Iterator[Piece]:
    """Physical memory if its total was logged, which is rare. Otherwise committed memory."""
    total = counters["numa node memory", "total mbytes"].get("_TOTAL")
    machine, free = (counters["memory", f"{name} mbytes"].get("") for name in ("machine", "free"))
    if machine is not None and free is not None:  # esxtop
        yield timeline.space("memory", (machine - free) * MIB, machine * MIB)
        return
    for name, scale in (("bytes", 1), ("kbytes", KIB), ("mbytes", MIB)):
        available = counters["memory", f"available {name}"].get("")
        if total is not None and available is not None:
            yield timeline.space("memory", total * MIB - available * scale, total * MIB)
            return
    used, limit = (
        counters["memory", "committed bytes"].get(""),
        counters["memory", "commit limit"].get(""),
    )
    percent = counters["memory", "% committed bytes in use"].get("")
    if used is not None and limit is not None:
        yield timeline.space("memory", used, limit)
    elif used is not None and percent is not None:
        yield timeline.space("memory", used, _whole(used, percent))
    elif percent is not None:
        yield timeline.share("memory", percent)


def _disks(timeline: Timeline, counters: _Counters) -> Iterator[Piece]:
    megabytes = counters["logicaldisk", "free megabytes"]
    for drive, percent in counters["logicaldisk", "% free space"].items():
        if ":" not in drive:  # _Total, and hidden volumes such as the recovery partition
            continue
        if drive in megabytes and (percent > 0).any():
            size = _whole(megabytes[drive] * MIB, percent)
            yield timeline.space(f"disk:{drive}", size * (1 - percent / 100), size)
        else:
            yield timeline.share(f"disk:{drive}", 100 - percent)


def _whole(part: Values, percent: Values) -> Values:
    """What a part is a percentage of. A full disk has no part to tell by, so keeps its size."""
    whole = 100 * part / np.where((percent > 0) & (part > 0), percent, np.nan)
    return pl.Series(whole, nan_to_null=True).forward_fill().backward_fill().to_numpy()


PERFMON = Format("Performance Monitor", _recognises, each_file(_read))
