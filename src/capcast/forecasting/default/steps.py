"""The question of each future step's value."""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default import months
from capcast.forecasting.default.analogs import Analogs
from capcast.forecasting.default.features import Features
from capcast.forecasting.default.head_inputs import Candidates, HeadInputs, as_features, stacked
from capcast.forecasting.default.ordered import at_levels, by_slot, middle
from capcast.forecasting.default.seasons import Seasons
from capcast.forecasting.default.window import WEEKS, Window
from capcast.forecasting.levels import LEVELS, MEDIAN, NINTH, TENTH

type Steps = NDArray[np.int64]


def step_inputs(known: Features, steps: Steps) -> HeadInputs:
    window, seasons = known.window, known.seasons
    count, day = len(window), window.day
    of_week = steps % (7 * day)
    days_ahead, day_of_step = np.unique(steps // day, return_inverse=True)
    like = months.same_days(window.dates, days_ahead)

    candidates = Candidates(count, len(steps), len(LEVELS))
    tails = _add_pools(candidates, window, steps)
    scatter = _add_profiles(candidates, seasons, steps)
    _add_replays(candidates, window, steps, like[:, 0, day_of_step])
    mismatches = _add_analogs(candidates, known.analogs, steps)
    centres, shapes, shape_of = candidates.arrays()

    lead = ((steps + 0.5) / day).astype(np.float32)
    rises, local = known.growth.after(lead[None]), _local_nudges(seasons, steps)
    # A change of level moves the busy hours further than the quiet ones.
    height = np.abs(seasons.like_days - window.zero[:, None]) + 0.1
    height = (height / height.mean(1, keepdims=True)).take(of_week, axis=1)
    scaled = seasons.nudges[:, [2, 9], None] * (height[:, None] - 1)
    nudges = [*local, scaled, seasons.nudges[..., None], seasons.noise[:, None]]

    usual = centres[:, :1]
    weeks_seen = window.measured.reshape(count, WEEKS, -1).sum(1, dtype=np.float32)
    plain = [
        usual,
        3 * np.log(height),
        weeks_seen.take(of_week, axis=1) - 2,
        np.log(lead),
        np.log1p(steps) - 4,
        *(4 * np.log(mismatch + 0.02) for mismatch in mismatches),
    ]
    measured = [
        *local,
        scatter,
        centres[:, 1:] - usual,
        window.weeks[:, -4:-1].take(of_week, axis=2) - usual,
        *tails,
        months.excess(window, like).take(day_of_step, axis=2),
        rises[:, 3],
    ]
    features = as_features(plain, measured, seasons.noise, len(steps))
    all_nudges = stacked(nudges, count, len(steps))
    return HeadInputs(features, centres, shapes, shape_of, rises, all_nudges, seasons.noise)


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


def _add_replays(candidates: Candidates, window: Window, steps: Steps, month_ago: Steps) -> None:
    """The last step, day, week and month again."""
    rows, of_day = np.arange(len(window))[:, None], steps % window.day
    candidates.add(window.steps[:, -1:])
    candidates.add(window.days[:, -1].take(of_day, axis=1))
    candidates.add(window.weeks[:, -1].take(steps % (7 * window.day), axis=1))
    candidates.add(window.days[rows, month_ago, of_day])


def _add_analogs(candidates: Candidates, analogs: Analogs, steps: Steps) -> list[Floats]:
    """The best analog, and the lowest, middle and highest of the best few.

    Gives the mismatch of the best and the worst of them, and of the last step carried that far.
    """
    values, mismatches = analogs.at(steps)
    ordered = by_slot(values)
    for analog in (values[:, 0], ordered[..., 0], middle(ordered), ordered[..., -1]):
        candidates.add(analog)
    return [mismatches[:, 0], mismatches[:, -1], analogs.mismatch_at(steps + 1)]


def _local_nudges(seasons: Seasons, steps: Steps) -> list[Floats]:
    """How this time of day has lately left its profile, and the profile just before and after."""
    profile = seasons.like_days
    bends = np.stack([np.roll(profile, shift, axis=1) - profile for shift in (1, -1)], axis=1)
    return [part.take(steps % part.shape[2], axis=2) for part in (seasons.off_lately, bends)]
