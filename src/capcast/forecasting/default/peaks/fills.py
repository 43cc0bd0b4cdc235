"""A fill in progress: the latest samples rise along a line, to a height not seen just before."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.core.time.clock import Times
from capcast.core.time.durations import DAY
from capcast.forecasting.samples import Samples
from capcast.runtime.compiled import kernel

_LONGEST, _PRECEDENT = 14 * DAY, 8 * DAY
_FEWEST_SAMPLES = 4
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
    def of(cls, samples: Samples, heights: Floats) -> Self:
        found = np.zeros((5, len(samples)))
        _clearest_rise(*samples.arrays, heights, found)
        rate, age, clarity, pace, novelty = found
        # A morning's climb or a nightly dump is as straight, but it was seen before.
        certainty = ((clarity - 5) / 7).clip(0, 1) * (3 * novelty).clip(0, 1)
        return cls(certainty, rate, age, clarity, pace)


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
