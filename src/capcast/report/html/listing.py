"""A table that the page's script searches, sorts, filters and groups. Its cells are text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from capcast.report.text import printable


@dataclass(frozen=True)
class Column[Item]:
    """`shown` says where: always, on wide screens, or only once a row is opened."""

    label: str
    text: Callable[[Item], str]
    key: Callable[[Item], float | None] | None = None  # to sort by, where the text will not do
    shown: Literal["always", "wide", "opened"] = "always"
    look: Literal["name", "words", "rank", "date", "number", "status", "meter"] = "number"


@dataclass(frozen=True, kw_only=True)
class Entry[Item]:
    item: Item
    tags: Sequence[str] = ()  # the filters that keep it; the first colours it
    labels: Mapping[str, str] = field(default_factory=dict)
    due: date | None = None  # after which its date is marked late
    printed: bool = False  # even if it is not among the first rows
    opens: int | None = None  # the row of the page's main listing that a click opens
    details: Mapping[str, Any] = field(default_factory=dict)  # title, remark, figure and why


def listing[Item](
    columns: Sequence[Column[Item]], entries: Iterable[Entry[Item]]
) -> dict[str, Any]:
    def row(entry: Entry[Item]) -> dict[str, Any]:
        optional = {
            "labels": {printable(name): printable(v) for name, v in entry.labels.items()} or None,
            "due": entry.due and entry.due.isoformat(),
            "printed": entry.printed or None,
            "opens": entry.opens,
        } | {name: printable(v) if isinstance(v, str) else v for name, v in entry.details.items()}
        return {
            "tags": entry.tags,
            "cells": [printable(column.text(entry.item)) for column in columns],
            "keys": [column.key and _short(column.key(entry.item)) for column in columns],
        } | {name: value for name, value in optional.items() if value is not None}

    return {
        "columns": [
            {"label": c.label, "shown": c.shown, "look": c.look, "keyed": bool(c.key)}
            for c in columns
        ],
        "rows": [row(entry) for entry in entries],
    }


def _short(key: float | None) -> float | None:
    return None if key is None else float(f"{key:.9g}")
