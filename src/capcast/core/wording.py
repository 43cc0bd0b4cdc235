"""Counts and lists of names, as messages spell them."""

from collections.abc import Iterable


def counted(count: int, thing: str) -> str:
    """`1 host` or `1,200 hosts`."""
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def first_few(names: Iterable[object], most: int = 8) -> str:
    """`a, b, ...`"""
    words = list(map(str, names))
    return ", ".join(words if len(words) <= most else [*words[:most], "..."])


def and_more(names: Iterable[object], most: int = 1) -> str:
    """`a, b and 12 more`."""
    words = list(map(str, names))
    shown = ", ".join(words[:most])
    return shown if len(words) <= most else f"{shown} and {len(words) - most:,} more"


def some_of(names: Iterable[str]) -> str:
    """Up to four distinct names in full, or else three of them and a count."""
    distinct = list(dict.fromkeys(names))
    return and_more(distinct, 3 if len(distinct) > 4 else 4)
