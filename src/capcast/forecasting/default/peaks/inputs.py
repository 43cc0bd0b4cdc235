"""All that the peak network is given about some series and lead times."""

from dataclasses import dataclass, replace

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.core.resources import Resource
from capcast.core.time.durations import DAY
from capcast.forecasting.default.network import Features, squash, stacked
from capcast.forecasting.default.ordered import mean_of_seen
from capcast.forecasting.default.peaks.fills import Fills
from capcast.forecasting.default.peaks.last_years import earlier_years
from capcast.forecasting.default.peaks.summary import ranked_peaks, summarise
from capcast.forecasting.default.peaks.trends import Trends
from capcast.forecasting.samples import FEWEST_DAYS, Days, Samples, fading

CALENDAR = slice(-5, None)  # the centres that replay a month or a year

_MEMORIES = np.array([1, 3.5, 7, 14, 28, 56, 112, 364], np.float32)  # in days
_FORTNIGHT, _TIMED = 3, 6  # places among them: the usual reference, and the first of peaks alone
_SHARES = np.array([0, 0.001, 0.003, 0.006, 0.01, 0.02, 0.035, 0.05, 0.08, 0.13, 0.2, 0.35, 0.5, 1])
_LONGEST_LEARNED = 730  # days; further ahead, only the rises go on


@dataclass(frozen=True, eq=False)
class PeakInputs:
    """A value v here stands for `floor + height * v`. A column is a lead time."""

    summary: Features
    features: Features
    centres: Floats  # [series, candidate, column]: levels that the peak may repeat
    rises: Floats  # [series, way of growing, column]
    reference: Floats  # [series, column]: the last fortnight's level
    precedent: Floats  # [series, column]: the level of as long a stretch just past
    traits: Floats  # [series, any]: whether it is memory, and how restless and how idle it is
    timing: Floats  # [series, 2, column]: the lead and the share, as the network reads them
    floor: Floats  # 0, unless the series has been negative
    height: Floats  # about the recent peak


def peak_inputs(samples: Samples, resources: Floats, leads: Floats, shares: Floats) -> PeakInputs:
    """For the level that `shares[series, lead]` of the time within `leads` days will pass."""
    count, columns = len(samples), len(leads)
    days, floor, height = _normalised(samples.days())
    scale = np.where(height > 0, height, 1)

    def relative(values: Floats) -> Floats:
        each = (-1,) + (1,) * (values.ndim - 1)
        return ((values - floor.reshape(each)) / scale.reshape(each)).astype(np.float32)

    peaks, ages = np.nan_to_num(days.peaks), np.nan_to_num(days.ages)
    remembered = np.column_stack(
        [(peaks[:, -n:] * fading(ages[:, -n:], m)).max(1) for m in _MEMORIES for n in [int(2 * m)]]
    )
    levels = remembered[..., None].repeat(columns, axis=2)
    beside = levels[:, [2, 2, 4, 4]]
    if len(rows := np.flatnonzero(shares.any(1))):
        table = np.zeros((count, _TIMED, len(_SHARES)))
        table[rows] = samples.passed(rows, _MEMORIES[:_TIMED].astype(float), _SHARES * (1 - 1e-9))
        table = np.minimum(relative(table), remembered[:, :_TIMED, None])[rows]
        levels[rows, :_TIMED] = _at(table, shares[rows])
        levels[rows, _TIMED:] = levels[rows, _TIMED - 1 : _TIMED]
        for place, factor in enumerate((0.25, 3)):
            beside[rows, place::2] = _at(table[:, [2, 4]], factor * shares[rows])
    reference = levels[:, _FORTNIGHT]

    def until(lead: float, level: Floats) -> Floats:
        """What says little beyond that lead, and would make far sizes restless, fades there."""
        usual = reference[:, None]
        gap = np.where(np.isfinite(level), level - usual, 0)
        return usual + gap * fading(leads, lead).astype(np.float32)

    ranked, (years, year_summary) = ranked_peaks(peaks, ages), earlier_years(days.peaks, leads)
    replays = relative(samples.replayed(_lags(samples), np.array([1, 1, 7, 7, 7, 28, 28]), leads))
    candidates = [
        until(7, levels[:, :1]),
        levels[:, 1:],
        beside,
        ranked[:, [0, 2, 5, 7], None],
        until(2, relative(samples.latest)[:, None, None]),
        until(1, replays[:, :2]),
        until(7, np.sort(replays[:, 2:5], axis=1)),
        until(7, replays[:, 2:3]),
        until(14, replays[:, 5:6]),
        until(28, replays[:, 5:].min(1, keepdims=True)),
        until(np.inf, years),
    ]
    centres = stacked(candidates, count, columns)
    measures = dict(zip(Resource, resources.T, strict=True))
    trends = Trends.of(days, fills := Fills.of(samples, scale, measures[Resource.STORAGE] > 0))
    # A rising series spends its top share of the time at the end.
    rises = trends.after((leads * (1 - shares)).astype(np.float32))

    lead, unit = np.minimum(leads, _LONGEST_LEARNED), 0.03 * (reference[:, None] + 0.01)
    timing = stacked([np.log(lead), 4 * np.sqrt(shares)], count, columns)
    filling = [np.ones(count), np.log(fills.age + 0.01), np.log1p(fills.clarity), fills.pace]
    groups = {
        "timing": timing,
        "lead over history": np.log(lead / samples.spans[:, None]).clip(max=3),
        "samples set aside": np.log1p(shares * lead * DAY / samples.steps[:, None]),
        "reference": np.log(unit),
        "candidates": squash((centres - reference[:, None]) / unit),
        "rises": squash(rises[:, 1:] / unit),
        "fill": (fills.certainty * np.clip(filling, -4, 6)).T[..., None],
    }
    summary = summarise(samples, days, remembered[:, 1:], ranked, trends, year_summary, resources)
    features = Features.of(groups, count, columns)
    restless = [trends.of_peaks.scatter[:, -1], mean_of_seen(days.roughness[:, -28:])]
    usual = [*restless, mean_of_seen(days.means[:, -28:])]
    is_memory = measures[Resource.MEMORY]
    traits = np.c_[is_memory, np.log(np.column_stack(usual) + 1e-3) / 2 + 1.5].astype(np.float32)
    return PeakInputs(
        summary,
        features,
        centres,
        rises,
        reference,
        _as_long(levels, leads),
        traits,
        timing,
        floor,
        height,
    )


