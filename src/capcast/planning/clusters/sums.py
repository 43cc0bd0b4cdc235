"""Weighted sums of series, added up at the members' own step.

A sum is forecast like any series. It holds how its members peak together or apart, and is blind to
load that only moves between them.
"""

from functools import partial

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints, Mask, Rows
from capcast.core.history import History, with_facts
from capcast.core.runs import run_rows
from capcast.core.time.clock import Times
from capcast.core.time.durations import MINUTE
from capcast.forecasting.grid import MAX_LOOK_BACK
from capcast.runtime.compiled import kernel
from capcast.runtime.fleet import Fleet


def summed(fleet: Fleet, parts: pl.DataFrame, series: pl.DataFrame) -> History:
    """The sums that the rows of `series` describe.

    Each row of `parts` adds the fleet's `row`, times `weight`, to the series numbered `sum`. A
    member keeps its last value through a gap, and after its last sample unless it has `stopped`.
    """
    spans = fleet.index.select("steps", "firsts", "lasts")[parts["row"]].with_columns(parts["sum"])
    spans = spans.group_by("sum").agg(
        pl.col("steps").quantile(0.5, "lower").cast(pl.Int64).clip(MINUTE),
        pl.min("firsts"),
        pl.max("lasts"),
    )
    steps, firsts, lasts = spans.sort("sum").drop("sum").to_numpy().T
    counts = (np.minimum(lasts - firsts, MAX_LOOK_BACK) + steps // 2) // steps + 1
    offsets, starts = np.r_[0, counts.cumsum()], lasts - (counts - 1) * steps
    places = np.c_[offsets[:-1], counts, starts, steps]
    by_row = parts.group_by("row").agg("sum", "weight", "stopped").sort("row")

    sums, seen = np.zeros(offsets[-1]), np.zeros(offsets[-1], np.bool_)
    members = fleet.take(by_row["row"].to_numpy())
    for cells, added, has_sample in members.map(partial(_batch_sums, places), by_row):
        sums[cells] += added
        seen[cells] |= has_sample
    into = np.arange(offsets[-1]) - offsets[:-1].repeat(counts)
    times = starts.repeat(counts) + into * steps.repeat(counts)
    return History(with_facts(series), offsets, times, sums).keep(seen)


def _batch_sums(places: Ints, batch: History, by_row: pl.DataFrame) -> tuple[Rows, Floats, Mask]:
    """The cells of the sums that a batch has members of, and what those add to them."""
    parts = by_row.with_row_index("member").explode("sum", "weight", "stopped")
    members, weights, stopped = (
        parts[name].to_numpy(writable=True) for name in ("member", "weight", "stopped")
    )
    touched, local = np.unique(parts["sum"].to_numpy(), return_inverse=True)
    offsets, counts = places[touched, :2].T
    own = np.c_[counts.cumsum() - counts, places[touched, 1:]][local]
    sums, seen = np.zeros(counts.sum()), np.zeros(counts.sum(), np.bool_)
    spans = np.c_[batch.offsets[:-1], batch.offsets[1:]][members]
    _add_up(batch.times, batch.values, spans, own, weights, stopped, sums, seen)
    return run_rows(offsets, counts), sums, seen


@kernel
def _add_up(
    times: Times,
    values: Floats,
    spans: Ints,
    places: Ints,
    weights: Floats,
    stopped: Mask,
    sums: Floats,
    seen: Mask,
) -> None:
    """Add each member's peak in each cell, in one pass over its samples.

    `spans[member]` bounds its samples; `places[member]` is its sum's offset, cells, start, step.
    """
    for member in range(len(spans)):
        i, end = spans[member, 0], spans[member, 1]
        offset, step, level = places[member, 0], places[member, 3], 0.0
        for cell in range(places[member, 1]):
            if i == end and stopped[member]:
                break
            closes, peak = places[member, 2] + cell * step + step // 2, -np.inf
            while i < end and times[i] <= closes:
                peak, i = max(peak, values[i]), i + 1
            if peak > -np.inf:
                level, seen[offset + cell] = peak, True
            sums[offset + cell] += weights[member] * level
