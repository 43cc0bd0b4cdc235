"""A table that the page's script searches, sorts and filters. Its cells are finished text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from capcast.report.text import printable


@dataclass(frozen=True)
class Column[Item]:
    """`shown` says where: always, on wide screens, or only once a row is opened."""

    label: str
    text: Callable[[Item], str]
    key: Callable[[Item], float | None] | None = None  # to sort by, where the text will not do
    shown: Literal["always", "wide", "opened"] = "always"
    look: Literal["name", "words", "number", "status", "meter"] = "number"


@dataclass(frozen=True)
class Entry[Item]:
    item: Item
    title: str
    tags: Sequence[str]  # the filters that keep it; the first colours it
    remark: str = ""
    figure: str | None = None


def listing[Item](
    columns: Sequence[Column[Item]], entries: Iterable[Entry[Item]]
) -> dict[str, Any]:
    return {
        "columns": [
            {"label": c.label, "shown": c.shown, "look": c.look, "keyed": bool(c.key)}
            for c in columns
        ],
        "rows": [
            {
                "title": printable(entry.title),
                "remark": printable(entry.remark),
                "tags": entry.tags,
                "figure": entry.figure,
                "cells": [printable(column.text(entry.item)) for column in columns],
                "keys": [column.key and _short(column.key(entry.item)) for column in columns],
            }
            for entry in entries
        ],
    }


def _short(key: float | None) -> float | None:
    return None if key is None else float(f"{key:.9g}")
