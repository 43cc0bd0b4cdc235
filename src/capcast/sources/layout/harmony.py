"""One spelling for each name and one unit for each metric, judged on the whole fleet."""

import re
from dataclasses import replace
from functools import partial

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History
from capcast.core.units import PERCENT
from capcast.core.wording import first_few
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import CannotRun
from capcast.sources.tables import names

# A peak up to these may be a share of one, or a number of cores.
_LEAST_PEAK = {r".*(util|utili[sz]ation|busy)": 1, r"cpu(usage|used|use|avg|max)?": 16}


def harmonised(fleet: Fleet) -> Fleet:
    return _with_percentages(with_one_spelling(fleet))


def with_one_spelling(fleet: Fleet) -> Fleet:
    """`DB-1` and `db-1` take the commoner spelling, unless they have samples at the same times."""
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


def _merged(fleet: Fleet, spelling: pl.Expr) -> Fleet | None:
    try:
        merged = fleet.changed(partial(History.renamed, names=spelling))
    except CannotRun:
        raise
    except CapcastError:  # their units differ
        return None
    return None if sum(merged.map(_moments)) < sum(fleet.map(_moments)) else merged


def _moments(history: History) -> int:
    """How many different times the series have, added up."""
    return len(history.times) - len(history.ties)


def _with_percentages(fleet: Fleet) -> Fleet:
    """Metrics that are percentages, though nothing says so. An idle host follows a busy one."""
    unitless = fleet.series.filter(pl.col("unit").is_null())["metric"].unique().sort()
    likely = unitless.filter(unitless.str.contains("(?i)cpu|util|busy"))
    least = {metric: peak for metric in likely if (peak := _least_peak(metric))}
    if not least:
        return fleet
    ranges = fleet.series.select("metric", "unit", "capacity").with_columns(
        low=fleet.lows, peak=fleet.peaks, count=fleet.counts
    )
    is_constant = (pl.col("low") == pl.col("peak")).all() & (pl.max("count") > 10)  # it counts CPUs
    fits = (
        ranges.filter(pl.col("unit").is_null())
        .group_by("metric")
        .agg(
            fits=(pl.min("low") >= 0)
            & (pl.max("peak") <= 100)
            & (pl.max("peak") > pl.first("metric").replace_strict(least, default=None))
            & (pl.col("capacity").fill_null(100) == 100).all()
            & ~(is_constant & (pl.first("metric").str.to_lowercase().str.contains("^cpu(:|$)")))
        )
    )
    if not (metrics := fits.filter("fits")["metric"].sort().to_list()):
        return fleet
    unit = pl.col("unit").fill_null(pl.when(pl.col("metric").is_in(metrics)).then(pl.lit(PERCENT)))
    listed = first_few(metrics)
    return replace(fleet, series=fleet.series.with_columns(unit)).noting(
        f"took {listed} as percent, being within 0 to 100; if not, name the unit, as in cpu_cores"
    )


def _least_peak(metric: str) -> int | None:
    name = names.plain(metric.partition(":")[0])
    return next((peak for form, peak in _LEAST_PEAK.items() if re.fullmatch(form, name)), None)
