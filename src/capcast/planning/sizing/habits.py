"""How each series has behaved, in the figures that a reason quotes. No decision rests on them."""

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints, Mask
from capcast.core.history import History
from capcast.core.time.durations import DAY, HOUR, WEEK
from capcast.forecasting.grid import Grid, last_columns
from capcast.forecasting.strays import Stray

LATELY = 28  # days
STRAYS = tuple(f"strays:{kind.name}" for kind in Stray)
_WEEKS = 12
_OUTLINE = 10


def outlines(history: History) -> Floats:
    """[series, part]: the peak of each tenth of the samples."""
    edges = history.offsets[:-1, None] + history.counts[:, None] * np.arange(_OUTLINE) // _OUTLINE
    return np.maximum.reduceat(history.values, edges.ravel()).reshape(len(history), _OUTLINE)


def habits(past: Grid, outline: Floats, limits: Floats) -> pl.DataFrame:
    """A row a series. A habit that it does not have is null."""
    day, history = past.steps_a_day, past.history
    steps = last_columns(past.values, LATELY * day)
    days = last_columns(_peaks(past.values, day, 7 * _WEEKS), 7 * _WEEKS)
    lately, weeks = days[:, -LATELY:], _peaks(days, 7, _WEEKS)
    span = (history.lasts - history.firsts + history.steps) / DAY
    usual = _median(lately)
    before, after, step_day = _level_shift(days)
    with np.errstate(divide="ignore", invalid="ignore"):
        overall = _slope(outline, 0.85) * _OUTLINE / span
        brief = np.where(span < LATELY, overall, np.nan)
        sparse = np.where(history.steps > WEEK, 7 * overall, np.nan)
        figures = {
            "span": span,
            "usual": usual,
            "highest": np.fmax.reduce(lately, axis=1),
            "highest_at": _clock(past, steps, np.nan_to_num(steps, nan=-np.inf).argmax(1)),
            "days_over": (lately >= limits[:, None]).sum(1),
            "days_seen": (~np.isnan(lately)).sum(1),
            "daily_growth": _first_known(_slope(days[:, -14:], 0.85), brief),
            "weekly_growth": _first_known(_slope(weeks, 0.6), sparse),
            "before": before,
            "after": after,
            "shifted_at": past.origins - (days.shape[1] - step_day) * DAY,
            "cleared": _is_cleared(lately),
            "weekday": _weekday(past, steps, usual),
            "hour": _hour(past, steps),
            **_unseen_times(past, steps),
            **dict(zip(STRAYS, past.strays.T, strict=True)),
        }
    return pl.DataFrame(figures, nan_to_null=True)


def _slope(peaks: Floats, agreement: float) -> Floats:
    """The median slope over all pairs, where enough of them agree and it adds up to something."""
    first, second = np.triu_indices(peaks.shape[1], 1)
    slopes = (peaks[:, second] - peaks[:, first]) / (second - first)
    pairs, slope = (~np.isnan(slopes)).sum(1), _median(slopes)
    lead = np.abs((slopes > 0).sum(1) - (slopes < 0).sum(1))
    # With few pairs, chance alone agrees often.
    clear = (pairs >= 6) & (lead >= np.where(pairs < 15, 1, agreement) * pairs)
    matters = np.abs(slope) * peaks.shape[1] > 0.005 * np.abs(_median(peaks))
    return np.where(clear & matters, slope, np.nan)


def _level_shift(days: Floats) -> tuple[Floats, Floats, Ints]:
    """The levels before and after a jump that is most of all the change, and its first day."""

    def rises(values: Floats) -> Floats:
        least_after = np.fmin.accumulate(values[:, ::-1], axis=1)[:, ::-1]
        return least_after[:, 1:] - np.fmax.accumulate(values, axis=1)[:, :-1]

    # The new level must have held for three days.
    gaps = np.nan_to_num(np.fmax(rises(days), rises(-days)))[:, :-2]
    first = gaps.argmax(1) + 1
    is_after = np.arange(days.shape[1]) >= first[:, None]
    earlier = np.where(is_after, np.nan, days)
    before, after = _median(earlier), _median(np.where(is_after, days, np.nan))
    jump = np.abs(after - before)
    sharp = (gaps.max(1) > 0.5 * jump) & (jump > 0.1 * np.abs(before))
    return np.where(sharp & ((~np.isnan(earlier)).sum(1) >= 3), before, np.nan), after, first


