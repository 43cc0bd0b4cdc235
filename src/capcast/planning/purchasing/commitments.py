"""How much cloud use to commit to, for a term at a discount.

One more unit of commitment costs 1 - d all the time, and saves 1 whenever use is above it. So the
best level is the one that use stays under for a share d of the term: its d-quantile.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError
from capcast.core.history import KEY, History
from capcast.core.resources import IS_PERCENT
from capcast.core.time.clock import from_datetime, shared_zone, to_datetime
from capcast.core.time.dates import parse_date
from capcast.core.time.durations import HOUR
from capcast.core.units import parse_quantity_in
from capcast.forecasting.eligibility import skip_reasons
from capcast.forecasting.forecast import Model, fit
from capcast.forecasting.horizon import Horizon
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress
from capcast.settings.prices import CommitSpec, Held

_PATHS = 200


@dataclass(frozen=True)
class Commitment:
    """Amounts are in `unit`. Savings are over the whole term, against paying on demand."""

    host: str
    metric: str
    unit: str | None
    held: float = 0.0  # already, on the first day
    commit: float | None = None  # on top of that
    expected_use: float | None = None  # on average over the term
    utilisation: float | None = None  # the share of the new commitment that is expected to be used
    saving: float | None = None  # expected: in money with a rate, or else in units for an hour
    saving_share: float | None = None  # of what all the use would cost on demand
    loss_probability: float | None = None  # that the new commitment costs more than it saves
    reason: str | None = None  # why there is no answer


@dataclass(frozen=True, eq=False)
class CommitmentPlan:
    series: tuple[Commitment, ...]
    settings: CommitSpec
    start: datetime
    end: datetime
    fleet: Fleet  # the series' samples, summed if they were pooled
    sources: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<CommitmentPlan of {len(self.series):,} series for {self.settings.term}>"

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.series, infer_schema_length=None)


def commitments(
    fleet: Fleet, term: Horizon, model: Model, spec: CommitSpec, progress: Progress | None = None
) -> tuple[Commitment, ...]:
    """For each series. A held commitment must name just one, or it would count twice."""
    zone = shared_zone(fleet.series["zone"])
    holdings: list[list[tuple[float, int]]] = [[] for _ in range(len(fleet))]
    for held in spec.held:
        rows = fleet.series.select(held.selector.matches).to_series().arg_true()
        if len(rows) != 1:
            example = "@".join(fleet.series.select("metric", "host").row(0))
            raise held.selector.missing_from(fleet.series) or CapcastError(
                f"--held {held.amount} fits {len(rows):,} series; name one, as in "
                f"{example}={held.amount}, or add --total"
            )
        amount = parse_quantity_in(held.amount, fleet.series["unit"][rows[0]])
        holdings[rows[0]].append((amount, _steps_left(held, term, zone)))
    listed = pl.DataFrame({"row": range(len(fleet))})
    work = partial(_batch, term, model, spec.discount, spec.rate or 1, holdings)
    found = (each for batch in fleet.map(work, listed, progress=progress) for each in batch)
    return tuple(sorted(found, key=lambda each: (-(each.saving or 0), each.host, each.metric)))


def _steps_left(held: Held, term: Horizon, zone: str | None) -> int:
    if held.until is None:
        return term.steps
    now = to_datetime(term.start, zone)
    end = from_datetime(parse_date(held.until, now, ahead=True, where="--held"), zone)
    if end <= term.start:
        raise CapcastError(f"--held {held.amount} ended before the history did; leave it out")
    return -((term.start - end) // term.step)


def _batch(
    term: Horizon,
    model: Model,
    discount: float,
    rate: float,
    holdings: Sequence[Sequence[tuple[float, int]]],
    batch: History,
    rows: pl.DataFrame,
) -> list[Commitment]:
    """One series at a time, since a term's paths are large."""
    is_amount = batch.series.select(~IS_PERCENT & pl.col("additive")).to_series()
    found, too_short = [], skip_reasons(batch, term)
    for at, (host, metric, unit) in enumerate(batch.series.select(*KEY, "unit").iter_rows()):
        held = np.zeros(term.steps)
        for amount, steps in holdings[rows["row"][at]]:
            held[:steps] += amount
        one = batch.take(slice(at, at + 1))
        reason = too_short[at] if is_amount[at] else "it is not an amount that can be paid for"
        if reason is None:
            forecast = fit(_billed(one, term), term, model)
            reason = forecast.failures[0]
        if reason is not None:
            found.append(Commitment(host, metric, unit, float(held[0]), reason=reason))
            continue
        use, is_count = forecast.paths(_PATHS)[0], not (one.values % 1).any()
        figures = _terms(use, held, discount, term.length / HOUR * rate, whole=is_count)
        found.append(Commitment(host, metric, unit, float(held[0]), *figures))
    return found


def _billed(one: History, term: Horizon) -> History:
    """Each step's mean, since a bill counts that and not the step's peak."""
    if one.steps[0] >= term.step:
        return one
    steps, place = np.unique((one.times - term.start) // term.step, return_inverse=True)
    means = np.bincount(place, one.values) / np.bincount(place)
    return History(one.series, np.array([0, len(steps)]), term.start + steps * term.step, means)


def _terms(
    use: Floats, held: Floats, discount: float, worth: float, *, whole: bool = False
) -> tuple[float, float, float | None, float, float, float]:
    """From `use[path, step]`. `worth` is the price on demand of one unit for the whole term."""
    uncovered = np.maximum(use - held, 0)
    best = float(np.quantile(uncovered, discount))
    level = float(round(best) if whole or best >= 100 else f"{best:.3g}")
    used = np.minimum(uncovered, level).mean(1)
    gains, mean = used - (1 - discount) * level, float(use.mean())
    return (
        level,
        mean,
        float(used.mean() / level) if level else None,
        float(gains.mean() * worth),
        float(gains.mean() / mean) if mean > 0 else 0.0,
        float((gains < 0).mean()),
    )
