"""Saved JSON: one document, or several in a row as a paging script leaves them."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.time.clock import Times
from capcast.core.time.spellings import parse_times
from capcast.sources.files import File

_NEXT = re.compile(r"\S")
# Azure's and Google's Python libraries save timeStamp as time_stamp, and so on.
_AS_IN_PYTHON = (
    r'("(?:time|start|end|metric|double|int64|bool|distribution|value))'
    r'_(stamp|series|time|kind|value|type)(?="\s*:)'
)


def is_json_with(file: File, pattern: str) -> bool:
    return re.search(pattern, file.head[:8192]) is not None


def documents(file: File) -> Iterator[Any]:
    """Each top-level object, whether they follow one another or stand in a list."""
    text, end = file.utf8.decode(errors="replace"), 0
    if re.search(_AS_IN_PYTHON, file.head):
        text = re.sub(_AS_IN_PYTHON, lambda key: key[1] + key[2].title(), text)
    while start := _NEXT.search(text, end):
        try:
            document, end = json.JSONDecoder().raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise CapcastError(
                f"{file.name}, line {error.lineno}: the JSON is damaged or cut short "
                f"({error.msg}); save it again"
            ) from None
        yield from document if isinstance(document, list) else [document]


@contextmanager
def expecting(file: File, writer: str) -> Iterator[None]:
    """Turn the errors of walking a document of another shape into one refusal."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as e:
        fault = f"{e} is missing" if isinstance(e, KeyError) else str(e)
        raise CapcastError(
            f"{file.name}: this is not JSON as {writer} writes it ({fault}); save it again"
        ) from None


def times_in(stamps: list[Any], file: File) -> Times:
    times = parse_times(pl.Series(list(map(str, stamps)), dtype=pl.String), where=file.name)
    if times.has_nulls():
        raise ValueError(f"{stamps[times.is_null().arg_true()[0]]!r} is not a time")
    return times.dt.epoch("us").to_numpy()
