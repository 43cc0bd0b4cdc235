"""Which of a history's series add up to a host's metric, and in what unit."""

from collections.abc import Collection, Mapping

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.estate import CPU_CORES, cpu_shares
from capcast.core.history import History
from capcast.core.resources import IS_CPU_SHARE, IS_PERCENT
from capcast.core.time.durations import HOUR, Duration
from capcast.core.units import base_of
from capcast.forecasting.horizon import Horizon, step_to_plan


def horizon_for(history: History, metrics: Collection[str], length: Duration) -> Horizon:
    """By the hour or the samples' own longer step. The sampler fills in what lies between."""
    named = history.series["metric"].is_in([*metrics, *cpu_shares(history)]).to_numpy()
    return Horizon.of(history.end, length, max(step_to_plan(history.steps[named], length), HOUR))


def additive_series(series: pl.DataFrame, metrics: Mapping[str, str | None]) -> pl.DataFrame:
    """`host, metric, source, series, percent, scale, size`: each host's best series for a metric.

    `series` is a row of the table, and `scale` turns its numbers into the metric's unit. `size` is
    its capacity in that unit, if the table has that in a `size_unit` which converts.
    """
    shares = series.filter(IS_CPU_SHARE)["metric"].unique()
    sources = [(metric, metric) for metric in metrics]
    sources += [(CPU_CORES, share) for share in shares if CPU_CORES in metrics]
    found = (
        series.with_row_index("series")
        .select(
            "series", "host", "unit", "capacity", "size_unit", source="metric", percent=IS_PERCENT
        )
        .join(pl.DataFrame(sources, schema=["metric", "source"], orient="row"), "source")
        .filter(pl.col("percent") | (pl.col("metric") == pl.col("source")))
        .sort("percent", "series")
        .unique(["host", "metric"], keep="first", maintain_order=True)
    )
    kinds = found.select("metric", "unit", "size_unit", "percent").unique(maintain_order=True)
    scales = [_scales(metrics[kind[0]], *kind) for kind in kinds.iter_rows()]
    factors = pl.DataFrame(scales, dict.fromkeys(["scale", "size"], pl.Float64), orient="row")
    found = found.join(kinds.hstack(factors), kinds.columns, how="left", nulls_equal=True)
    sized = found.with_columns(size=pl.col("size") * pl.col("capacity"))
    return sized.drop("unit", "size_unit", "capacity").sort("series")


def _scales(
    wanted: str | None, metric: str, unit: str | None, size_unit: str | None, percent: bool
) -> tuple[float | None, float | None]:
    """The factors on a series' use and on its capacity."""
    if not percent:
        return _scale(metric, unit, wanted), _scale(metric, unit, wanted)
    (base, size), (wanted_base, wanted_size) = base_of(size_unit), base_of(wanted)
    return None, size / wanted_size if base and base == wanted_base else None


def _scale(metric: str, unit: str | None, wanted: str | None) -> float:
    (base, size), (wanted_base, wanted_size) = base_of(unit or wanted), base_of(wanted)
    if base != wanted_base:
        raise CapcastError(f"{metric} is in both {unit} and {wanted}; give all its series one unit")
    if base == "s":
        raise CapcastError(
            f"{metric} is a time, and times do not add up; hold it to a limit with --guideline"
        )
    return size / wanted_size
