"""An earlier plan, read back from its JSON."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from capcast.core.errors import CapcastError, unreadable
from capcast.core.history import KEY
from capcast.core.statuses import DATES_KEPT, FIGURES_KEPT, STATUSES, Snapshot


def read_snapshot(path: str | Path) -> Snapshot:
    try:
        return _snapshot(json.loads(Path(path).expanduser().read_bytes()))
    except OSError as error:
        raise unreadable(path, error) from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = f" ({error})" if isinstance(error, ValueError) else ""  # bad syntax, or a bad date
        raise CapcastError(
            f"{path}: is not a plan's JSON{cause}; "
            "give a file that `capcast plan --out NAME.json` wrote"
        ) from None


def _snapshot(document: Any) -> Snapshot:
    rows = [
        (
            each["host"],
            each["metric"],
            each["status"],
            each.get("unit"),
            *(_date((each.get("run_out") or {}).get(name)) for name in DATES_KEPT),
            *(each.get(name) for name in FIGURES_KEPT),
        )
        for each in document["series"]
    ]
    texts = dict.fromkeys((*KEY, "status", "unit", *DATES_KEPT), pl.String)
    columns = texts | dict.fromkeys(FIGURES_KEPT, pl.Float64)
    series = pl.DataFrame(rows, columns, orient="row").unique(KEY, maintain_order=True)
    series["status"].cast(pl.Enum(STATUSES))  # refuses any other status
    start, end = document.get("span", {}).get("end"), document.get("horizon_end")
    settings = document.get("settings", {})
    return Snapshot(
        series,
        start and datetime.fromisoformat(start),
        end and datetime.fromisoformat(end),
        settings.get("horizon"),
        settings.get("risk"),
        settings.get("target"),
    )


def _date(text: str | None) -> str | None:
    return None if text is None else datetime.fromisoformat(text).isoformat(timespec="seconds")
