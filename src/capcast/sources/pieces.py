"""History in pieces: a table with a row for each stretch of one series.

A row has the columns of `History.series`, and lists of `time` (instants) and `value`. Pieces join
without touching their samples one by one, unless two of them overlap.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.clock import DAY, Times
from capcast.history import KEY, History, with_facts


def pieces_by_day(history: History) -> dict[int, pl.DataFrame]:
    """A piece for each series on each day, counted from 1970 in UTC."""
    owners = np.arange(len(history)).repeat(history.counts)
    samples = pl.DataFrame({"owner": owners, "time": history.times, "value": history.values})
    lists = samples.group_by("owner", day=pl.col("time") // DAY, maintain_order=True).all()
    return {
        day: history.series[part["owner"]].hstack(part.select("time", "value"))
        for (day,), part in lists.partition_by("day", as_dict=True).items()
    }


def join_pieces(tables: Sequence[pl.DataFrame], *, peaks: bool = False) -> History:
    """One history of pieces that are each in time order and not empty.

    Exact repeats count once. Of different values at one time, all stay, or with `peaks` only the
    highest. A series has the capacity of its latest piece, and the latest known of other facts.
    """
    pieces = pl.concat(tables, how="diagonal_relaxed")
    pieces = pieces.sort(*KEY, pl.col("time").list.last(), maintain_order=True)
    facts = [name for name in pieces.columns if name not in (*KEY, "time", "value")]
    series = pieces.group_by(KEY, maintain_order=True).agg(
        *(pl.col(f).last() if f == "capacity" else pl.col(f).drop_nulls().last() for f in facts),
        value=pl.col("value").list.len().cast(pl.Int64).sum(),
    )
    offsets = np.r_[0, series["value"].to_numpy().cumsum()]
    times, values = (pieces[name].explode().to_numpy() for name in ("time", "value"))
    return _untangled(History(with_facts(series.drop("value")), offsets, times, values), peaks)


def _untangled(history: History, peaks: bool) -> History:
    """Sort the series whose pieces overlap, and drop their repeats."""
    tangled = _tangled(history.offsets, history.times)
    if not tangled.any():
        return history
    places = np.flatnonzero(tangled.repeat(history.counts))
    owners = np.flatnonzero(tangled).repeat(history.counts[tangled])
    order = places[np.lexsort((history.values[places], history.times[places], owners))]
    times, values = history.times.copy(), history.values.copy()
    times[places], values[places] = times[order], values[order]

    repeated = (np.diff(owners) == 0) & (np.diff(times[places]) == 0)
    if not peaks:
        repeated &= np.diff(values[places]) == 0
    kept = np.ones(len(times), dtype=bool)
    kept[places[:-1][repeated]] = False
    return History(history.series, history.offsets, times, values).keep(kept)


def _tangled(offsets: NDArray[np.int64], times: Times) -> NDArray[np.bool_]:
    """Which series have a sample that is no later than the one before it."""
    backwards = np.flatnonzero(times[1:] <= times[:-1]) + 1
    owners = offsets.searchsorted(backwards, side="right") - 1
    return np.bincount(owners[offsets[owners] != backwards], minlength=len(offsets) - 1) > 0
