"""A catalogue of machine sizes: a name, its resources and a price in each row."""

import re
from collections.abc import Collection

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError
from capcast.core.units import BYTES, CORES, base_of, meant_for
from capcast.settings.prices import Catalogue, times_a_month
from capcast.settings.values import Source
from capcast.sources.inputs.tables import load_table
from capcast.sources.tables.names import words
from capcast.sources.tables.table import Table

_NAME = ("size", "instance_type", "type", "name", "sku", "flavor", "flavour", "instance")
_RESOURCES = {
    "cpu": (CORES, {"cpu", "cpus", "vcpu", "vcpus", "cores"}),
    "memory": (BYTES, {"memory", "mem", "ram"}),
    "disk": (BYTES, {"disk", "storage"}),
}


def read_catalogue(source: Source, metrics: Collection[str]) -> Catalogue:
    """Besides CPU, memory and disk, a column may be named for any of the `metrics`."""
    table = load_table(source, text=_NAME)
    key, notes = table.column(*_NAME), list(table.notes)
    names = table.keys(key)

    priced = [name for name in table.frame.columns if re.search("(?i)price|cost", name)]
    if len(priced) != 1:
        raise CapcastError(
            f"{table.name}: has the columns {table.listing}; give it one column of prices, "
            "such as price/month or price/hour"
        )
    prices = table.numbers(priced[0]).to_numpy()
    table.require(np.isfinite(prices) & (prices >= 0), "the price must be a number, 0 or more")
    if (times := times_a_month(priced[0]) or times_a_month(words(priced[0])[0])) is None:
        notes.append(f"{table.name}: prices are taken as monthly; if not, write price/hour.")

    rest = [name for name in table.frame.columns if name not in (key, *priced)]
    columns = _columns(table, rest, metrics)
    if ignored := [name for name in rest if name not in columns.values()]:
        notes.append(f"{table.name}: ignored {', '.join(ignored)}, being no resource.")
    amounts = {kind: _amounts(table, column, kind) for kind, column in columns.items()}
    return Catalogue(
        table.name,
        tuple(names),
        frozendict((kind, unit) for kind, (unit, _) in amounts.items()),
        np.column_stack([sizes for _, sizes in amounts.values()]),
        prices * (times or 1),
        tuple(notes),
    )


def _columns(table: Table, rest: list[str], metrics: Collection[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for column in filter(table.holds_numbers, rest):
        spelt = {*words(column)[:1], "".join(words(column))}
        kinds = [kind for kind, (_, spellings) in _RESOURCES.items() if spellings & spelt]
        kinds += [metric for metric in metrics if table.find(metric) == column]
        if kinds and found.setdefault(kinds[0], column) != column:
            raise CapcastError(
                f"{table.name}: {found[kinds[0]]} and {column} say the same; keep one"
            )
    if not (found and table.frame.height):
        raise CapcastError(f"{table.name}: lists no resources; add columns vcpus and memory [GiB]")
    return found


def _amounts(table: Table, column: str, kind: str) -> tuple[str | None, Floats]:
    """In a base unit. A machine's GB are GiB."""
    numbers, units = table.quantities(column)
    wanted = _RESOURCES[kind][0] if kind in _RESOURCES else None
    units = units.fill_null(CORES) if wanted == CORES else units
    sizes = [base_of(unit and meant_for(unit, "GiB")) for unit in units]
    unit = wanted or sizes[0][0]
    problem = f"give {column} in {'vCPUs' if unit == CORES else 'one kind of unit, such as GiB'}"
    table.require(np.array([base == unit for base, _ in sizes]), problem)
    amounts = numbers.to_numpy() * [size for _, size in sizes]
    table.require(np.isfinite(amounts) & (amounts >= 0), f"{column} must be a number, 0 or more")
    return unit, amounts
