"""A history as a table: a row for each host and time, a column for each metric."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.time.clock import time_column


def align(history: History, metrics: Sequence[str]) -> pl.DataFrame:
    """`host, time` and the metrics, at the times of each host's most slowly sampled one.

    A faster metric gives its peak over that step, and a gap is null. Where no host has every
    metric, one that a single host has, such as the orders of a whole shop, serves for all.
    """
    history = history.take(history.series["metric"].is_in(list(metrics)).to_numpy())
    samples = pl.DataFrame(
        {
            "series": history.owners,
            "time": history.times,
            "value": history.values,
        }
    )
    # A short gap and not the usual one, so that a series with many holes does not pass for slow.
    gaps = pl.col("time").diff()
    step = gaps.filter(gaps > 0).quantile(0.1, "lower").fill_null(0).cast(pl.Int64)
    steps = samples.group_by("series").agg(step=step, count=pl.len())
    series = _series_by_host(history, metrics).join(steps, on="series", maintain_order="left")
    slowest = series.sort("step", "count", descending=[True, False], maintain_order=True)
    slowest = slowest.unique("host", keep="first")
    rows = slowest.join(samples, on="series").select("host", "step", "time").unique().sort("time")
    # Half a step of grace lets a sample that is stamped a little early count for its own row.
    shifted = (
        series.join(samples, on="series")
        .select("host", "metric", "value", due=pl.col("time") + (pl.col("step") - 1).clip(0) // 2)
        .sort("due")
    )
    table = (
        shifted.join_asof(rows, left_on="due", right_on="time", by="host", check_sortedness=False)
        .filter(pl.col("due") - pl.col("time") < pl.col("step").clip(1))
        .group_by("host", "time")
        .agg(pl.col("value").filter(pl.col("metric") == m).max().alias(m) for m in metrics)
        .sort("time", "host")
    )
    return table.with_columns(time_column(table["time"].to_numpy(), history.series["zone"]))


def _series_by_host(history: History, metrics: Sequence[str]) -> pl.DataFrame:
    """The series that stand for the metrics on each host that has them all."""
    if clash := {"host", "time"} & {*metrics}:
        raise CapcastError(f"a metric named {clash.pop()!r} cannot be aligned; rename it")
    series = history.series.select("host", "metric", series=np.arange(len(history)))
    if series.filter(pl.len().over("host") == len(metrics)).is_empty():
        alone = pl.len().over("metric") == 1
        hosts = series.filter(~alone | (pl.col("metric") == metrics[-1])).select("host").unique()
        shared = series.filter(alone).drop("host").join(hosts, how="cross")
        series = pl.concat([series.filter(~alone), shared], how="diagonal")
    complete = series.filter(pl.len().over("host") == len(metrics))
    if complete.is_empty():
        raise CapcastError(f"no host has all of {', '.join(metrics)}; name metrics of one host")
    return complete


def beside(history: History, response: str) -> list[str]:
    """The metrics that could drive a response: those of its best-known host, sampled as often."""
    series = history.series.with_columns(step=history.steps, count=history.counts)
    own = series.filter(metric=response).sort("count", maintain_order=True).row(-1, named=True)
    alike = series.filter(pl.col("step") <= 2 * own["step"], host=own["host"])
    return [name for name in alike["metric"] if name not in (response, "host", "time")]
