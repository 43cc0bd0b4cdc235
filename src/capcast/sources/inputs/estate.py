"""The tables that a placement reads: hosts, workloads, and where they run now."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError, unknown_name
from capcast.core.estate import (
    CPU_CORES,
    SPELLINGS,
    Declared,
    Hosts,
    is_percent,
    placeable_metrics,
    unit_of,
)
from capcast.core.history import SeriesIndex
from capcast.core.units import CORES, PERCENT, base_of, convert, meant_for
from capcast.settings.values import Source
from capcast.sources.files import File
from capcast.sources.inputs.tables import load_table
from capcast.sources.layout.harmony import folded
from capcast.sources.tables.names import split_unit, tidy
from capcast.sources.tables.table import Table

MAX_HOSTS = 100_000

_HOST = ("host", "server", "node", "hostname", "name")
_WORKLOAD = ("workload", "vm", "application", "name")
_RULES = ("like", "pin", "apart", "together")


def read_hosts(source: Source, history: SeriesIndex) -> tuple[Hosts, tuple[str, ...]]:
    """The hosts, and notes on the table. A row with a `count` stands for NAME-1, NAME-2, ..."""
    table = load_table(source, text=(*_HOST, "cluster"))
    key, cluster = table.column(*_HOST), table.find("cluster")
    cost, count, target = table.find("cost", "price"), table.find("count"), table.find("target")
    metrics = placeable_metrics(history)
    cores = None if CPU_CORES in metrics else table.find(CPU_CORES, *SPELLINGS[CPU_CORES])
    own = [key, cluster, cost, count, target, *table.remarks, None if cores in metrics else cores]
    columns = _metric_columns(table, metrics, own)
    units = {metric: _unit(history, metric, table.unit(name)) for metric, name in columns.items()}
    names = table.keys(key)
    capacity = np.ones((len(names), len(columns)))
    for at, (metric, column) in enumerate(columns.items()):
        capacity[:, at] = _quantities(table, column, units[metric])
        table.require(capacity[:, at] > 0, f"{column} needs a capacity above 0")
    counts = _numbers(table, count, blank=1)
    table.require((counts >= 0) & (counts % 1 == 0), "count must be a whole number")
    if not 0 < counts.sum() <= MAX_HOSTS:
        raise CapcastError(f"{table.name}: list 1 to {MAX_HOSTS:,} hosts, not {counts.sum():,.0f}")
    costs = _numbers(table, cost, blank=np.nan if cost else 1)
    table.require(costs >= 0, "cost must be 0 or more")
    shares = _shares(table, target)

    rows = np.arange(len(names)).repeat(counts.astype(np.int64))
    all_names = _numbered(table, names, counts)
    targets = np.broadcast_to(shares[rows, None], (len(rows), len(columns)))
    hosts = Hosts(all_names, units, capacity[rows], targets, costs[rows] if cost else None)
    if cluster:
        hosts = replace(hosts, clusters=tuple(_clusters(table, cluster)[rows]))
    if cores and cores not in metrics:
        given = _quantities(table, cores, CORES)
        table.require(given > 0, f"{cores} needs a number above 0")
        hosts = replace(hosts, cores=given[rows])
    ignored = _ignored(table, [*own, *columns.values()])
    return hosts, (*table.notes, *ignored, *_unlimited(table, history, columns))


def read_workloads(
    source: Source, history: SeriesIndex, metrics: Mapping[str, str | None]
) -> tuple[dict[str, Declared], tuple[str, ...]]:
    """What is declared of each workload, and notes on the table."""
    table = load_table(source, text=(*_WORKLOAD, *_RULES))
    key, times = table.column(*_WORKLOAD), table.find("times")
    rules = {rule: table.find(rule) for rule in _RULES}
    own = [key, times, *rules.values(), *table.remarks]
    columns = _metric_columns(table, placeable_metrics(history), own)
    if unknown := sorted({*table.frame.columns} - {*own, *columns.values()}):
        known = [*_RULES, "times", *metrics, "note"]
        raise CapcastError(f"{table.name}: {unknown_name('rule or metric', unknown[0], known)}")
    factors = _numbers(table, times, blank=1)
    table.require(factors > 0, "times must be above 0")
    sizes = {m: _quantities(table, columns[m], unit) for m, unit in metrics.items() if m in columns}
    for metric, size in sizes.items():
        table.require(~(size < 0), f"{metric} cannot be negative")

    words = {rule: _words(table, column) for rule, column in rules.items()}
    measured, declared = set(history.series["host"]), {}
    for row, name in enumerate(table.keys(key)):
        entry = Declared(
            like=words["like"][row],
            times=factors[row],
            sizes={metric: size[row] for metric, size in sizes.items() if size[row] >= 0},
            pin=words["pin"][row],
            apart=_groups(words["apart"][row]),
            together=_groups(words["together"][row]),
        )
        if not (name in measured or entry.like or entry.sizes):
            mistake = unknown_name("workload", name, sorted(measured))
            raise CapcastError(f"{table.place(row)}: {mistake} (a new one needs a size or `like`)")
        declared[name] = entry
    _refuse_workloads_as_groups(table, declared, {*measured, *declared})
    return declared, table.notes


def _refuse_workloads_as_groups(
    table: Table, declared: Mapping[str, Declared], workloads: Collection[str]
) -> None:
    """`db-2` in the row of db-1 looks like a rule, but a group of one binds nothing."""
    known = {name.casefold() for name in workloads}
    for rule in ("apart", "together"):
        groups = [getattr(entry, rule) for entry in declared.values()]
        sizes = Counter(chain.from_iterable(groups))
        sound = [all(sizes[name] > 1 or name not in known for name in own) for own in groups]
        cure = "write one name in the row of every member"
        table.require(np.array(sound), f"{rule} takes a group's name, not a workload's; {cure}")


def read_current(source: Source | Mapping[str, str]) -> dict[str, str]:
    """Each workload's host: from a mapping, a table of both, or an earlier placement's JSON."""
    if str(source).lower().endswith(".json"):
        source = _assignment_in(File.open(str(source))) or source
    if isinstance(source, Mapping):
        return {str(workload): str(host) for workload, host in source.items()}
    table = load_table(source, text=(*_WORKLOAD, *_HOST))
    workloads, hosts = table.keys(table.column(*_WORKLOAD)), table.column(*_HOST[:-1])
    return {name: host for name, host in zip(workloads, _words(table, hosts), strict=True) if host}


def _assignment_in(file: File) -> Mapping[str, str] | None:
    try:
        found = json.loads(file.utf8)["assignment"]
    except ValueError, KeyError, TypeError:
        return None
    return found if isinstance(found, dict) else None


def _metric_columns(
    table: Table, metrics: Collection[str], own: list[str | None]
) -> dict[str, str]:
    """The column of each metric that has one. A stray column of numbers may be a misspelt limit."""
    rest = replace(table, frame=table.frame.drop({name for name in own if name}))
    exact_first = sorted(
        metrics, key=lambda metric: (metric not in rest.frame, not rest.find(metric))
    )
    found: dict[str, str] = {}
    for metric in exact_first:
        column = rest.find(metric, *SPELLINGS.get(metric.lower(), ()))
        found |= {column: metric} if column and column not in found else {}
    for cells in rest.frame.drop(found):
        if cells.dtype.is_numeric() and cells.count():
            mistake = unknown_name("metric", cells.name, metrics)
            raise CapcastError(f"{table.name}: {mistake} (or remove that column)")
    return {found[column]: column for column in table.frame.columns if column in found}


def _unit(history: SeriesIndex, metric: str, given: str | None) -> str | None:
    """The history's unit, or the one in the metric's name. Percentages take the hosts' own."""
    fallback = given if is_percent(history, metric) else split_unit(metric)[1]
    return unit_of(history, metric) or fallback


