"""The past dates at which a backtest pretends that the history ends."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.history import History, SeriesIndex
from capcast.core.time.durations import DAY, HOUR, Duration, format_duration, parse_duration
from capcast.forecasting.eligibility import MIN_SAMPLES
from capcast.forecasting.horizon import Horizon

ORIGINS = 8
MAX_ORIGINS = 1_000
_LEAST_SPREAD = 14 * DAY  # short horizons are spread out, to meet every time of day and week


@dataclass(frozen=True)
class Schedule:
    """Chosen once for a fleet, so that every model and every batch faces the same horizons."""

    horizons: tuple[Horizon, ...]  # the earliest first
    end: int  # of the history
    too_short: str | None = None  # why there are no horizons

    @classmethod
    def of(
        cls,
        history: SeriesIndex,
        length: Duration,
        step: Duration | int,
        *,
        origins: int = ORIGINS,
        every: Duration | None = None,
    ) -> Self:
        """Up to `origins` cut-offs, each with a horizon's length of history before and after it."""
        if not (isinstance(origins, Integral) and 1 <= origins <= MAX_ORIGINS):
            raise CapcastError(f"--origins is from 1 to {MAX_ORIGINS:,}, not {origins!r}")
        ahead = Horizon.of(history.end, length, step)
        span = history.end - int(history.firsts.min())
        needed = ahead.length + max(ahead.length, MIN_SAMPLES * ahead.step)
        room = span - needed
        gap = (
            parse_duration(every)
            if every
            else max(ahead.length, min(room, _LEAST_SPREAD) // origins)
        )
        gap = -(-gap // ahead.step) * ahead.step
        if room < 0:
            return cls((), history.end, _too_short(ahead, needed, span))
        backs = [ahead.length + i * gap for i in range(min(origins, room // gap + 1))]
        return cls(tuple(replace(ahead, start=history.end - b) for b in backs[::-1]), history.end)

    @property
    def overlap(self) -> float:
        """How many horizons share a moment; 1 where they follow each other."""
        first, *later = self.horizons
        return max(first.length / (later[0].start - first.start), 1) if later else 1


def known_at(history: History, cutoff: int) -> History:
    """The history as it stood. It holds only today's capacities, which were not yet known."""
    earlier = history.keep(history.times < cutoff)
    return replace(earlier, series=earlier.series.with_columns(capacity=pl.lit(None, pl.Float64)))


def _too_short(ahead: Horizon, needed: int, span: int) -> str:
    longest = min(span // 2, span - MIN_SAMPLES * ahead.step)
    unit = max(ahead.step, DAY if longest >= DAY else HOUR if longest >= HOUR else 0)
    cure = f"; a horizon of {format_duration(longest // unit * unit)} can be checked"
    return (
        f"too short to check: looking {format_duration(ahead.length)} ahead needs "
        f"{format_duration(needed)} of history, and there is {format_duration(span)}"
    ) + (cure if longest >= unit else "")
