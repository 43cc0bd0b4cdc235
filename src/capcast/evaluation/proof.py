"""A plan's own track record: its method, tried at past dates of the series that it planned."""

from dataclasses import dataclass

import numpy as np

from capcast.core.history import KEY
from capcast.core.time.durations import DAY, HOUR, MICROSECOND
from capcast.evaluation.decisions import TrackRecord, track_record
from capcast.planning.plan import Plan

MOST_SERIES = 500

_SHORTER = (365 * DAY, 180 * DAY, 90 * DAY, 30 * DAY, 14 * DAY, 7 * DAY, 3 * DAY, DAY, 6 * HOUR)
_HORIZONS_IN_HISTORY = 4


@dataclass(frozen=True, eq=False)
class Proof:
    record: TrackRecord
    too_short: str | None  # why the plan's own horizon cannot be checked; `record` may be shorter
    series: int  # those tried: all that are eligible, or a seeded sample of them
    eligible: int  # those with a limit, unless none has one


def proof_of(plan: Plan) -> Proof:
    basis, limited = plan.basis, plan.outcomes.drop_nulls("limit")
    outcomes = (limited if limited.height else plan.outcomes).sort(KEY)
    sample = outcomes[np.random.default_rng(0).permutation(outcomes.height)[:MOST_SERIES]]
    history = basis.case.of_keys(sample).fleet.whole()
    settings = basis.settings.at_limits(sample)

    def tried(length: int) -> TrackRecord:
        return track_record(history, length * MICROSECOND, basis.method, settings)

    record = tried(basis.horizon.length)
    span = history.end - int(history.firsts.min())
    longest = min(span // _HORIZONS_IN_HISTORY, basis.horizon.length - 1)
    shorter = [length for length in _SHORTER if basis.horizon.step <= length <= longest]
    checked = tried(shorter[0]) if record.too_short and shorter else record
    return Proof(checked, record.too_short, sample.height, outcomes.height)
