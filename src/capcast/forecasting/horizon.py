"""The stretch of future to forecast, chosen once for a whole fleet."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Ints
from capcast.core.errors import CapcastError
from capcast.core.time.clock import Times
from capcast.core.time.durations import (
    DAY,
    HOUR,
    MINUTE,
    Duration,
    format_duration,
    parse_duration,
    refuse_months_as_minutes,
)

MAX_STEPS = 50_000
MAX_LENGTH = 10 * 366 * DAY
_HOURS = [0.25, 1, 3, 6, 12, 18, 24, 36]
_DAYS = [*range(2, 8), 9, 11, 14, 17, 21, 24, 28, 31, 35, 38]
_WEEKS = [*range(6, 26), *range(26, 52, 2), *range(52, 104, 4), *range(104, 550, 26)]
LEADS = (np.r_[_HOURS, np.multiply(24, _DAYS), np.multiply(168, _WEEKS)] * HOUR).astype(np.int64)
"""The lead times at which demand is worked out, the same for every horizon."""
_USUAL_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, DAY)


@dataclass(frozen=True)
class Horizon:
    start: int  # the instant at which the history ends
    step: int
    steps: int

    @classmethod
    def of(cls, start: int, length: Duration, step: Duration | int) -> Self:
        span = parse_duration(length)
        width = step if isinstance(step, int) else parse_duration(step)
        if width < MINUTE or (DAY % width and width % DAY):
            raise CapcastError(
                f"a step of {format_duration(width)} does not fit the day; "
                "use a minute or more that divides it, such as 5m or 1h, or whole days"
            )
        refuse_months_as_minutes(length, min(3 * width, 25 * MINUTE))
        steps = -(-span // width)
        if span > MAX_LENGTH or steps > MAX_STEPS:
            raise CapcastError(
                f"a horizon may have {MAX_STEPS:,} steps and 10 years, not {steps:,} steps and "
                f"{format_duration(span)}; shorten --horizon or lengthen --step"
            )
        return cls(start, width, steps)

    @property
    def length(self) -> int:
        return self.step * self.steps

    @property
    def knots(self) -> Ints:
        """After how many steps demand is worked out: at each of LEADS, and at the end."""
        return np.unique(np.minimum(-(-np.r_[1, LEADS] // self.step), self.steps))


def step_to_show(sample_steps: Times, length: Duration) -> int:
    """A step for reading a forecast: minutes for hours ahead, hours for weeks, days beyond."""
    span = parse_duration(length)
    wanted = MINUTE if span < 12 * HOUR else HOUR if span <= 31 * DAY else DAY
    return _usual_step(sample_steps, wanted)


def step_to_plan(sample_steps: Times, length: Duration) -> int:
    """A step for decisions: an hour, so that a nightly peak keeps its time, or the samples' own."""
    span = parse_duration(length)
    wanted = MINUTE if span < 12 * HOUR else HOUR if span <= 2 * 366 * DAY else DAY
    return _usual_step(sample_steps, wanted)


def _usual_step(sample_steps: Times, wanted: int) -> int:
    """The first round step from `wanted` up in which most series have a sample."""
    known = sample_steps[sample_steps > 0]
    needed = max(wanted, 0.9 * np.quantile(known, 0.5, method="lower") if len(known) else 0)
    return next((step for step in _USUAL_STEPS if step >= needed), DAY)
