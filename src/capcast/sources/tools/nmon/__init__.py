"""nmon's recordings, from Linux and AIX."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from capcast.core.history import History
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.notes import impossible_notes
from capcast.sources.tools.nmon.filesystems import disks
from capcast.sources.tools.nmon.runs import OPENING, NmonSection, Run, read_runs
from capcast.sources.tools.pieces import Piece, Values, assemble, values_at
from capcast.sources.tools.timeline import MIB, as_percent

_NOT_MEASURED = -1


def _read(files: Sequence[File], options: ReadOptions) -> History:
    runs, notes = [], []
    for file in files:
        found, damage = read_runs(file)
        runs += found
        notes += damage + impossible_notes(file.name, sum(map(_impossible, found)))
    series = [s for run in runs for s in (*_details(run), *_cpu(run), *_memory(run))]
    return assemble([*series, *disks(runs)], files, options, notes)


def _details(run: Run) -> Iterator[Piece]:
    for tag, table in run.tables.items():
        section = re.sub(r"^(DISK[A-Z]+)\d+$", r"\1", tag)  # many disks go on in DISKBUSY1, ...
        is_share = section in ("DISKBUSY", "JFSFILE", "JFSINODE")
        for name, values in table.columns.items():
            unit = "%" if is_share or "%" in name else None
            measured = np.where(values == _NOT_MEASURED, np.nan, values + 0.0)  # -0.0 is 0
            yield table.timeline.detail(f"{section}:{name}", measured, unit)


def _busy(table: NmonSection) -> Values:
    return table.column("User%") + table.column("Sys%")


def _impossible(run: Run) -> int:
    whole = run.tables.get("CPU_ALL")
    return int(np.isnan(as_percent(_busy(whole))).sum()) if whole else 0


def _cpu(run: Run) -> Iterator[Piece]:
    for tag, table in run.tables.items():
        if numbered := re.fullmatch(r"CPU(\d{1,5})", tag):  # nmon counts from 1, the system from 0
            yield table.timeline.one_cpu(str(int(numbered[1]) - 1), _busy(table))
    physical = _physical_cores(run)
    if physical:
        yield physical
    if whole := run.tables.get("CPU_ALL"):
        yield from whole.timeline.cpu(_busy(whole), None if physical else _cpu_count(run, whole))


def _cpu_count(run: Run, whole: NmonSection) -> Values | None:
    """Logical CPUs on Linux. AIX's percentage is of whole cores, however many threads each has."""
    count = whole.columns.get("CPUs", whole.columns.get("PhysicalCPUs"))
    if count is None and (stated := re.search(r"(?m)^AAA,cpus,(?:\d+,)?(\d+)\s*$", run.settings)):
        count = np.full(len(whole.timeline.times), float(stated[1]))
    threads = re.search(r"(?m)^BBBL,\d+,smt threads,([1-9]\d?)", run.settings)
    return count / int(threads[1]) if count is not None and threads else count


def _physical_cores(run: Run) -> Piece | None:
    """A shared partition's cores: up to its entitlement if capped, else to its virtual CPUs."""
    if not (table := run.tables.get("LPAR")) or "PhysicalCPU" not in table.columns:
        return None
    if (table.column("SharedCPU", "shared_processor_mode") == 0).all():
        return None
    pool = table.column("poolCPUs", "pool_capacity")
    virtual = table.column("virtualCPUs", "partition_active_processors")
    uncapped = np.fmin(virtual, np.where(pool > 0, pool, np.nan))
    entitled = table.column("entitled", "partition_entitled_capacity")
    capacity = np.where(table.column("Capped", "capped") == 1, entitled, uncapped)
    if np.isnan(capacity).all():
        return None
    return table.timeline.cores(table.columns["PhysicalCPU"], capacity)


def _memory(run: Run) -> Iterator[Piece]:
    if not (table := run.tables.get("MEM")):
        return
    columns = table.columns
    if {"memtotal", "memfree", "cached", "buffers"} <= columns.keys():
        total = columns["memtotal"]
        shared = np.fmax(columns.get("memshared", 0), 0)  # counted as cache, but cannot be dropped
        unused = columns["memfree"] + columns["buffers"] + (columns["cached"] - shared).clip(0)
    elif {"Real total(MB)", "Real free(MB)"} <= columns.keys():
        total = columns["Real total(MB)"]
        unused = columns["Real free(MB)"] + total * _aix_cache_percent(run, table) / 100
    else:
        return
    yield table.timeline.space("memory", (total - unused) * MIB, total * MIB)


def _aix_cache_percent(run: Run, memory: NmonSection) -> Values | float:
    for tag, name in (("MEMNEW", "FScache%"), ("MEMUSE", "%numperm")):
        if (table := run.tables.get(tag)) and len(table.columns.get(name, ())):
            return values_at(
                table.timeline.detail(name, table.columns[name]), memory.timeline.times
            )
    return 0


NMON = Format("nmon", lambda file: OPENING.search(file.head) is not None, _read)
