"""Results as files, in the format that the extension names."""

import json
import re
from collections.abc import Mapping
from dataclasses import fields
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from capcast.core.errors import CapcastError
from capcast.report.export import markdown
from capcast.report.export.workbook import write_workbook
from capcast.runtime.atomic import replacing

type Document = dict[str, Any]  # may hold results, tables and dates, which `to_json` spells out

TABLE_FORMATS = (".csv", ".parquet", ".json", ".xlsx", ".md")
PAGE_FORMATS = (".html", ".htm")

_FORMULA = r"^('*[-=+@\t\r])"


def check_format(path: Path | None, formats: tuple[str, ...] = TABLE_FORMATS) -> None:
    """Refuse an unknown extension or a missing folder before the work, not after it."""
    if path and path.suffix.lower() not in formats:
        raise CapcastError(f"{path}: end the name in one of {', '.join(formats)}")
    if path and not path.parent.is_dir():
        raise CapcastError(f"{path}: cannot be written: there is no folder {path.parent}")


def write_table(table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """A lazy table goes to CSV or Parquet without ever being whole in memory."""
    check_format(path)
    rows = table.lazy()
    if path.suffix.lower() == ".xlsx":
        write_workbook({"capcast": rows.collect()}, path)
        return
    with replacing(path) as scratch:
        match path.suffix.lower():
            case ".csv":
                with_iso_times(without_formulas(rows)).sink_csv(scratch)
            case ".parquet":
                rows.sink_parquet(scratch)
            case ".json":
                with_iso_times(rows).collect().write_json(scratch)
            case ".md":
                cells = with_iso_times(rows).with_columns(cs.float().round_sig_figs(6)).collect()
                texts = cells.cast(pl.String).fill_null("").iter_rows()
                scratch.write_text(markdown.table(cells.columns, texts) + "\n", encoding="utf-8")


def to_json(document: object) -> str:
    """In ASCII. Polars writes the lazy tables among a document's own keys, which is much faster."""
    match document:
        case dict():
            members = (f"{json.dumps(str(key))}: {to_json(each)}" for key, each in document.items())
            return f"{{{', '.join(members)}}}"
        case pl.LazyFrame() if (text := document.collect().write_json()).isascii():
            return text
    return json.dumps(document, allow_nan=False, default=_in_json_types)


def _in_json_types(value: Any) -> object:
    match value:
        case datetime():
            return value.isoformat(timespec="seconds")
        case date():
            return value.isoformat()
        case pl.DataFrame():
            return records(value)
        case pl.LazyFrame():
            return json.loads(value.collect().write_json())
    return dict(value) if isinstance(value, Mapping) else fields_of(value)


def fields_of(result: Any, *properties: str) -> Document:
    names = (*(field.name for field in fields(result)), *properties)
    return {name: getattr(result, name) for name in names}


def records(table: pl.DataFrame) -> list[Document]:
    """JSON has no infinity, so a missing bound is null."""
    finite = pl.when(cs.float().is_finite()).then(cs.float())
    return with_iso_times(table).with_columns(finite).to_dicts()


def without_formulas[Frame: (pl.DataFrame, pl.LazyFrame)](table: Frame) -> Frame:
    """Put a quote before text that a spreadsheet would run. capcast's own reader takes it off."""
    text = cs.string() | cs.categorical() | cs.enum()
    guarded = table.with_columns(text.cast(pl.String).str.replace(_FORMULA, "'$1"))
    return guarded.rename(lambda name: re.sub(_FORMULA, r"'\1", name))


def with_iso_times[Frame: (pl.DataFrame, pl.LazyFrame)](table: Frame) -> Frame:
    return table.with_columns(
        cs.datetime(time_zone=None).dt.to_string("%Y-%m-%dT%H:%M:%S%.f"),
        cs.datetime(time_zone="*").dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z"),
    )
