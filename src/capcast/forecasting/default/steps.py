"""The question of each future step's value."""

import numpy as np
from numpy.typing import NDArray

from capcast.forecasting.default import months
from capcast.forecasting.default.ordered import at_levels, by_slot
from capcast.forecasting.default.question import Candidates, Question, stacked
from capcast.forecasting.default.study import Study
from capcast.forecasting.default.window import WEEKS
from capcast.forecasting.grid import Floats
from capcast.forecasting.levels import LEVELS, MEDIAN

_ALWAYS = np.zeros(1, np.int64)


def ask_steps(study: Study, steps: NDArray[np.int64]) -> Question:
    window, seasons = study.window, study.seasons
    count, day = len(window), window.day
    of_day, of_week = steps % day, steps % (7 * day)
    candidates = Candidates(count, len(steps), len(LEVELS))

    def pool(ordered: Floats, which: NDArray[np.int64]) -> Floats:
        """Add the quantiles of sorted [series, pool, member], and give their tails."""
        quantiles = at_levels(ordered)
        medians = quantiles[..., MEDIAN, None]
        shapes = quantiles - medians
        candidates.add(medians[..., 0].take(which, axis=1), shapes, which)
        return shapes.swapaxes(1, 2)[:, [3, 11]].take(which, axis=2)

    fortnight = window.steps[:, -14 * day - 1 :]
    beside = [fortnight[:, :-1], fortnight[:, 1:], np.roll(fortnight[:, 1:], -1, axis=1)]
    tails = [
        pool(by_slot(window.days[:, -7:]), of_day),
        pool(by_slot(window.days[:, -28:]), of_day),
        pool(by_slot(window.weeks), of_week),
        pool(by_slot(np.concatenate(beside, axis=1).reshape(count, -1, day)), of_day),
    ]
    pool(by_slot(window.days[:, -3:]), of_day)
    pool(window.sorted_days[:, -1:], _ALWAYS)
    pool(window.sorted_latest(3), _ALWAYS)
    pool(window.sorted_weeks[:, -1:], _ALWAYS)
    pool(window.sorted_whole, _ALWAYS)

    off_daily = at_levels(np.sort(seasons.off_daily[:, None, -7 * day :]))
    off_weekly = at_levels(np.sort(seasons.off_weekly[:, None, -28 * day :]))
    off_by_time = at_levels(by_slot(seasons.off_weekly.reshape(count, -1, day)[:, -28:]))
    candidates.add(seasons.daily.take(of_day, axis=1), off_daily)
    candidates.add(seasons.usual_week.take(of_week, axis=1), off_weekly)
    candidates.add(seasons.like_days.take(of_week, axis=1), off_by_time, of_day)
    candidates.add(seasons.recent_week.take(of_week, axis=1))

    rows, period = np.arange(count)[:, None], study.period[:, None]
    days_ahead, day_of_step = np.unique(steps // day, return_inverse=True)
    like = months.same_days(window.dates, days_ahead)
    candidates.add(window.steps[:, -1:])
    candidates.add(window.days[:, -1].take(of_day, axis=1))
    candidates.add(window.weeks[:, -1].take(of_week, axis=1))
    candidates.add(window.steps[rows, steps % period - period])
    candidates.add(window.days[rows, like[:, 0, day_of_step], of_day])
    centres, shapes, shape_of = candidates.arrays()

    lead = ((steps + 0.5) / day).astype(np.float32)
    rises = study.growth.after(lead[None])
    usual, noise = centres[:, :1], seasons.noise[:, None]
    profile = seasons.like_days
    bends = np.stack([np.roll(profile, 1, axis=1), np.roll(profile, -1, axis=1)], axis=1)
    local = [
        seasons.off_lately.take(of_day, axis=2),
        (bends - profile[:, None]).take(of_week, axis=2),
    ]
    nudges = stacked([*local, seasons.nudges[..., None], noise], count, len(steps))
    height = np.abs(profile - window.zero[:, None]) + 0.1
    height = np.log(height / height.mean(1, keepdims=True)).take(of_week, axis=1)
    measured = [
        *local,
        (off_by_time[..., 11] - off_by_time[..., 3]).take(of_day, axis=1),
        centres[:, 1:] - usual,
        window.weeks[:, -3:-1].take(of_week, axis=2) - usual,
        window.steps[rows, steps % period - 2 * period][:, None] - usual,
        *tails,
        months.excess(window, like).take(day_of_step, axis=2),
        rises[:, 3],
    ]
    weeks_seen = window.measured.reshape(count, WEEKS, -1).sum(1, dtype=np.float32)
    timing = [
        usual,
        3 * height,
        weeks_seen.take(of_week, axis=1) - 2,
        np.log(lead),
        np.log1p(steps) - 4,
        4 / (1 + steps),
    ]
    features = stacked([*timing, *measured], count, len(steps))
    features[:, len(timing) :] /= noise[..., None]
    np.arcsinh(features, out=features)
    return Question(features, centres, shapes, shape_of, rises, nudges, seasons.noise)
