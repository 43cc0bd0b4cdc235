"""All that the step network is given about some series and future steps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.default.network import Features, squash, stacked
from capcast.forecasting.default.ordered import at_levels, by_slot, middle
from capcast.forecasting.default.steps import months
from capcast.forecasting.default.steps.analogs import Analogs
from capcast.forecasting.default.steps.candidates import Candidates
from capcast.forecasting.default.steps.growth import Growth
from capcast.forecasting.default.steps.seasons import Seasons
from capcast.forecasting.default.steps.summary import summarise
from capcast.forecasting.default.steps.window import WEEKS, Window
from capcast.forecasting.default.steps.years import Years
from capcast.forecasting.levels import LEVELS, MEDIAN, NINTH, TENTH

type Steps = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class StepInputs:
    """Candidate k is `centres[series, k, step] + shapes[series, shape_of[k, step]]`."""

    summary: Features
    features: Features
    centres: Floats  # [series, candidate, step]
    shapes: Floats  # [series, shape, LEVELS]
    shape_of: Ints  # [candidate, step]
    rises: Floats  # [series, way of growing, step]
    nudges: Floats  # [series, nudge, step]
    noise: Floats  # [series]


def step_inputs(window: Window, resources: Floats, steps: Steps) -> StepInputs:
    """`resources[series, Resource]` marks what each series measures."""
    seasons, growth, analogs = Seasons.of(window), Growth.of(window), Analogs.of(window)
    count, day = len(window), window.day
    of_week = steps % (7 * day)
    days_ahead, day_of_step = np.unique(steps // day, return_inverse=True)
    like = months.same_days(window.dates, days_ahead)
    weekdays = seasons.like_days.reshape(count, 7, day).mean(2)
    years = Years.of(window, days_ahead, weekdays.take(days_ahead % 7, axis=1))

    candidates = Candidates(count, len(steps), len(LEVELS))
    tails = _add_pools(candidates, window, steps)
    scatter = _add_profiles(candidates, seasons, steps)
    _add_replays(candidates, window, steps, like[:, 0, day_of_step])
    mismatches = _add_analogs(candidates, analogs, steps)
    # A change of level moves the busy hours further than the quiet ones.
    profile = np.abs(seasons.like_days - window.zero[:, None]) + 0.1
    height = (profile / profile.mean(1, keepdims=True)).take(of_week, axis=1)
    by_day = profile.reshape(count, 7, day)
    of_its_day = (
        (by_day / by_day.mean(2, keepdims=True)).reshape(count, 1, -1).take(of_week, axis=2)
    )
    last_year = years.levels.take(day_of_step, axis=2) * of_its_day
    for shift in last_year.swapaxes(0, 1):
        candidates.add(seasons.like_days.take(of_week, axis=1) + shift)
    centres, shapes, shape_of = candidates.arrays()

    lead = ((steps + 0.5) / day).astype(np.float32)
    rises, (off_lately, bends) = growth.after(lead), _local_nudges(seasons, steps)
    scaled = seasons.nudges[:, [2, 9], None] * (height[:, None] - 1)
    holidays = years.details.take(day_of_step, axis=2)
    nudges = [
        off_lately,
        bends,
        scaled,
        holidays,
        seasons.nudges[..., None],
        seasons.noise[:, None],
    ]

    usual, per_noise = centres[:, :1], 1 / seasons.noise[:, None, None]
    weeks_seen = window.measured.reshape(count, WEEKS, -1).sum(1, dtype=np.float32)
    plain = {
        "usual": usual,
        "height": 3 * np.log(height),
        "weeks seen": weeks_seen.take(of_week, axis=1) - 2,
        "lead in days": np.log(lead),
        "lead in steps": np.log1p(steps) - 4,
        "analog mismatch": 4 * np.log(np.stack(mismatches, axis=1) + 0.02),
    }
    in_noise = {
        "off the profile lately": off_lately,
        "bends of the profile": bends,
        "scatter": scatter[:, None],
        "candidates": centres[:, 1:] - usual,
        "earlier weeks": window.weeks[:, -4:-1].take(of_week, axis=2) - usual,
        "tails": np.stack(tails, axis=1),
        "month-end excess": months.excess(window, like).take(day_of_step, axis=2),
        "earlier years": holidays[:, :2],
        "rise": rises[:, [3, 6]],
    }
    features = Features.of(plain | in_noise, count, len(steps))
    features.values[:, -sum(part.shape[1] for part in in_noise.values()) :] *= per_noise
    squash(features.values)
    summary = summarise(window, seasons, growth, analogs, years, resources)
    all_nudges = stacked(nudges, count, len(steps))
    return StepInputs(
        summary, features, centres, shapes, shape_of, rises, all_nudges, seasons.noise
    )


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
