"""Names that differ only in case or a final dot, such as `DB-1` and `db-1`."""

from functools import partial

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import CannotRun


def with_one_spelling(fleet: Fleet) -> Fleet:
    """They take their commonest spelling, unless they have samples at the same times."""
    for kind in KEY:
        name = pl.col(kind)
        sizes = fleet.series.select(name, size=fleet.counts).group_by(kind).sum().sort(kind)
        usual = name.get(pl.col("size").arg_max()).over(folded(name))
        rare = sizes.select(name, usual=usual).filter(name != pl.col("usual"))
        if rare.height and (merged := _merged(fleet, name.replace(*rare))):
            fleet = merged.noting("took {} {!r} to be {!r}".format(kind, *rare.row(0)))
    return fleet


def folded(name: pl.Expr) -> pl.Expr:
    """What follows a colon is a path or the like, in which case matters."""
    head = name.str.extract("^([^:]*)").str.normalize("NFKC").str.to_lowercase()
    return head.str.strip_suffix(".") + name.str.replace("^[^:]*", "")


def _merged(fleet: Fleet, names: pl.Expr) -> Fleet | None:
    try:
        merged = fleet.changed(partial(_renamed, names))
    except CannotRun:
        raise
    except CapcastError:  # their units differ
        return None
    return None if sum(merged.map(_moments)) < sum(fleet.map(_moments)) else merged


def _renamed(names: pl.Expr, history: History) -> History:
    series = history.series.with_columns(names)
    return History.from_runs(series, history.counts, history.times, history.values)


def _moments(history: History) -> int:
    """How many different times the series have, added up."""
    is_new = np.r_[True, history.times[1:] != history.times[:-1]]
    is_new[history.offsets[:-1]] = True
    return int(is_new.sum())
