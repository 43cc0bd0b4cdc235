"""`capcast.read`."""

from typing import Any

import polars as pl

from capcast.history import History

Source = Any


def read(*sources: Source, **options: Any) -> History:
    parts = []
    for source in sources:
        if isinstance(source, History):
            parts.append(source)
        elif isinstance(source, pl.DataFrame):
            parts.append(History.from_samples(source))
        elif str(source).endswith(".parquet"):
            parts.append(History.from_samples(pl.read_parquet(source), sources=[str(source)]))
        else:
            table = pl.read_csv(source, try_parse_dates=True)
            parts.append(History.from_samples(table, sources=[str(source)]))
    return History.join(parts)