def _is_cleared(days: Floats) -> Mask:
    """Whether it rises on most days and now and then drops by several days' worth."""
    changes = np.diff(days)
    rise = _median(changes)[:, None]
    steady = (changes > 0.5 * rise) & (changes < 2 * rise)
    drops = (changes < -2.5 * rise).sum(1)
    return (steady.sum(1) > 0.65 * (~np.isnan(changes)).sum(1)) & (drops >= 2)


def _weekday(past: Grid, steps: Floats, usual: Floats) -> Floats:
    """The day, from Monday as 0, on which every recent week peaked well above its other days."""
    weeks = np.nan_to_num(steps, nan=-np.inf).reshape(len(steps), LATELY // 7, -1)
    places = weeks.argmax(2) + np.arange(weeks.shape[1]) * weeks.shape[2]
    weekdays = (_clock(past, steps, places.T).T // DAY + 3) % 7
    peaks = weeks.max(2)
    agrees = (weekdays == weekdays[:, -1:]) & (peaks > 1.2 * usual[:, None])
    seen = np.isfinite(peaks).sum(1)
    return np.where(agrees.sum(1) >= np.maximum(seen, 2), weekdays[:, -1], np.nan)


def _hour(past: Grid, steps: Floats) -> Floats:
    """The hour at which the usual day peaks, if it has a marked peak."""
    day = past.steps_a_day
    days = steps[:, -14 * day :].reshape(len(steps), 14, day)
    profile = _median(np.ascontiguousarray(days.swapaxes(1, 2)))
    top = np.fmax.reduce(profile, axis=1)
    marked = (top > 1.5 * np.fmin.reduce(profile, axis=1)) & (top > 0.7 * _median(days.max(2)))
    hours = _clock(past, profile, np.nan_to_num(profile, nan=-np.inf).argmax(1)) % DAY // HOUR
    return np.where(marked & ((~np.isnan(days)).any(2).sum(1) >= 3), hours, np.nan)


def _unseen_times(past: Grid, steps: Floats) -> dict[str, Floats]:
    """Whether no weekend has a sample; and the longest run of hours that no day has one in."""
    count, day, sparse = len(steps), past.steps_a_day, past.history.steps > 1.5 * past.horizon.step
    seen = ~np.isnan(steps).reshape(count, LATELY // 7, -1).all(1)
    clock = past.origins[:, None] + np.arange(7 * day) * past.horizon.step
    is_weekend = (clock // DAY + 3) % 7 >= 5
    at_weekends = (seen & is_weekend).sum(1) / is_weekend.sum(1).clip(1)
    by_hour = np.tile(seen.reshape(count, 7, day).any(1), 2)
    since_seen = np.arange(2 * day) - np.maximum.accumulate(by_hour * np.arange(2 * day), axis=1)
    hours, last = since_seen[:, day:].max(1) * 24 / day, since_seen[:, day:].argmax(1)
    until = (clock[np.arange(count), last] + past.horizon.step) % DAY // HOUR
    is_long = (hours >= 3) & (hours < 24) & ~sparse
    return {
        "no_weekends": (at_weekends == 0) & (past.history.steps <= DAY),
        "unseen_from": np.where(is_long, (until - hours) % 24, np.nan),
        "unseen_until": np.where(is_long, until, np.nan),
    }


def _clock(past: Grid, latest: Floats, columns: Ints) -> Ints:
    return past.origins - (latest.shape[1] - columns) * past.horizon.step


def _peaks(values: Floats, size: int, most: int) -> Floats:
    """The peaks of up to `most` blocks of `size` columns, counted back from the last."""
    blocks = min(-(-values.shape[1] // size), most)
    return np.fmax.reduce(
        last_columns(values, blocks * size).reshape(len(values), blocks, size), axis=2
    )


def _median(values: Floats) -> Floats:
    seen = (~np.isnan(values)).sum(-1, keepdims=True)
    return np.take_along_axis(np.sort(values), np.maximum(seen - 1, 0) // 2, -1)[..., 0]


def _first_known(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)
