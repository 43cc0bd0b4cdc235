"""Windows' counters, and the resources that they stand for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.sources.tools.resources import KIB, MIB, Timeline
from capcast.sources.tools.series import Series, Values

_PATH = re.compile(r"(?:\\\\([^\\]+))?\\([^\\(]+)(?:\((.*)\))?\\([^\\]+)")
_PROCESSOR_TIME = (  # object and counter, in the languages that are recognised
    ("processor", "% processor time"),
    ("processor information", "% processor time"),
    ("prozessor", "prozessorzeit (%)"),
    ("processeur", "% temps processeur"),
    ("procesador", "% de tiempo de procesador"),
    ("processador", "% tempo de processador"),
    ("processore", "% tempo processore"),
    ("процессор", "% загруженности процессора"),
)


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


class _Counters:
    """One host's columns, found in any letter case as Windows finds them."""

    def __init__(self, columns: dict[Counter, Values]) -> None:
        self._columns = columns

    def instances(self, object_: str, name: str) -> dict[str, Values]:
        return {
            counter.instance.upper(): np.where(values < 0, np.nan, values)  # typeperf's -1
            for counter, values in self._columns.items()
            if counter.name.lower() == name and counter.object.lower() == object_
        }

    def memory(self, name: str) -> Values | None:
        return self.instances("memory", name).get("")


def host_series(timeline: Timeline, columns: dict[Counter, Values]) -> Iterator[Series]:
    for counter, values in columns.items():
        yield timeline.detail(counter.metric, values, "%" if "%" in counter.name else None)
    counters = _Counters(columns)
    yield from _cpu(timeline, counters)
    yield from _memory(timeline, counters)
    yield from _disks(timeline, counters)


def _cpu(timeline: Timeline, counters: _Counters) -> Iterator[Series]:
    for names in _PROCESSOR_TIME:
        busy = counters.instances(*names)
        each = {name: values for name, values in busy.items() if "_TOTAL" not in name}
        if "_TOTAL" in busy:
            yield from (timeline.one_cpu(name.removeprefix("0,"), v) for name, v in each.items())
            yield from timeline.cpu(busy["_TOTAL"], _cpu_count(busy["_TOTAL"], list(each.values())))
            return


def _cpu_count(total: Values, each: list[Values]) -> Values | None:
    """How many CPUs have a column, if those are all: their mean must be the total."""
    known = np.isfinite(each).reshape(len(each), len(total))
    rows = known.any(axis=0) & np.isfinite(total)
    if not rows.any():
        return None
    count = known.sum(axis=0)
    mean = np.nansum(each, axis=0)[rows] / count[rows]
    if np.median(np.abs(mean - total[rows])) > 0.5:
        return None
    return np.maximum(count, np.r_[0, count[:-1]]).astype(float)  # one blank cell is no resize


def _memory(timeline: Timeline, counters: _Counters) -> Iterator[Series]:
    """Physical memory if its total was logged, which is rare. Otherwise committed memory."""
    total = counters.instances("numa node memory", "total mbytes").get("_TOTAL")
    for name, scale in (("bytes", 1), ("kbytes", KIB), ("mbytes", MIB)):
        available = counters.memory(f"available {name}")
        if total is not None and available is not None:
            yield timeline.space("memory", total * MIB - available * scale, total * MIB)
            return
    used, limit = counters.memory("committed bytes"), counters.memory("commit limit")
    percent = counters.memory("% committed bytes in use")
    if used is not None and limit is not None:
        yield timeline.space("memory", used, limit)
    elif used is not None and percent is not None:
        yield timeline.space("memory", used, _whole(used, percent))
    elif percent is not None:
        yield timeline.share("memory", percent)


def _disks(timeline: Timeline, counters: _Counters) -> Iterator[Series]:
    megabytes = counters.instances("logicaldisk", "free megabytes")
    for drive, percent in counters.instances("logicaldisk", "% free space").items():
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
