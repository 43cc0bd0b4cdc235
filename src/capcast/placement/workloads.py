"""The workloads to place: where each one's future use comes from, or why none is known."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.errors import CapcastError, unknown_name
from capcast.core.history import History
from capcast.core.units import format_quantity
from capcast.core.wording import some_of
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.fitting import fit
from capcast.forecasting.forecast import Forecast, Model
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS
from capcast.placement.metrics import additive_series
from capcast.placement.request import Declared
from capcast.placement.solver.problem import NONE

MAX_WORKLOADS = 30_000
_CURE = "declare its size with --workloads"


@dataclass(frozen=True, eq=False)
class Workloads:
    """A workload's use of a metric is `factors` times the forecast's row, or `factors` alone."""

    names: tuple[str, ...]
    forecast: Forecast | None
    rows: Ints  # [workload, metric], or NONE
    factors: Floats
    unknown: Mapping[str, str]  # the workloads that are left out, with the reason
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        history: History,
        horizon: Horizon,
        model: Model,
        metrics: Mapping[str, str | None],
        declared: Mapping[str, Declared],
        running: Collection[str] = (),
    ) -> Self:
        """`running` workloads take room whatever is known of them, so none is left out."""
        names = sorted({*history.series["host"], *declared, *running})
        if len(names) > MAX_WORKLOADS:
            raise CapcastError(
                f"{len(names):,} workloads are more than the {MAX_WORKLOADS:,} that can be placed "
                "at once; take a cluster at a time with --host"
            )
        forecast, series = _forecast(history, horizon, model, additive_series(history, metrics))
        uses = _uses(_cells(names, metrics, declared, series), running)
        unknown = uses.drop_nulls("problem").unique("workload", keep="first", maintain_order=True)
        for name, problem in unknown.select("workload", "problem").iter_rows():
            if name in running:
                raise CapcastError(f"{name!r} is in the current placement, but {problem}")
        uses = uses.join(unknown, "workload", how="anti", maintain_order="left")
        return cls(
            tuple(uses["workload"].unique(maintain_order=True)),
            forecast,
            uses["row"].fill_null(NONE).to_numpy().reshape(-1, len(metrics)),
            uses["factor"].to_numpy().reshape(-1, len(metrics)),
            dict(unknown.select("workload", "problem").iter_rows()),
            _notes(uses, metrics),
        )

    def __len__(self) -> int:
        return len(self.names)

    def demand(self, percentile: float) -> Floats:
        """[workload, metric, LEVELS]: the distribution of that percentile over the horizon."""
        demands, measured = np.ones((*self.rows.shape, len(LEVELS))), self.rows != NONE
        if self.forecast:
            demands[measured] = self.forecast.demand(percentile).quantiles[self.rows[measured], -1]
        return demands * self.factors[..., None]


def forecast_of(history: History, horizon: Horizon, model: Model) -> Forecast | None:
    return fit(history, horizon, model) if len(history) else None


def _forecast(
    history: History, horizon: Horizon, model: Model, series: pl.DataFrame
) -> tuple[Forecast | None, pl.DataFrame]:
    """Forecast the series that allow it, and give each its `row`, or else an `skip_reason`."""
    rows = series["series"].to_numpy()
    peaks = history.peaks[rows]
    series = series.with_columns(skip_reasons(history, horizon)[rows], peak=peaks.clip(0))
    eligible = series.filter(pl.col("skip_reason").is_null())["series"].unique().sort()
    forecast = forecast_of(history.take(eligible.to_numpy()), horizon, model)
    failures = forecast.failures if forecast else pl.Series([], dtype=pl.String)
    fitted = pl.DataFrame([eligible, failures.alias("failure")]).with_row_index("row")
    skip_reason = pl.coalesce("skip_reason", pl.format("cannot be forecast: {}", "failure"))
    return forecast, series.join(fitted, "series", how="left").with_columns(
        skip_reason=skip_reason,
        row=pl.when(skip_reason.is_null()).then(pl.col("row").cast(pl.Int64)),
    )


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


def _uses(cells: pl.DataFrame, running: Collection[str]) -> pl.DataFrame:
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


def _notes(uses: pl.DataFrame, units: Mapping[str, str | None]) -> tuple[str, ...]:
    """Say what was assumed."""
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
    unused = uses.filter(pl.col("size").is_not_null(), basis="forecast", percent=False)
    if unused.height:
        notes.append(f"{some_of(unused['workload'])}: placed by history, not by the declared size.")
    return tuple(notes)
