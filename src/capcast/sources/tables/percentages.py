"""Metrics that are percentages, though nothing says so."""

import re
from dataclasses import replace

import polars as pl

from capcast.core.units import PERCENT
from capcast.core.wording import first_few
from capcast.runtime.fleet import Fleet
from capcast.sources.tables import names

# A peak up to these may be a share of one, or a number of cores.
_LEAST_PEAK = {r".*(util|utili[sz]ation|busy)": 1, r"cpu(usage|used|use|avg|max)?": 16}


def with_percentages(fleet: Fleet) -> Fleet:
    """Judged on the whole fleet, so that an idle host has the same unit as a busy one."""
    unitless = fleet.series.filter(pl.col("unit").is_null())["metric"].unique().sort()
    likely = unitless.filter(unitless.str.contains("(?i)cpu|util|busy"))
    least = {metric: peak for metric in likely if (peak := _least_peak(metric))}
    if not least:
        return fleet
    ranges = fleet.series.select("metric", "unit", "capacity").with_columns(
        low=fleet.lows, peak=fleet.peaks
    )
    fits = (
        ranges.filter(pl.col("unit").is_null())
        .group_by("metric")
        .agg(
            fits=(pl.min("low") >= 0)
            & (pl.max("peak") <= 100)
            & (pl.max("peak") > pl.first("metric").replace_strict(least, default=None))
            & (pl.col("capacity").fill_null(100) == 100).all()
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
