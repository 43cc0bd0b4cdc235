"""History in pieces: a table with a row for each stretch of one series.

A row has the columns of `History.series`, and lists of `time` (instants) and `value`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.history import History
from capcast.core.time.durations import DAY


def pieces_by_day(history: History) -> dict[int, pl.DataFrame]:
    """A piece for each series on each day, counted from 1970 in UTC."""
    samples = pl.DataFrame(
        {"owner": history.owners, "time": history.times, "value": history.values}
    )
    lists = samples.group_by("owner", day=pl.col("time") // DAY, maintain_order=True).all()
    return {
        day: history.series[part["owner"]].hstack(part.select("time", "value"))
        for (day,), part in lists.partition_by("day", as_dict=True).items()
    }


def join_pieces(tables: Sequence[pl.DataFrame]) -> History:
    """One history, in which a series has its latest piece's capacity even if that is none.

    So a container's limit that was lifted does not live on.
    """
    pieces = pl.concat(tables, how="diagonal_relaxed").sort("host", "metric", maintain_order=True)
    history = History.from_runs(
        pieces.drop("time", "value").with_columns(pl.col("capacity").fill_null(np.nan)),
        pieces["time"].list.len().to_numpy().astype(np.int64),
        pieces["time"].explode().to_numpy(),
        pieces["value"].explode().to_numpy(),
    )
    return replace(history, series=history.series.fill_nan(None))
