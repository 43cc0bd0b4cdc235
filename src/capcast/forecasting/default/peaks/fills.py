"""A fill in progress: the latest samples rise along a line, to a height not seen just before."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints, Mask
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY, HOUR, MINUTE
from capcast.forecasting.default.ordered import median_of_seen
from capcast.forecasting.samples import Samples
from capcast.runtime.compiled import kernel

_LONGEST, _PRECEDENT = 14 * DAY, 8 * DAY
_FEWEST_SAMPLES = 4
_USUAL_DAYS, _FINEST_SLOT = (_LONGEST + _PRECEDENT) // DAY, 5 * MINUTE
_SLIP = 1.25 * HOUR / DAY  # by which a job may start early, as when the clocks change
_TOO_FINE = 0.002  # of the series' height: a line is no clearer for being straighter than this


@dataclass(frozen=True, eq=False)
class Fills:
    """Each is [series], of the stretch up to now that rises most clearly."""

    certainty: Floats  # from 0, where no fill shows, to 1
    rate: Floats  # a day, in the series' heights
    age: Floats  # in days
    clarity: Floats  # the rise over the scatter about its line
    pace: Floats  # of the last few samples, against the rate

    @classmethod
    def of(cls, samples: Samples, heights: Floats, is_storage: Mask) -> Self:
        """A disk's nightly dump may hide a fill, so it is also sought with that taken out."""
        found = _rises(samples, heights)
        if len(rows := np.flatnonzero(is_storage & (samples.steps < DAY) & (samples.spans > 3))):
            hidden = _rises(_less_usual_day(samples, rows), heights[rows])
            hidden[0] *= (3 * (hidden[2] / _SLIP - 1)).clip(0, 1)
            found[:, rows] = np.where(hidden[0] > found[0, rows], hidden, found[:, rows])
        return cls(*found)


def _rises(samples: Samples, heights: Floats) -> Floats:
    """[field of Fills, series]"""
    found = np.zeros((5, len(samples)))
    _clearest_rise(*samples.arrays, heights, found)
    rate, age, clarity, pace, novelty = found
    # A morning's climb or a nightly dump is as straight, but it was seen before.
    certainty = ((clarity - 5) / 7).clip(0, 1) * (3 * novelty).clip(0, 1)
    return np.array([certainty, rate, age, clarity, pace])


def _less_usual_day(samples: Samples, rows: Ints) -> Samples:
    """The last weeks' samples of these series, each less the median for its time of day."""
    stops, steps = samples.stops[rows], samples.steps[rows]
    counts = np.minimum(stops - samples.starts[rows], _USUAL_DAYS * DAY // steps)
    edges, row = counts.cumsum(), np.arange(len(rows)).repeat(counts)
    places = np.arange(len(row)) + (stops - edges)[row]
    times, values = samples.times[places], samples.values[places]
    days, rest = np.divmod((samples.times[stops - 1] + steps // 2)[row] - times, DAY)
    slots = rest // steps.clip(_FINEST_SLOT)[row]
    table = np.full((len(rows), slots.max() + 1, _USUAL_DAYS), np.nan)
    table[row, slots, days.clip(max=_USUAL_DAYS - 1)] = values
    return Samples(times, values - median_of_seen(table)[row, slots], edges - counts, edges, steps)


@kernel
def _clearest_rise(
    times: Times,
    values: Floats,
    starts: Ints,
    stops: Ints,
    ends: Times,
    heights: Floats,
    found: Floats,
) -> None:
    """Least squares on the last n samples for every n, from running sums: one pass a series."""
    for row in range(len(starts)):
        last = first = stops[row] - 1
        sum_t = sum_tt = sum_x = sum_tx = sum_xx = 0.0
        for i in range(last, starts[row] - 1, -1):
            n = last - i + 1
            if ends[row] - times[i] > _LONGEST:
                break
            t, x = (times[i] - times[last]) / DAY, (values[i] - values[last]) / heights[row]
            sum_t, sum_tt, sum_x = sum_t + t, sum_tt + t * t, sum_x + x
            sum_tx, sum_xx = sum_tx + t * x, sum_xx + x * x
            spread, joint = n * sum_tt - sum_t * sum_t, n * sum_tx - sum_t * sum_x
            if n >= _FEWEST_SAMPLES and joint > 0 and spread > 0:
                rate = joint / spread
                squares = max(n * sum_xx - sum_x * sum_x - rate * joint, 0.0) / (n * (n - 2))
                clarity = -t * rate * (1 - 2.5 / n) / np.sqrt(squares + _TOO_FINE**2)
                if clarity > found[2, row]:
                    found[0, row], found[1, row], found[2, row], first = rate, -t, clarity, i
        if first < last:
            per_day, lately = found[0, row] * heights[row], last - max((last - first) // 5, 1)
            days = max(times[last] - times[lately], 1) / DAY
            found[3, row] = (values[last] - values[lately]) / (per_day * days)
            before, i = values[first], first
            while i >= starts[row] and times[first] - times[i] <= _PRECEDENT:
                before, i = max(before, values[i]), i - 1
            found[4, row] = (values[last] - before) / (per_day * found[1, row])
