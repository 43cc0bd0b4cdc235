"""Hosts whose clock runs ahead. They would make all the others look as if they had stopped."""

import numpy as np
import polars as pl

from capcast.core.arrays import Mask, Rows
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY, WEEK

_FEW_SAMPLES = 3


def runs_ahead(hosts: pl.Series, firsts: Times, lasts: Times, counts: Rows, steps: Times) -> Mask:
    """Which series end days after most hosts do. A lone host's series are judged one by one.

    A host that outlived the others has that much more history. One with a fast clock has not.
    """
    if lasts.max() - lasts.min() <= DAY:
        return np.zeros(len(hosts), np.bool_)
    owners = hosts if hosts.n_unique() > 1 else pl.int_range(len(hosts), eager=True)
    figures = pl.select(owner=owners, first=firsts, last=lasts, count=counts, step=steps)
    covered = pl.col("covered")
    each = figures.group_by("owner").agg(
        pl.min("first"),
        pl.max("last", "count", "step"),
        covered=(pl.col("count") * pl.col("step")).max(),
    )
    usual_last = pl.col("last").quantile(0.5, "lower")
    lead, slack = pl.col("last") - usual_last, pl.max_horizontal(2 * pl.median("step"), DAY)
    is_usual, is_later = lead.abs() <= slack, lead > slack
    usual_cover = covered.filter(is_usual).median()
    is_outvoted = 2 * is_usual.sum() > pl.len()
    overlaps = pl.col("first") < usual_last - usual_cover / 2
    is_shifted = ((covered - usual_cover).abs() < lead / 2) & (is_outvoted | overlaps)
    is_alone = is_outvoted & (is_later.sum() <= pl.max_horizontal(pl.len() // 10, 1))
    is_slight = is_alone & ((lead <= WEEK) | (pl.col("count") <= _FEW_SAMPLES))
    ahead = each.filter(is_later & (is_shifted | is_slight))
    return owners.is_in(ahead["owner"].implode()).to_numpy()
