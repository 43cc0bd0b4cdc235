"""The question of each future step's value."""

import numpy as np
from numpy.typing import NDArray

from capcast.arrays import Floats
from capcast.forecasting.default import months
from capcast.forecasting.default.ordered import at_levels, by_slot
from capcast.forecasting.default.question import Candidates, Question, as_features, stacked
from capcast.forecasting.default.seasons import Seasons
from capcast.forecasting.default.study import Study
from capcast.forecasting.default.window import WEEKS, Window
from capcast.forecasting.levels import LEVELS, MEDIAN, NINTH, TENTH

Steps = NDArray[np.int64]


def ask_steps(study: Study, steps: Steps) -> Question:
    window, seasons = study.window, study.seasons
    count, day = len(window), window.day
    of_week = steps % (7 * day)
    days_ahead, day_of_step = np.unique(steps // day, return_inverse=True)
    like = months.same_days(window.dates, days_ahead)

    candidates = Candidates(count, len(steps), len(LEVELS))
    tails = _add_pools(candidates, window, steps)
    scatter = _add_profiles(candidates, seasons, steps)
    period_before = _add_replays(candidates, study, steps, like[:, 0, day_of_step])
    centres, shapes, shape_of = candidates.arrays()

    lead = ((steps + 0.5) / day).astype(np.float32)
    rises, local = study.growth.after(lead[None]), _local_nudges(seasons, steps)
    nudges = stacked([*local, seasons.nudges[..., None], seasons.noise[:, None]], count, len(steps))

    usual = centres[:, :1]
    height = np.abs(seasons.like_days - window.zero[:, None]) + 0.1
    weeks_seen = window.measured.reshape(count, WEEKS, -1).sum(1, dtype=np.float32)
    plain = [
        usual,
        3 * np.log(height / height.mean(1, keepdims=True)).take(of_week, axis=1),
        weeks_seen.take(of_week, axis=1) - 2,
        np.log(lead),
        np.log1p(steps) - 4,
        4 / (1 + steps),
    ]
    measured = [
        *local,
        scatter,
        centres[:, 1:] - usual,
        window.weeks[:, -4:-1].take(of_week, axis=2) - usual,
        period_before[:, None] - usual,
        *tails,
        months.excess(window, like).take(day_of_step, axis=2),
        rises[:, 3],
    ]
    features = as_features(plain, measured, seasons.noise, len(steps))
    return Question(features, centres, shapes, shape_of, rises, nudges, seasons.noise)


def _add_pools(candidates: Candidates, window: Window, steps: Steps) -> list[Floats]:
    """Quantiles of the same time on other days, and of all times. Gives the main ones' tails."""
    day = window.day
    of_day, of_week, always = steps % day, steps % (7 * day), np.zeros(1, np.int64)
    fortnight = window.steps[:, -14 * day - 1 :]
    beside = [fortnight[:, :-1], fortnight[:, 1:], np.roll(fortnight[:, 1:], -1, axis=1)]
    pools = [
        (by_slot(window.days[:, -7:]), of_day),
        (by_slot(window.days[:, -28:]), of_day),
        (by_slot(window.weeks), of_week),
        (by_slot(np.concatenate(beside, axis=1).reshape(len(window), -1, day)), of_day),
        (by_slot(window.days[:, -3:]), of_day),
        (window.sorted_days[:, -1:], always),
        (window.sorted_latest(3), always),
        (window.sorted_weeks[:, -1:], always),
        (window.sorted_whole, always),
    ]
    tails = []
    for ordered, which in pools:
        shapes = at_levels(ordered)
        medians = shapes[..., MEDIAN].copy()
        shapes -= medians[..., None]
        candidates.add(medians.take(which, axis=1), shapes, which)
        tails += [shapes[..., level].take(which, axis=1) for level in (TENTH, NINTH)]
    return tails[:8]


def _add_profiles(candidates: Candidates, seasons: Seasons, steps: Steps) -> Floats:
    """Each profile, spread by its own errors. Gives their usual size at each time of day."""
    count, day = seasons.daily.shape
    of_day, of_week = steps % day, steps % (7 * day)
    off_daily = at_levels(np.sort(seasons.off_daily[:, None, -7 * day :]))
    off_weekly = at_levels(np.sort(seasons.off_weekly[:, None, -28 * day :]))
    off_by_time = at_levels(by_slot(seasons.off_weekly.reshape(count, -1, day)[:, -28:]))
    candidates.add(seasons.daily.take(of_day, axis=1), off_daily)
    candidates.add(seasons.usual_week.take(of_week, axis=1), off_weekly)
    candidates.add(seasons.like_days.take(of_week, axis=1), off_by_time, of_day)
    candidates.add(seasons.recent_week.take(of_week, axis=1))
    return (off_by_time[..., NINTH] - off_by_time[..., TENTH]).take(of_day, axis=1)


def _add_replays(candidates: Candidates, study: Study, steps: Steps, month_ago: Steps) -> Floats:
    """The last step, day, week, found period and month again. Gives the period before the last."""
    window, period = study.window, study.period[:, None]
    rows, of_day = np.arange(len(window))[:, None], steps % window.day
    in_last_period = steps % period - period
    candidates.add(window.steps[:, -1:])
    candidates.add(window.days[:, -1].take(of_day, axis=1))
    candidates.add(window.weeks[:, -1].take(steps % (7 * window.day), axis=1))
    candidates.add(window.steps[rows, in_last_period])
    candidates.add(window.days[rows, month_ago, of_day])
    return window.steps[rows, in_last_period - period]


def _local_nudges(seasons: Seasons, steps: Steps) -> list[Floats]:
    """How this time of day has lately left its profile, and the profile just before and after."""
    profile = seasons.like_days
    bends = np.stack([np.roll(profile, shift, axis=1) - profile for shift in (1, -1)], axis=1)
    return [part.take(steps % part.shape[2], axis=2) for part in (seasons.off_lately, bends)]
