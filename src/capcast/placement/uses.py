"""Where each workload's future use comes from, or why none is known."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from capcast.core.errors import CapcastError, unknown_name
from capcast.core.estate import Declared
from capcast.core.history import History
from capcast.core.units import format_quantity
from capcast.core.wording import some_of
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.forecast import Forecast, Model, fit
from capcast.forecasting.horizon import Horizon
from capcast.planning.clusters.allocation import ALLOCATED
from capcast.planning.clusters.metrics import additive_series

_CURE = "declare its size with --workloads"


def uses_of(
    history: History,
    horizon: Horizon,
    model: Model,
    metrics: Mapping[str, str | None],
    declared: Mapping[str, Declared],
    running: Collection[str],
) -> tuple[Forecast | None, pl.DataFrame]:
    """The forecast, and for each workload and metric its `row` and `factor`, or its `problem`."""
    series = additive_series(history.series.with_columns(size_unit="unit"), metrics).drop("size")
    rows = series["series"].to_numpy()
    reasons = skip_reasons(history, horizon)[rows]
    series = series.with_columns(reasons, peak=history.peaks[rows].clip(0))
    eligible = series["series"].filter(reasons.is_null()).unique().sort()
    forecast = fit(history.take(eligible.to_numpy()), horizon, model) if len(eligible) else None
    failures = forecast.failures if forecast else pl.Series([], dtype=pl.String)
    fitted = pl.DataFrame([eligible, failures.alias("failure")]).with_row_index("row")
    reason = pl.coalesce("skip_reason", pl.format("cannot be forecast: {}", "failure"))
    series = series.join(fitted, "series", how="left").with_columns(
        skip_reason=reason, row=pl.when(reason.is_null()).then(pl.col("row").cast(pl.Int64))
    )
    names = sorted({*history.series["host"], *declared, *running})
    return forecast, _chosen(_cells(names, metrics, declared, series), running)


def _cells(
    names: Sequence[str],
    metrics: Collection[str],
    declared: Mapping[str, Declared],
    series: pl.DataFrame,
) -> pl.DataFrame:
    """A row for each workload and metric, with the series and the sizes that speak of it."""
    measured = set(series["host"])
    for entry in declared.values():
        if entry.like and entry.like not in measured:
            raise unknown_name("workload with a history", entry.like, sorted(measured))
    copies = pl.DataFrame(
        [(name, entry.like, entry.times) for name, entry in declared.items()],
        schema={"workload": pl.String, "like": pl.String, "times": pl.Float64},
        orient="row",
    )
    sizes = pl.DataFrame(
        [(name, *size) for name, entry in declared.items() for size in entry.sizes.items()],
        schema={"workload": pl.String, "metric": pl.String, "size": pl.Float64},
        orient="row",
    )
    return (
        pl.DataFrame({"workload": names})
        .join(pl.DataFrame({"metric": list(metrics)}).with_row_index("column"), how="cross")
        .join(copies, "workload", how="left")
        .with_columns(pl.col("times").fill_null(1), host=pl.coalesce("like", "workload"))
        .join(series, ["host", "metric"], how="left")
        .join(sizes, ["workload", "metric"], how="left")
        .join(sizes.rename({"workload": "host", "size": "whole"}), ["host", "metric"], how="left")
        .sort("workload", "column")
    )


def _chosen(cells: pl.DataFrame, running: Collection[str]) -> pl.DataFrame:
    """Choose each cell's `basis`, and from that its `row` and `factor`, or its `problem`."""
    size, measured = pl.col("size"), pl.col("series").is_not_null()
    unsized = cells.filter(pl.col("percent"), pl.col("whole").is_null(), size.is_null())
    if unsized.height:
        host, metric, source = unsized.select("host", "metric", "source").row(0)
        raise CapcastError(
            f"{source} of {host!r} is a percentage, and percentages do not add up; give what 100% "
            f"is in a {metric} column of --workloads, or place by a metric such as cpu_cores"
        )
    scale = pl.when("percent").then(pl.col("whole") / 100).otherwise("scale")
    peak = pl.col("peak") * scale
    overridden = size.is_not_null() & pl.col("like").is_not_null()
    basis = (
        pl.when(pl.col("row").is_not_null() & ~overridden)
        .then(pl.lit("forecast"))
        .when(size.is_not_null())
        .then(pl.lit("size"))
        .when(measured & pl.col("workload").is_in(list(running)))
        .then(pl.lit("peak"))
        .when(~measured & (measured | size.is_not_null()).any().over("workload"))
        .then(pl.lit("typical"))
    )
    factors = {
        "forecast": scale,
        "size": size,
        "peak": peak,
        "typical": peak.fill_null(0).median().over("metric"),
    }
    chosen = pl.coalesce(pl.when(pl.col("basis") == name).then(f) for name, f in factors.items())
    lacking = pl.format("its {} {}", "metric", "skip_reason").fill_null(
        pl.format("it has no history of {}", "metric")
    )
    return cells.with_columns(basis=basis).with_columns(
        row=pl.when(pl.col("basis") == "forecast").then("row"),
        factor=chosen * pl.when(overridden).then(1).otherwise("times"),
        problem=pl.when(pl.col("basis").is_null()).then(lacking + f"; {_CURE}"),
    )


def assumptions(uses: pl.DataFrame, units: Mapping[str, str | None]) -> tuple[str, ...]:
    notes = []
    for (metric,), cells in uses.filter(basis="typical").group_by("metric", maintain_order=True):
        taken = format_quantity(cells["factor"][0] / cells["times"][0], units[metric])
        notes.append(
            f"{some_of(cells['workload'])}: no history of {metric}, so taken to use the fleet's "
            f"median peak, {taken}; declare a size with --workloads."
        )
    if len(held := uses.filter(basis="peak")["workload"]):
        notes.append(
            f"{some_of(held)}: history too short or stopped, so held at the highest use on record; "
            "declare a size with --workloads."
        )
    is_capped = pl.format(ALLOCATED, "metric").is_in(list(units))
    unused = uses.filter(pl.col("size").is_not_null(), ~is_capped, basis="forecast", percent=False)
    if unused.height:
        notes.append(f"{some_of(unused['workload'])}: placed by history, not by the declared size.")
    return tuple(notes)
