"""Names that differ only in case or a final dot, such as `DB-1` and `db-1`."""

from dataclasses import replace

import numpy as np
import polars as pl

from capcast.errors import CapcastError
from capcast.history import KEY, History


def with_one_spelling(history: History) -> History:
    """They take their commonest spelling, unless they have samples at the same times."""
    for kind in KEY:
        name = pl.col(kind)
        # What follows a colon is a path or the like, in which case matters.
        head = name.str.extract("^([^:]*)").str.normalize("NFKC").str.to_lowercase()
        folded = head.str.strip_suffix(".") + name.str.replace("^[^:]*", "")
        sizes = history.series.select(name, size=history.counts).group_by(kind).sum().sort(kind)
        usual = name.get(pl.col("size").arg_max()).over(folded)
        rare = sizes.select(name, usual=usual).filter(name != pl.col("usual"))
        if rare.height and (merged := _renamed(history, name.replace(*rare))):
            history = merged.noting("took {} {!r} to be {!r}".format(kind, *rare.row(0)))
    return history


def _renamed(history: History, names: pl.Expr) -> History | None:
    series = history.series.with_columns(names)
    try:
        merged = History.from_runs(series, history.counts, history.times, history.values)
    except CapcastError:  # their units differ
        return None
    if _moments(merged) < _moments(history):
        return None
    return replace(merged, sources=history.sources, notes=history.notes)


def _moments(history: History) -> int:
    """How many different times the series have, added up."""
    is_new = np.r_[True, history.times[1:] != history.times[:-1]]
    is_new[history.offsets[:-1]] = True
    return int(is_new.sum())
