"""Which of a table's first rows names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import median

from capcast.core.units import unit_named
from capcast.sources import limits
from capcast.sources.tables import names
from capcast.sources.tables.numbers import MISSING

TOP_ROWS = 100  # the header is among so many
_STEADY_ROWS = 24

type Row = Sequence[str]

_VALUE = re.compile(
    r"[-+−(]?[.,]?\d[\d., ]*(e[-+]?\d+)?\)? ?(%|[kmgtp]?i?b|[kmgt])?"
    r"|([a-z]{3,9}[., -]+){0,2}\d{1,4}[-/., ]+\w{1,9}[-/., ]+\d[\w:.,+/@ -]*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    columns: list[str]
    body: int  # the number of rows above the first that holds data


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and so not like a name."""
    return len(cell) < 64 and _VALUE.fullmatch(cell.strip()) is not None


def is_annotation(row: Row) -> bool:
    """InfluxDB's rows above a header, which are as wide as it."""
    return row[0].lower() in ("#group", "#datatype", "#default")


def find_header(top: Sequence[Row], where: str) -> Header:
    """Pass over titles and comments. A table without a header gets `column 1` and so on."""
    rows = [[_tidy(cell) for cell in row] for row in _until_steady(top)]
    filled = [index for index, row in enumerate(rows) if any(row)]
    data = dict.fromkeys(index for index in filled if any(map(is_value, rows[index])))
    widths = Counter(len(rows[index]) for index in data or filled)
    width = max(widths, key=lambda size: (widths[size], size))
    words = {index: sum(map(_is_word, rows[index][: min(width, 500)])) for index in filled}
    below = dict(zip(filled, [*(rows[index] for index in filled[1:]), []], strict=True))

    def fullness(index: int) -> tuple[bool, bool, int, int]:
        row, count = rows[index], sum(map(bool, rows[index][:width]))
        is_comment = row[0].startswith("#") and (len(row) != width or is_annotation(row))
        is_likely = index not in data and 2 * count > width and _names_a_role(row)
        return not is_comment, is_likely, words[index], count

    def aptness(index: int) -> tuple[bool, bool]:
        above_data = any(map(is_value, below[index])) or _is_unit_row(below[index])
        return _names_a_role(rows[index]), above_data

    fullest = max(map(fullness, filled))
    best = max((index for index in filled if fullness(index) == fullest), key=aptness)
    if data and words[best] <= median(words[i] for i in data) and not _names_a_role(rows[best]):
        return Header(_distinct([""] * width, where), min(data))
    columns = [rows[best][0].lstrip("# "), *rows[best][1:]]
    above = best - 1
    while len(set(columns) - {""}) < sum(map(bool, columns)) and above in filled:
        columns, above = _under_groups(columns, rows[above]), above - 1
        if above not in filled or not all(rows[above]) or len(rows[above]) != len(columns):
            break  # a title
    if data and best + 1 in filled and _is_unit_row(units := rows[best + 1]):
        return Header(_distinct(_with_units(columns, units), where), best + 2)
    return Header(_distinct(columns, where), best + 1)


def _until_steady(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows up to where there has been so much data that no header can follow."""
    steady = 0
    for index, (before, row) in enumerate(pairwise(rows)):
        steady = steady + 1 if len(row) == len(before) and any(map(is_value, row)) else 0
        if steady == _STEADY_ROWS:
            return rows[:index]
    return rows


def _tidy(cell: str) -> str:
    cell = " ".join(cell.split())
    return re.sub(names.FORMULA_GUARD, r"\1", cell) if cell.startswith("'") else cell


def _is_word(cell: str) -> bool:
    return cell.strip("-= ").lower() not in MISSING and not is_value(cell)


def _names_a_role(row: Row) -> bool:
    return not {*names.TIME_WORD, *names.HOST}.isdisjoint(map(names.plain, row))


def _is_unit_row(row: Row) -> bool:
    cells = [cell.strip("()[]") for cell in row if cell]
    units = sum(cell == "-" or unit_named(cell) is not None for cell in cells)
    return 2 * units >= len(cells) > 0 and not any(map(is_value, cells))


def _with_units(columns: Row, units: Row) -> list[str]:
    found = {index: cell.strip("()[]") for index, cell in enumerate(units)}
    return [
        f"{name} ({found[index]})"
        if unit_named(found.get(index, "")) and not names.split_unit(name)[1]
        else name
        for index, name in enumerate(columns)
    ]


def spread_over(groups: Row, width: int) -> list[str]:
    """The heading of each column, where a merged cell has its text only in the first."""
    padded = [*groups, *[""] * width][:width]
    return [*accumulate(padded, lambda before, group: group or before, initial="")][1:]


def _under_groups(columns: Row, groups: Row) -> list[str]:
    """Tell repeated names apart by the merged cells above them."""
    counts = Counter(columns)
    return [
        f"{group} {name}".strip() if name and counts[name] > 1 else name
        for name, group in zip(columns, spread_over(groups, len(columns)), strict=True)
    ]


def _distinct(columns: Row, where: str) -> list[str]:
    cure = "put the series below one another, in columns time, host, metric and value"
    limits.refuse_over(limits.MAX_COLUMNS, len(columns), "columns", where, cure)
    taken: dict[str, None] = {}
    for number, name in enumerate(columns, 1):
        name = names.literal(name) or f"column {number}"
        while name in taken:
            name += f" (column {number})"
        taken[name] = None
    return list(taken)
