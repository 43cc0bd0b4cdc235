"""`capcast.commit`."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from capcast.api.reading import read_fleet
from capcast.api.verbs import verb
from capcast.core.errors import CapcastError
from capcast.core.history import KEY
from capcast.core.time.clock import shared_zone, to_datetime
from capcast.core.time.durations import HOUR, parse_duration
from capcast.core.wording import and_more
from capcast.forecasting.classical import model_named
from capcast.forecasting.horizon import MAX_LENGTH, Horizon, step_to_plan
from capcast.planning.case import Case
from capcast.planning.clusters.pools import pooled
from capcast.planning.purchasing.commitments import CommitmentPlan, commitments
from capcast.planning.sizing.terms import terms_of
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Progress
from capcast.settings.prices import CommitSpec
from capcast.settings.sizing import SizingSpec

_TOTAL = "all hosts"


@verb(CommitSpec, "source")
def commit(spec: CommitSpec, *, progress: Progress | None = None) -> CommitmentPlan:
    """Say how much of each series' use to commit to, for a `term` at a `discount`."""
    return commit_fleet(read_fleet(spec), spec, progress)


def commit_fleet(fleet: Fleet, spec: CommitSpec, progress: Progress | None) -> CommitmentPlan:
    sources, model, zone = fleet.sources, model_named(spec.model), shared_zone(fleet.series["zone"])
    fleet = fleet.take(fleet.series["planned"].to_numpy())
    if not len(fleet):
        raise CapcastError("no series is known to tell use; name one with --metric")
    if parse_duration(spec.term) > MAX_LENGTH:
        raise CapcastError("--term may be 10 years at most")
    term = Horizon.of(fleet.end, spec.term, max(step_to_plan(fleet.steps, spec.term), HOUR))
    notes = tuple(_gaps(fleet))
    if spec.total:
        fleet = replace(fleet, series=fleet.series.with_columns(pl.lit(_TOTAL).alias(_TOTAL)))
    if label := _TOTAL if spec.total else spec.pool_by:
        plain = SizingSpec()
        fleet = pooled(Case(fleet, terms_of(fleet, plain), term, model), label, plain).fleet
    series = commitments(fleet, term, model, spec, progress)
    if all(each.reason for each in series):
        raise CapcastError(f"{series[0].host} {series[0].metric}: {series[0].reason}")
    start, end = (to_datetime(term.start + length, zone) for length in (0, term.length))
    return CommitmentPlan(series, spec, start, end, fleet, sources, notes)


def _gaps(fleet: Fleet) -> Iterator[str]:
    """A bill often leaves out the hours without use, and those are what loses money."""
    is_patchy = fleet.counts * fleet.steps < 0.9 * (fleet.lasts - fleet.firsts)
    if names := fleet.series.filter(is_patchy).select(KEY).rows():
        yield (
            f"Over a tenth of the samples are missing for {and_more(map(' '.join, names))}. "
            "If nothing was used at those times, write them as 0, or the commitment is too large."
        )