def _ignored(table: Table, used: list[str | None]) -> list[str]:
    unused = [cells.name for cells in table.frame if cells.name not in used and cells.count()]
    return [f"{table.name}: ignored {', '.join(unused)}, being no metric."] if unused else []


def _unlimited(table: Table, history: SeriesIndex, limited: Collection[str]) -> list[str]:
    """A host whose memory is left out would take any number of workloads."""
    metrics = history.series.filter("planned")["metric"].unique().sort()
    left_out = [m for m in metrics if m.lower() in SPELLINGS and m not in limited]
    return [f"{table.name}: has no column {m}, so a host may run out of that." for m in left_out]


def _clusters(table: Table, column: str) -> pl.Series:
    """Names that differ only in letter case are spelt as the first of them."""
    names = tidy(table.frame[column])
    table.require(names.is_not_null().to_numpy(), f"{column} is empty")
    name = pl.col(names.name)
    return names.to_frame().select(name.first().over(folded(name))).to_series()


def _numbered(table: Table, names: list[str], counts: Floats) -> tuple[str, ...]:
    numbered = [
        f"{name}-{number}" if count > 1 else name
        for name, count in zip(names, counts, strict=True)
        for number in range(1, int(count) + 1)
    ]
    if len(set(numbered)) < len(numbered):
        raise CapcastError(f"{table.name}: a count makes a name that another row has; rename one")
    return tuple(numbered)


def _words(table: Table, column: str | None) -> list[str | None]:
    return tidy(table.frame[column]).to_list() if column else [None] * table.frame.height


def _groups(cell: str | None) -> tuple[str, ...]:
    names = re.split("[,;|]", unicodedata.normalize("NFKC", cell or "").casefold())
    return tuple(filter(None, (name.strip(" .") for name in names)))


def _numbers(table: Table, column: str | None, *, blank: float) -> Floats:
    if column is None:
        return np.full(table.frame.height, float(blank))
    numbers = table.numbers(column).fill_nan(None).fill_null(blank).to_numpy()
    table.require(~(np.abs(numbers) > 1e24), f"{column} is too large")
    return numbers


def _shares(table: Table, column: str | None) -> Floats:
    """Targets as fractions; NaN where a host has none of its own."""
    shares = _numbers(table, column, blank=np.nan)
    if column:
        shares = shares / np.where(table.units(column).eq_missing(PERCENT).to_numpy(), 100, 1)
    table.require(~((shares <= 0) | (shares > 1)), "write a target as 0.8 or 80%, at most 100%")
    return shares


def _quantities(table: Table, column: str, unit: str | None) -> Floats:
    """A column in a metric's unit, with NaN for an empty cell."""
    _numbers(table, column, blank=np.nan)  # refuses what is too large
    written, units = table.quantities(column)
    numbers = written.to_numpy().copy()
    cure = f"give {column} as an amount, such as cpu_cores in cores or memory in GiB"
    is_amount = units.ne_missing(PERCENT).to_numpy()
    table.require(is_amount | np.isnan(numbers), f"percentages do not add up; {cure}")
    for own in units.drop_nulls().unique(maintain_order=True):
        rows = units.eq_missing(own).to_numpy()
        try:
            numbers[rows] *= convert(1, meant_for(own, unit), unit)
        except CapcastError:
            raise CapcastError(
                f"{table.place(int(rows.argmax()))}: {column} is in {base_of(own)[0]}, but its "
                f"history is in {unit or 'no known unit'}; give it in the history's own numbers"
            ) from None
    return numbers
