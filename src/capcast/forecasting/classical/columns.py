"""Which columns of a grid hold a series' own history."""

from capcast.core.arrays import Floats, Ints, Mask
from capcast.core.time.durations import Duration, parse_duration
from capcast.forecasting.grid import Grid


def spans_of(seen: Mask) -> Ints:
    """The steps from each row's first sample to the horizon, which no padding changes."""
    return seen.shape[1] - seen.argmax(axis=1)


def steps_in(duration: Duration, past: Grid) -> int:
    return -(-parse_duration(duration) // past.horizon.step)


def in_window(past: Grid, window: Duration | None) -> Floats:
    return past.values if window is None else past.values[:, -steps_in(window, past) :]
