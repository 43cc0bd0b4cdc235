"""Series thinned to what a chart can show. Thinning keeps the peaks, and a gap stays a gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.core.history import KEY, History
from capcast.core.time.clock import Times, to_clock
from capcast.core.time.durations import DAY, HOUR, MINUTE, WEEK
from capcast.forecasting.forecast import Forecast

POINTS = 720
BAND_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)

_GAP = 2.5  # steps without a sample
_MOST_GAPS = 40
_PAST_WIDTHS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, DAY, WEEK)
# Bands that swing between night and day are a blur, so beyond hours they go by whole days.
_BAND_WIDTHS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, DAY, 2 * DAY, WEEK)


@dataclass(frozen=True, eq=False)
class Bands:
    """For each stretch of `width`, the highest that each quantile of its steps gets."""

    times: Times
    values: Floats  # [time, one of BAND_LEVELS]
    width: int


@dataclass(frozen=True, eq=False)
class Sketch:
    """Times are on the host's own clock. The values are real samples, with NaN at each gap."""

    host: str
    metric: str
    unit: str | None
    zone: str | None
    capacity: float | None
    times: Times
    values: Floats
    gaps: Times  # [gap, from and to], for the longest few
    bands: Bands | None


def sketches(
    drawn: History | Forecast, points: int = POINTS, rows: Sequence[int] | None = None
) -> list[Sketch]:
    """Each series, or those at `rows`, in about so many points. It is meant for a few series."""
    history = drawn if isinstance(drawn, History) else drawn.past.history
    bands = [None] * len(history) if isinstance(drawn, History) else _bands(drawn, points // 3)
    facts, found = history.series.select(*KEY, "unit", "zone", "capacity"), []
    for row in range(len(history)) if rows is None else rows:
        host, metric, unit, zone, capacity = facts.row(row)
        samples = slice(*history.offsets[row : row + 2])
        times, values, gaps = _thinned(
            history.times[samples], history.values[samples], history.steps[row], points
        )
        times, gaps = to_clock(times, zone), to_clock(gaps, zone)
        found.append(Sketch(host, metric, unit, zone, capacity, times, values, gaps, bands[row]))
    return found


def peak_places(times: Times, values: Floats, width: int) -> Ints:
    """Where the values are highest in each stretch of `width` that has any."""
    starts = _stretch_starts(times, width)
    highest = np.maximum.reduceat(values, starts).repeat(np.diff(starts, append=len(values)))
    peaks = np.flatnonzero(values == highest)
    return peaks[peaks.searchsorted(starts)]


def width_for(span: int, points: int, widths: tuple[int, ...] = _PAST_WIDTHS) -> int:
    """The shortest round length that cuts the span into at most so many stretches."""
    return next((w for w in widths if span <= w * points), WEEK * -(-span // (WEEK * points)))


def _thinned(times: Times, values: Floats, step: int, points: int) -> tuple[Times, Floats, Times]:
    width = width_for(times[-1] - times[0], points)
    before = _before_gaps(times, step, width)
    kept = np.unique(np.r_[peak_places(times, values, width), before, before + 1, len(times) - 1])
    breaks, gaps = kept.searchsorted(before) + 1, np.c_[times[before], times[before + 1]]
    longest = np.argsort(gaps[:, 0] - gaps[:, 1], kind="stable")[:_MOST_GAPS]
    return (
        np.insert(times[kept], breaks, times[before] + 1),
        np.insert(values[kept], breaks, np.nan),
        gaps[np.sort(longest)],
    )


def _before_gaps(times: Times, step: int, width: int) -> Ints:
    """The last sample before each gap that is wide enough to see.

    A stretch that was simply sampled less often, as old data is, has no gaps.
    """
    waits = np.diff(times)
    around = np.pad(waits, 1)
    is_regular = np.isclose(around[:-2], waits, 0.05) | np.isclose(around[2:], waits, 0.05)
    return np.flatnonzero((waits > max(_GAP * step, width)) & ~is_regular)


def _bands(forecast: Forecast, points: int) -> list[Bands | None]:
    horizon = forecast.past.horizon
    width = max(width_for(horizon.length, points, _BAND_WIDTHS), horizon.step)
    offsets = np.arange(horizon.steps) * horizon.step
    starts = _stretch_starts(offsets, width)
    highest = np.maximum.reduceat(forecast.quantiles(BAND_LEVELS), starts, axis=1)
    # The last stretch is drawn to its end.
    edges, highest = np.r_[offsets[starts], horizon.length], np.hstack([highest, highest[:, -1:]])
    return [
        Bands(origin + edges, values, width) if np.isfinite(values).all() else None
        for origin, values in zip(forecast.past.origins, highest, strict=True)
    ]


def _stretch_starts(times: Times, width: int) -> Ints:
    stretches = times // width
    return np.flatnonzero(np.r_[True, stretches[1:] != stretches[:-1]])
