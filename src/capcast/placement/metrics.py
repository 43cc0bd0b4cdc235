"""Which of a history's series add up to a host's metric, and in what unit."""

from collections.abc import Collection, Mapping

import polars as pl

from capcast.core.durations import HOUR, Duration
from capcast.core.errors import CapcastError
from capcast.core.estate import CPU_CORES, cpu_shares
from capcast.core.history import History
from capcast.core.resources import IS_PERCENT
from capcast.core.units import base_of
from capcast.forecasting.horizon import Horizon, step_to_plan


def horizon_for(history: History, metrics: Collection[str], length: Duration) -> Horizon:
    """By the hour or the samples' own longer step; moments fill in what lies within a step."""
    named = history.series["metric"].is_in([*metrics, *cpu_shares(history)]).to_numpy()
    return Horizon.of(history.end, length, max(step_to_plan(history.steps[named], length), HOUR))


def additive_series(history: History, metrics: Mapping[str, str | None]) -> pl.DataFrame:
    """`host, metric, source, series, percent, scale`: each host's best series for each metric.

    `series` is a row of the history, and `scale` turns its numbers into the metric's unit.
    """
    sources = [(metric, metric) for metric in metrics]
    sources += [(CPU_CORES, share) for share in cpu_shares(history) if CPU_CORES in metrics]
    found = (
        history.series.with_row_index("series")
        .select("series", "host", "unit", source="metric", percent=IS_PERCENT)
        .join(pl.DataFrame(sources, schema=["metric", "source"], orient="row"), "source")
        .filter(pl.col("percent") | (pl.col("metric") == pl.col("source")))
        .sort("percent", "series")
        .unique(["host", "metric"], keep="first", maintain_order=True)
    )
    kinds = found.filter(percent=False).select("metric", "unit").unique(maintain_order=True)
    scales = [_scale(metric, unit, metrics[metric]) for metric, unit in kinds.iter_rows()]
    kinds = kinds.with_columns(scale=pl.Series(scales, dtype=pl.Float64))
    found = found.join(kinds, ["metric", "unit"], how="left", nulls_equal=True)
    return found.drop("unit").sort("series")


def _scale(metric: str, unit: str | None, wanted: str | None) -> float:
    (base, size), (wanted_base, wanted_size) = base_of(unit or wanted), base_of(wanted)
    if base != wanted_base:
        raise CapcastError(f"{metric} is in both {unit} and {wanted}; give all its series one unit")
    if base == "s":
        raise CapcastError(
            f"{metric} is a time, and times do not add up; hold it to a limit with --guideline"
        )
    return size / wanted_size
