"""The question of a stretch's peak, or of the level that only a few of its steps will pass.

Quantiles per step say nothing of this, and paths drawn from them make its tail too light.
"""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default import months
from capcast.forecasting.default.features import Features
from capcast.forecasting.default.head_inputs import Candidates, HeadInputs, as_features, stacked
from capcast.forecasting.default.ordered import at_levels, at_shares, middle
from capcast.forecasting.levels import LEVELS, MEDIAN


def peak_inputs(known: Features, lengths: NDArray[np.int64], ranks: Floats) -> HeadInputs:
    """For the first `lengths[column]` steps, the highest once `ranks[series]` are set aside."""
    window, seasons = known.window, known.seasons
    count, day, columns = len(window), window.day, len(lengths)
    shares = np.minimum(ranks[:, None] / np.maximum(lengths - 1, 1), 1)
    candidates = Candidates(count, columns, len(LEVELS))

    def pool(quantiles: Floats) -> Floats:
        medians = quantiles[..., MEDIAN]
        candidates.add(medians, quantiles - medians[..., None], np.arange(columns))
        return (quantiles[..., [2, 12]] - medians[..., None]).swapaxes(1, 2)

    by_week = at_shares(window.sorted_weeks, shares)
    week_levels = middle(window.sorted_weeks)[..., None]
    moved = by_week - week_levels + week_levels[:, -1:]
    candidates.add(by_week[:, -1])
    tails = [
        pool(at_levels(np.sort(by_week.swapaxes(1, 2)))),
        pool(at_levels(np.sort(moved.swapaxes(1, 2)))),
        pool(_highest_day(window.sorted_days[:, -28:, -1], lengths / day)),
    ]
    for ordered in (
        window.sorted_days[:, -1:],
        window.sorted_latest(3),
        window.sorted_latest(14),
        window.sorted_whole,
        np.sort(seasons.like_days)[:, None],
    ):
        candidates.add(at_shares(ordered, shares))

    # Within the first week it matters whether the weekly peak has come round yet.
    so_far = np.minimum(lengths, 7 * day) - 1
    for week in (window.weeks[:, -1], seasons.usual_week):
        candidates.add(np.maximum.accumulate(week, axis=1).take(so_far, axis=1))
    days_so_far = np.minimum((lengths - 1) // day, 30)
    like = months.same_days(window.dates, np.arange(31))
    last_month = np.take_along_axis(window.sorted_days[..., -1], like[:, 0], axis=1)
    candidates.add(np.maximum.accumulate(last_month, axis=1).take(days_so_far, axis=1))
    monthly = np.maximum.accumulate(months.excess(window, like)[:, :2].min(1), axis=1)

    highest = window.sorted_whole[..., -1]
    candidates.add(highest)
    candidates.add(np.fmax(np.fmax.reduce(window.daily_peaks, axis=1, keepdims=True), highest))
    candidates.add(window.steps[:, -1:])
    centres, shapes, shape_of = candidates.arrays()

    # A rising series has its highs at the end of the stretch, a falling one at the start.
    days, spare = (lengths / day).astype(np.float32), (shares * lengths / day).astype(np.float32)
    late, early = known.growth.after(days - spare), known.growth.after(spare)
    rises = np.where(late + early > 0, late, early)

    usual, nudges = centres[:, :1], stacked([seasons.nudges[..., None]], count, columns)
    measured = [
        centres[:, 1:] - usual,
        by_week[:, :-1] - usual,
        *tails,
        monthly.take(days_so_far, axis=1),
        rises[:, [3, 5]],
    ]
    timing = [usual, np.log(days), np.log(lengths) - 4, np.log1p(ranks)[:, None], 4 * shares**0.5]
    features = as_features(timing, measured, seasons.noise, columns)
    return HeadInputs(features, centres, shapes, shape_of, rises, nudges, seasons.noise)


def _highest_day(daily_peaks: Floats, days: Floats) -> Floats:
    """[series, column, LEVELS] of the highest of `days[column]` draws from the daily peaks."""
    count = daily_peaks.shape[1]
    rank = np.minimum(LEVELS ** (1 / days[:, None]) * count, count - 1).astype(np.int64)
    return np.sort(daily_peaks).take(rank, axis=1)
