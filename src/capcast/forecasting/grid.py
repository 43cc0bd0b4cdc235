"""History as models see it: peaks per step of each host's own clock."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capcast.core.arrays import Floats, Ints
from capcast.core.history import History
from capcast.core.resources import STOPS_AT_100
from capcast.core.time.clock import Times, to_clock, to_instants
from capcast.core.time.durations import DAY, WEEK
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.strays import without_strays
from capcast.runtime.compiled import kernel

MAX_LOOK_BACK = 2 * 364 * DAY
MAX_COLUMNS = 20_000  # or six weeks, where the step is so short that those are more
_FULL = pl.when(STOPS_AT_100).then(100.0).otherwise("capacity")


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows are the series of `history`; the last column ends where the horizon starts.

    NaN is a gap. Rows are padded with NaN to the longest, so no answer may depend on the width.
    """

    history: History
    horizon: Horizon
    values: Floats
    origins: Times  # the clock time at which each series' first future step starts
    capacities: Floats  # NaN where unknown
    strays: Ints  # [series, Stray]: how many samples were left out of `history`

    @classmethod
    def of(cls, history: History, horizon: Horizon, capacities: Floats | None = None) -> Self:
        """Grid the samples before `horizon.start`. Steps of a day or more start at midnight."""
        stated = history.series.select(_FULL).to_series().to_numpy()
        capacities = stated if capacities is None else np.where(capacities > 0, capacities, stated)
        history, strays = without_strays(history, horizon.start, capacities)
        step, zones = horizon.step, history.series["zone"]
        clock, ends = history.times, np.empty(len(history), np.int64)
        for zone in zones.unique():
            rows = zones.eq_missing(zone).to_numpy()
            ends[rows] = to_clock(np.array([horizon.start - 1]), zone)[0] + 1
            if zone not in (None, "UTC"):
                clock = np.where(rows.repeat(history.counts), to_clock(history.times, zone), clock)
        # A sample that is a little late for its step does not open the next one.
        edge = min(step, DAY)
        slack = np.minimum(history.steps, edge) - 1
        origins = -(-(ends - slack.clip(0)) // edge) * edge

        span = min(int((origins - clock[history.offsets[:-1]]).max(initial=1)), MAX_LOOK_BACK)
        width = min(max(-(-span // step), 1), max(MAX_COLUMNS, 6 * WEEK // step))
        values = np.full((len(history), width), np.nan)
        _keep_peaks(history.offsets, clock, history.values, ends, origins, step, values)
        return cls(history, horizon, values, origins, capacities, strays)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def series(self) -> pl.DataFrame:
        return self.history.series

    @property
    def steps_a_day(self) -> int:
        """1 for steps of a day or more."""
        return max(DAY // self.horizon.step, 1)

    @cached_property
    def lowest(self) -> Floats:
        """NaN for a series with no sample here."""
        return np.fmin.reduce(self.values, axis=1)

    @property
    def floors(self) -> Floats:
        """Use is not below zero, unless the series has shown that it can be."""
        return np.where(self.lowest < 0, -np.inf, 0.0)

    @property
    def ceilings(self) -> Floats:
        """The capacity, or 100 for a percentage, unless the series has lately been above it."""
        ceilings = self.series.select(_FULL.fill_null(np.inf)).to_series().to_numpy()
        lately = np.fmax.reduce(self.values[:, -7 * self.steps_a_day :], axis=1)
        return np.where(lately > 1.02 * ceilings, np.inf, ceilings)

    def instants(self, steps: NDArray[Any]) -> Times:
        """When `steps[series or one, any]` have passed since the origin."""
        clock = self.origins[:, None] + np.round(steps * self.horizon.step).astype(np.int64)
        zones = self.series["zone"]
        for zone in zones.drop_nulls().unique():
            rows = zones.eq_missing(zone).to_numpy()
            clock[rows] = to_instants(clock[rows], zone)
        return clock

    def take(self, rows: slice | NDArray[Any]) -> Self:
        return replace(
            self,
            history=self.history.take(rows),
            values=self.values[rows],
            origins=self.origins[rows],
            capacities=self.capacities[rows],
            strays=self.strays[rows],
        )


def last_columns(values: Floats, width: int) -> Floats:
    """The last `width` columns, with NaN before a shorter past."""
    recent = values[:, -width:]
    return np.pad(recent, ((0, 0), (width - recent.shape[1], 0)), constant_values=np.nan)


@kernel
def _keep_peaks(
    offsets: Ints,
    clock: Times,
    samples: Floats,
    ends: Times,
    origins: Times,
    step: int,
    peaks: Floats,
) -> None:
    """One pass over the samples. An unfinished last step looks a whole step back for its peak."""
    last = peaks.shape[1] - 1
    for row in range(len(origins)):
        column, opens = last, origins[row] - step
        unfinished = origins[row] > ends[row]
        for i in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            time, value = clock[i], samples[i]
            if time >= ends[row]:
                continue
            if not opens <= time < opens + step:
                column = min(last + 1 + (time - origins[row]) // step, last)
                opens = origins[row] - (last + 1 - column) * step
            if column < 0:
                break
            if not peaks[row, column] >= value:
                peaks[row, column] = value
            if unfinished and time >= ends[row] - step and not peaks[row, last] >= value:
                peaks[row, last] = value
