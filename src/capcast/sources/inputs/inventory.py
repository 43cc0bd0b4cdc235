"""A table of hosts, whose words become labels and whose sizes become capacities."""

import re
from collections import defaultdict
from dataclasses import replace

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import label_named
from capcast.core.wording import counted, some_of
from capcast.runtime.fleet import Fleet
from capcast.settings.reading import ReadOptions
from capcast.sources import limits
from capcast.sources.inputs.sizes import doubtful_sizes, is_size, resource_of, with_sizes
from capcast.sources.tables import names
from capcast.sources.tables.loading import plain_tables
from capcast.sources.tables.table import Table
from capcast.sources.tables.typed import typed

_ALIASES = ("dns_name", "fqdn", "ip_address", "ip")
_RVTOOLS = {
    "vm": ("VM", "VM Name"),
    "dns_name": ("DNS Name",),
    "ip_address": ("Primary IP Address",),
    "power_state": ("Powerstate",),
    "cluster": ("Cluster",),
    "esx_host": ("Host",),
    "datacenter": ("Datacenter",),
    "folder": ("Folder",),
    "resource_pool": ("Resource pool",),
    "os": ("OS according to the configuration file", "OS"),
    "vcpus": ("CPUs",),
    "memory [MiB]": ("Memory",),
}


def with_inventory(fleet: Fleet, options: ReadOptions) -> Fleet:
    """The inventory's labels replace the source's. Its sizes count where the source has none."""
    table = _load(options)
    metrics = fleet.series["metric"].unique().to_list()
    sizes = [cells.name for cells in table.frame if is_size(cells, metrics)]
    table = typed(table, options, text=[name for name in table.frame.columns if name not in sizes])
    hosts = fleet.series["host"].unique().sort().to_list()
    key, rows = _rows_of(hosts, table)
    notes = [*table.notes, *_mismatches(hosts, table, key, rows), *doubtful_sizes(table, sizes)]

    row = fleet.series["host"].replace_strict(rows, default=None, return_dtype=pl.UInt32)
    series = fleet.series
    for cells in table.frame.drop(key):
        if cells.count() and (label := _label(cells.name, is_size=cells.name in sizes)):
            words = names.tidy(cells).gather(row).alias(label)
            series = series.with_columns(pl.coalesce(words, series.get_column(label, default=None)))
    return with_sizes(replace(fleet, series=series).noting(*notes), table, sizes, row)


def _load(options: ReadOptions) -> Table:
    tables = plain_tables(options.inventory, ReadOptions(decimal=options.decimal))
    table = next(filter(None, map(_vinfo, tables)), tables[0])
    cure = "list each host once"
    limits.refuse_over(limits.MAX_SERIES, table.frame.height, "rows", table.name, cure)
    if table.overfull:
        raise CapcastError(table.overfull)
    return table


def _vinfo(table: Table) -> Table | None:
    """What matters of RVTools' list of virtual machines, if this is it."""
    found = {
        name: column
        for name, spellings in _RVTOOLS.items()
        if (column := table.find(*spellings, *(f"vInfo{each}" for each in spellings)))
    }
    template = table.find("Template", "vInfoTemplate")
    if not (template and {"vm", "power_state", "vcpus", "memory [MiB]"} <= found.keys()):
        return None
    table = table.keep(
        ~table.frame[template].cast(pl.String).str.contains("(?i)^true$|^1$").fill_null(False)
    )
    frame = table.frame.select(**found).cast(pl.String)
    frame = frame.with_columns(pl.col("memory [MiB]").str.replace_all(r"[.,](\d{3})", "$1"))
    # A machine that was replaced often lives on under the same name, switched off.
    is_on = pl.col("power_state").eq_missing("poweredOn")
    return replace(table, frame=frame).keep(
        frame.select(is_on | ~is_on.any().over("vm"))["power_state"]
    )


def _rows_of(hosts: list[str], table: Table) -> tuple[str, dict[str, int]]:
    """The column that names the most hosts, and each host's row."""
    wanted = (*names.HOST, *names.HOST_FALLBACK, *_ALIASES)
    columns = list(dict.fromkeys(filter(None, map(table.find, wanted)))) or table.frame.columns[:1]
    found = {column: _matched(hosts, table, column) for column in columns}
    key = max(found, key=lambda column: len(found[column]))
    if not found[key]:
        example = table.frame[key].first(ignore_nulls=True)
        raise CapcastError(
            f"{table.name}: no row names a host of the history; its column {key!r} has "
            f"{example!r}, and the history has {hosts[0]!r}"
        )
    aliases = [found[column] for column in found if names.find([column], ("vm", *_ALIASES))]
    rows = {host: rows for each in (*aliases, found[key]) for host, rows in each.items()}
    for host, listed in rows.items():
        if len(listed) > 1 and table.frame.drop(key)[listed].n_unique() > 1:
            raise CapcastError(f"{table.place(listed[1])}: {host} is listed twice; keep one row")
    return key, {host: listed[0] for host, listed in rows.items()}


def _matched(hosts: list[str], table: Table, column: str) -> dict[str, list[int]]:
    """As written; else in any letter case, without a port, or with a domain on one side only."""
    exact, bare, short = (defaultdict[str, list[int]](list) for _ in range(3))
    for row, name in enumerate(names.tidy(table.frame[column])):
        if name:
            exact[name].append(row)
            bare[_bare(name)].append(row)
            short[_short(name)].append(row)
    domains = defaultdict(set)
    for host in hosts:
        domains[_short(host)].add(_bare(host))
    found = {}
    for host in hosts:
        is_only = len(domains[_short(host)]) == 1
        loosely = short[_bare(host)] or (bare[_short(host)] if is_only else [])
        found[host] = exact[host] or bare[_bare(host)] or loosely
    return {host: rows for host, rows in found.items() if rows}


def _bare(name: str) -> str:
    return re.sub(r":\d+$|\.$", "", name.casefold())


def _short(name: str) -> str:
    """Without the domain, or without the file's name where a folder names the host."""
    return re.sub(r"(\.[a-z]|/).*", "", _bare(name))


def _mismatches(hosts: list[str], table: Table, key: str, rows: dict[str, int]) -> list[str]:
    listed = names.tidy(table.frame[key])
    used = set(listed.gather(list(rows.values())))
    notes = []
    if unknown := [name for name in listed.drop_nulls() if name not in used]:
        count = counted(len(unknown), "name")
        notes.append(f"{table.name}: no host matches {count}: {some_of(unknown)}")
    if unlisted := [host for host in hosts if host not in rows]:
        count = counted(len(unlisted), "host")
        notes.append(f"{table.name}: has no row for {count}: {some_of(unlisted)}")
    return notes


def _label(column: str, *, is_size: bool) -> str | None:
    """`Cost Centre` is cost_centre. Of the sizes, the number of CPUs is a label too."""
    if is_size:
        return "vcpus" if resource_of(column) == "cpu_cores" else None
    label = "_".join(re.findall(r"[^\W_]+", column.casefold()))
    return label_named(label)
