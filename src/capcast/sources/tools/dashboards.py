"""Tables whose column names are known, so that the resources in them can be named.

The table reader does the reading. Any other Grafana export needs nothing more than that.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from capcast.core.history import History
from capcast.core.units import BYTES, PERCENT, base_of
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.layout.reading import read_tables
from capcast.sources.tables.names import plain, split_unit
from capcast.sources.tools.pieces import Piece, Values, assemble, pieces_of, values_at
from capcast.sources.tools.timeline import Timeline

type Columns = dict[
    str, Piece
]  # one host's, by plain name without a unit, but with "%" for a share


def _read(
    resources: Callable[[Columns], Iterator[Piece]], files: Sequence[File], options: ReadOptions
) -> History:
    table = read_tables(files, options)
    details = pieces_of(table)
    hosts: dict[str, Columns] = defaultdict(dict)
    for one in details:
        hosts[one.host][plain(split_unit(one.metric)[0]) + "%" * ("%" in one.metric)] = one
    found = [resource for columns in hosts.values() for resource in resources(columns)]
    return assemble([*details, *found], files, options, table.notes)


def _bitbrains(columns: Columns) -> Iterator[Piece]:
    """Use can pass what was provisioned, by the hypervisor's overhead. That counts as full."""
    if (busy := columns.get("cpuusage%")) and (cores := columns.get("cpucores")):
        yield from _timeline(busy).cpu(busy.values.clip(max=100), values_at(cores, busy.times))
    if (used := columns.get("memoryusage")) and (total := columns.get("memorycapacityprovisioned")):
        capacity = _bytes(total, used)
        yield _timeline(used).space("memory", np.minimum(_bytes(used, used), capacity), capacity)


def _node_exporter_dashboard(columns: Columns) -> Iterator[Piece]:
    """The states may be shares of 1, of 100, or of 100 for each CPU, so their sum is the whole."""
    if (idle := columns.get("idle")) and {"busysystem", "busyuser"} <= columns.keys():
        states = {n: values_at(s, idle.times) for n, s in columns.items() if n.startswith("busy")}
        waiting = states.pop("busyiowait", 0)
        busy = np.sum(list(states.values()), axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            yield _timeline(idle).share("cpu", 100 * busy / (busy + waiting + idle.values))
    used, total = (columns.get(f"ram{name}", columns.get(name)) for name in ("used", "total"))
    if used and total and used.unit != PERCENT:
        yield _timeline(used).space("memory", _bytes(used, used), _bytes(total, used))


def _timeline(series: Piece) -> Timeline:
    return Timeline(series.host, series.times, series.zone)


def _bytes(series: Piece, rows: Piece) -> Values:
    return values_at(series, rows.times) * base_of(series.unit or BYTES)[1]


def _mentions(file: File, *names: str) -> bool:
    start = file.head[:2048].lower()
    return all(name in start for name in names)


def _is_dashboard_panel(file: File) -> bool:
    cpu, memory = ("busy system", "busy user", "idle"), ("total", "used", "cache + buffer")
    return _mentions(file, *cpu) or _mentions(file, *memory)


def _is_trace(file: File) -> bool:
    return _mentions(file, "cpu cores", "cpu capacity provisioned")


GRAFANA = Format("Grafana", _is_dashboard_panel, partial(_read, _node_exporter_dashboard))
BITBRAINS = Format("Bitbrains", _is_trace, partial(_read, _bitbrains))
