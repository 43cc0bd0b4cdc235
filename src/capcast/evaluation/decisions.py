"""The track record of decisions: what plans made at past dates promised, and what happened."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from capcast.core.history import KEY, History
from capcast.core.time.clock import time_column
from capcast.core.time.durations import Duration, format_duration
from capcast.evaluation import rules
from capcast.evaluation.advice import PLAIN_RULE, advice_scores
from capcast.evaluation.schedule import ORIGINS, Schedule, known_at
from capcast.evaluation.stretches import places_of, quantiles_between
from capcast.evaluation.trials import ROUNDING, in_order, same_series
from capcast.forecasting.forecast import Model
from capcast.forecasting.horizon import Horizon, step_to_plan
from capcast.planning.sizing.outcomes import fit_on_terms, outcomes
from capcast.planning.sizing.sizes import room_at
from capcast.planning.sizing.terms import terms_of
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress
from capcast.settings.sizing import SizingSpec

SIZERS = {"capcast": "demand", "KRR": "krr", "VPA": "vpa", PLAIN_RULE: "plus_20"}
ALARMS = {"capcast": "alarm", "straight line": "line_alarm"}

_LEAST_SEEN = 0.5  # of a horizon; with less, its peak may well have been missed


@dataclass(frozen=True, eq=False, repr=False)
class TrackRecord:
    """`decisions` has a row for each series and cut-off. If it is empty, `too_short` says why."""

    model: str
    schedule: Schedule
    decisions: pl.DataFrame

    def __repr__(self) -> str:
        if self.too_short:
            return f"<TrackRecord: {self.too_short}>"
        length = format_duration(self.schedule.horizons[0].length)
        return (
            f"<TrackRecord of {self.decisions.height:,} sizes for {length}: "
            f"{self.observed_risk:.1%} ran out, at a promised risk of {self.promised_risk:.1%}>"
        )

    @property
    def too_short(self) -> str | None:
        if not self.decisions.is_empty():
            return None
        return self.schedule.too_short or "too short to check: no series could have been planned"

    @property
    def promised_risk(self) -> float:
        return np.nan if self.too_short else float(self.decisions["risk"].to_numpy().mean())

    @property
    def observed_risk(self) -> float:
        return np.nan if self.too_short else self.sizes()["ran_out_share"][0]

    def sizes(self) -> pl.DataFrame:
        """For each rule, how often its size was too small, and the mean share of it not needed."""
        needed = pl.col("needed")

        def scored(rule: str, size: pl.Expr) -> pl.DataFrame:
            short = needed > size + ROUNDING * size.abs()
            idle = pl.when(size > 0).then((1 - needed / size).clip(0, 1)).otherwise(0)
            return self.decisions.select(
                rule=pl.lit(rule),
                decisions=pl.len(),
                ran_out=short.sum(),
                ran_out_share=short.mean(),
                idle_share=idle.mean(),
            )

        return self._table(scored, SIZERS)

    def alarms(self) -> pl.DataFrame:
        """Alarms for series that had a limit and were under it; `quiet` is none, rightly."""
        crossed = pl.col("needed") >= pl.col("limit")

        def scored(rule: str, raised: pl.Expr) -> pl.DataFrame:
            return self.decisions.filter(raised.is_not_null()).select(
                rule=pl.lit(rule),
                true_alarms=(raised & crossed).sum(),
                false_alarms=(raised & ~crossed).sum(),
                missed=(~raised & crossed).sum(),
                quiet=(~raised & ~crossed).sum(),
            )

        return self._table(scored, ALARMS)

    def advice(self) -> pl.DataFrame:
        """How advice to add and to give back turned out, by resource; see `advice_scores`."""
        return pl.DataFrame() if self.too_short else advice_scores(self.decisions)

    def to_frame(self) -> pl.DataFrame:
        """Every decision, with each rule's size and alarm beside what was needed."""
        if self.too_short:
            return self.decisions
        cutoffs = time_column(self.decisions["cutoff"].to_numpy(), self.decisions["zone"])
        return self.decisions.drop("zone").with_columns(cutoff=cutoffs).sort(*KEY, "cutoff")

    def _table(
        self, scored: Callable[[str, pl.Expr], pl.DataFrame], columns: dict[str, str]
    ) -> pl.DataFrame:
        if self.too_short:
            return pl.DataFrame()
        return pl.concat(scored(rule, pl.col(column)) for rule, column in columns.items())


def track_record(
    history: History | Fleet,
    horizon: Duration,
    model: Model,
    settings: SizingSpec,
    *,
    origins: int = ORIGINS,
    every: Duration | None = None,
    progress: Progress = lambda done, total: None,
) -> TrackRecord:
    """Plan at past dates, as `capcast plan` would have, against today's limits."""
    step = step_to_plan(history.steps, horizon)
    schedule = Schedule.of(history, horizon, step, origins=origins, every=every)
    fleet, parts = Fleet.of(history), []
    terms = terms_of(fleet, settings)
    fleet, terms = fleet.take(terms["planned"].to_numpy()), terms.filter("planned")
    for done, ahead in enumerate(schedule.horizons):
        progress(done, len(schedule.horizons))
        parts += fleet.map(partial(_decisions, ahead, model), terms)
    return TrackRecord(model.name, schedule, in_order(parts))


def _decisions(
    horizon: Horizon, model: Model, history: History, terms: pl.DataFrame
) -> pl.DataFrame:
    """A row for each series that could be planned at one cut-off, and checked afterwards."""
    known = known_at(history, horizon.start)
    if not len(known):
        return pl.DataFrame()
    terms = terms.join(known.series, KEY, "semi", maintain_order="left")
    whole, percentiles = same_series(history, known), terms["percentile"].to_numpy()
    now, end = horizon.start, horizon.start + horizon.length
    seen = np.diff(places_of(whole, [now, end]))[:, 0] * known.steps / horizon.length
    watched = pl.when(pl.col("status").is_in(["ok", "watch", "at_risk"]))
    line = pl.Series(rules.line_peaks(known, horizon)).fill_nan(-np.inf)
    # The model may know a limit that was typed, but not a capacity that the source reported later.
    typed = terms.with_columns(limit=pl.when(whole.series["capacity"].is_null()).then("limit"))
    rows = outcomes(fit_on_terms(known, horizon, model, typed), terms).select(
        *KEY,
        *("unit", "zone", "risk", "percentile", "limit", "status", "breach_probability", "demand"),
        krr=pl.Series(rules.krr_sizes(known, now, percentiles == 100), nan_to_null=True),
        vpa=pl.Series(rules.vpa_sizes(known, now, percentiles == 100), nan_to_null=True),
        needed=pl.Series(quantiles_between(whole, now, end, percentiles / 100)),
        alarm=watched.then(pl.col("status") == "at_risk"),
        line_alarm=watched.then(pl.lit(line) >= pl.col("limit")),
        cutoff=pl.lit(now, pl.Int64),
        resource=known.series["resource"].cast(pl.String),
        surplus="surplus",
        advised=room_at(pl.col("size")),
        plus_20=pl.Series(rules.plus_20_sizes(known, horizon, percentiles), nan_to_null=True),
    )
    return rows.filter(pl.Series(seen >= _LEAST_SEEN)).drop_nulls(list(SIZERS.values()))
