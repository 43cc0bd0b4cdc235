"""Results as files, in the format that the extension names."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from capcast.atomic import replacing
from capcast.errors import CapcastError

TABLE_FORMATS = (".csv", ".parquet", ".json")


def check_format(path: Path | None, formats: tuple[str, ...] = TABLE_FORMATS) -> None:
    """Refuse an unknown extension before the work, not after it."""
    if path and path.suffix.lower() not in formats:
        raise CapcastError(f"{path}: end the name in one of {', '.join(formats)}")


def write_table(table: pl.DataFrame, path: Path) -> None:
    check_format(path)
    with replacing(path) as scratch:
        match path.suffix.lower():
            case ".csv":
                table.write_csv(scratch)
            case ".parquet":
                table.write_parquet(scratch)
            case ".json":
                table.write_json(scratch)


def write_json(document: dict[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="utf-8")
