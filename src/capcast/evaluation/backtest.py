"""A backtest's results: every model on the same series, from the same cut-offs."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from capcast.core.history import KEY
from capcast.core.provenance import Provenance
from capcast.core.time.durations import format_duration
from capcast.evaluation.decisions import TrackRecord
from capcast.evaluation.schedule import Schedule
from capcast.evaluation.trials import lead_bands
from capcast.evaluation.verdict import Verdict, contest, judge
from capcast.forecasting.classical import BASELINE

_FITTED = pl.col("failure").is_null()


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    schedule: Schedule
    level: float  # of the intervals whose coverage is counted
    trials: pl.DataFrame
    skipped: pl.DataFrame  # host and metric of the series that no cut-off could score
    decisions: TrackRecord | None = None
    notes: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        horizons, series = self.schedule.horizons, self.trials.n_unique(KEY)
        return (
            f"<Backtest of {series:,} series, {format_duration(horizons[0].length)} ahead from "
            f"{len(horizons)} cut-offs. {self.verdict}>"
        )

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.trials, BASELINE, self.schedule.overlap)

    @property
    def leads(self) -> list[str]:
        """The ends of the bands of lead time, each with a column `coverage_to_LEAD`."""
        return list(lead_bands(self.schedule.horizons[0]))

    def to_frame(self) -> pl.DataFrame:
        """Scores for each model and series, over the trials that the model could fit."""
        scores = self._grouped("model", *KEY, "unit").agg(
            *self._counts(),
            *self._errors(),
            *self._coverages(),
            pl.col("failure").drop_nulls().last(),
        )
        return scores.sort(KEY, maintain_order=True)

    def summary(self) -> pl.DataFrame:
        """A row a model, the best first, in figures that have no unit.

        `relative_loss` is quantile loss over the baseline's, and `mase` is the median series'.
        """
        totals = self._grouped("model").agg(
            *self._counts(), *self._coverages(), pl.col("seconds").sum()
        )
        ratios = [contest(self.trials, model, BASELINE).ratio for model in totals["model"]]
        mase = self.to_frame().group_by("model").agg(pl.col("mase").median())
        return (
            totals.with_columns(relative_loss=pl.Series(ratios).fill_nan(None))
            .join(mase, on="model", maintain_order="left")
            .sort("relative_loss", nulls_last=True, maintain_order=True)
        )

    def by_metric(self) -> pl.DataFrame:
        """Errors for each metric and model, since errors in different units do not add up."""
        errors = self._grouped("metric", "unit", "model").agg(*self._counts(), *self._errors())
        return errors.drop("mase").sort("metric", "unit", maintain_order=True)

    def _grouped(self, *keys: str) -> pl.dataframe.group_by.GroupBy:
        return self.trials.group_by(keys, maintain_order=True)

    def _counts(self) -> list[pl.Expr]:
        return [pl.len().alias("trials"), (~_FITTED).sum().alias("failed")]

    def _errors(self) -> list[pl.Expr]:
        scaled = pl.col("absolute") / pl.col("naive_error")
        return [
            _per_step(pl.col("absolute")).alias("mae"),
            _per_step(pl.col("squared")).alias("mse"),
            _per_step(scaled).alias("mase"),
            _per_step(pl.col("loss")).alias("quantile_loss"),
        ]

    def _coverages(self) -> list[pl.Expr]:
        bands = ["", *(f"_to_{lead}" for lead in self.leads)]
        return [
            _per_step(pl.col(f"covered{band}"), f"steps{band}").alias(f"coverage{band}")
            for band in bands
        ]


def _per_step(total: pl.Expr, steps: str = "steps") -> pl.Expr:
    counted = _FITTED & total.is_not_null()
    return (total.filter(counted).sum() / pl.col(steps).filter(counted).sum()).fill_nan(None)