def _normalised(days: Days) -> tuple[Days, Floats, Floats]:
    floor = np.fmin(np.fmin.reduce(days.lows[:, -FEWEST_DAYS:], axis=1), 0)[:, None]
    weighted = (days.peaks - floor) * np.maximum(fading(days.ages, 14), 0.03)
    height = np.nan_to_num(np.fmax.reduce(weighted, axis=1))[:, None]
    scale = np.where(height > 0, height, 1)
    peaks, means, lows = (
        ((x - floor) / scale).clip(0) for x in (days.peaks, days.means, days.lows)
    )
    days = replace(days, peaks=peaks, means=means, lows=lows, roughness=days.roughness / scale)
    return days, floor[:, 0].astype(float), height[:, 0].astype(float)


def _as_long(levels: Floats, leads: Floats) -> Floats:
    """[series, lead] from `levels[series, _MEMORIES, lead]`, at a memory as long as the lead."""
    weights = [np.interp(leads, _MEMORIES[:_TIMED], part) for part in np.eye(_TIMED)]
    return (levels[:, :_TIMED] * weights).sum(1) * (leads >= 7)


def _at(table: Floats, shares: Floats) -> Floats:
    """[series, memory, lead] from `table[series, memory, _SHARES]`."""
    place = np.interp(shares, _SHARES, np.arange(len(_SHARES)))[:, None]
    below = np.minimum(place.astype(np.int64), len(_SHARES) - 2)
    low, high = (np.take_along_axis(table, index, axis=2) for index in (below, below + 1))
    return low + (place - below) * (high - low)


def _lags(samples: Samples) -> Ints:
    """Two days, three weeks, and the two months that bring the next month's end onto their own."""
    month = samples.ends.astype("datetime64[us]").astype("datetime64[M]")[:, None]
    firsts = (month + np.array([1, 0, -1])).astype("datetime64[D]").astype(np.int64)
    return np.c_[np.tile([1, 2, 7, 14, 21], (len(samples), 1)), firsts[:, :1] - firsts[:, 1:]]
