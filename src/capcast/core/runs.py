"""Rows in runs: stretches that follow one another and belong together."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.arrays import Rows

_LONG_RUN = 200  # from about this length, copying a run whole beats listing its rows


def run_starts(table: pl.DataFrame) -> Rows:
    """The rows at which any column differs from the row before."""
    starts = np.zeros(table.height, np.bool_)
    starts[:1] = True
    filled = [name for name, count in table.count().row(0, named=True).items() if count]
    for column in table.select(pl.col(filled).rle_id()):
        run = column.to_numpy()
        starts[1:] |= run[1:] != run[:-1]
    return np.flatnonzero(starts)


def run_rows(starts: Rows, lengths: Rows) -> Rows:
    """Every row of these runs, one run after another. None may be empty."""
    rows = np.ones(lengths.sum(), np.int64)
    rows[lengths.cumsum() - lengths] = starts - np.r_[0, (starts + lengths - 1)[:-1]]
    return rows.cumsum(out=rows)


def take_runs(samples: NDArray[Any], starts: Rows, lengths: Rows) -> NDArray[Any]:
    """The samples of these runs, one run after another."""
    if lengths.sum() <= _LONG_RUN * len(lengths):
        return samples[run_rows(starts, lengths)]
    return np.concatenate([samples[a:b] for a, b in zip(starts, starts + lengths, strict=True)])


def ranks(names: pl.DataFrame) -> Rows:
    """A number for each row of text columns: equal where they are, and in their sorted order."""
    text = names.select(pl.all().cast(pl.String).fill_null(""))
    distinct = text.select(pl.all().unique().sort().implode())
    codes = text.select(pl.col(c.name).cast(pl.Enum(c[0])).to_physical() for c in distinct)
    rank = np.zeros(names.height, np.int64)
    for code, listed in zip(codes, distinct, strict=True):
        rank *= len(listed[0])
        rank += code.to_numpy()
    return rank


def stable_order(rank: Rows) -> Rows | None:
    """The order that sorts ranks and keeps ties as they are. None if they are sorted."""
    if (rank[1:] >= rank[:-1]).all():
        return None
    # NumPy sorts in linear time only at 16 bits, so this goes 16 bits at a time.
    order = np.argsort(rank.astype(np.uint16), kind="stable")
    for shift in range(16, int(rank.max()).bit_length(), 16):
        order = order[np.argsort((rank >> shift).astype(np.uint16)[order], kind="stable")]
    return order
