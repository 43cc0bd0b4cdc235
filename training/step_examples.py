"""Examples for the step network: its inputs for a past, and the steps that then came."""

from collections.abc import Iterator

import numpy as np

from capcast.core.resources import Resource
from capcast.forecasting.default.steps.inputs import step_inputs
from capcast.forecasting.default.steps.window import Window
from training import recorded, synthetic
from training.ingredients import DATES, Curve, Ingredients
from training.recorded import Library, Sources
from training.supply import Examples, marks

type Dated = tuple[Curve, Resource, int]  # a past and a future, and the date between them

GROUP = 96  # series that share a step, a horizon and their sampled steps
ORIGINS = 6  # examples cut from each synthetic series
STEPS = 14
RECORDED_SHARE = 0.45
MONTH_END_SHARE = 0.03
MOVED_SHARE = 0.04  # of the synthetic series: steady work that moves to a new level, and stays

# How often to train on it: steps a day, horizons in days, and the range of history in days.
_SETTINGS = [
    (0.46, 24, [1, 3, 7, 7, 7, 7, 7, 7, 7, 14, 14, 30, 30, 90], (10, 70)),
    (0.28, 1, [7, 14, 28, 30, 30, 60, 90, 90, 180, 365], (28, 400)),
    (0.19, 1, [30, 90, 90, 180, 365, 365], (340, 760)),
    (0.01, 24, [30, 90, 365], (100, 600)),
    (0.02, 4, [7, 30, 90], (14, 500)),
    (0.02, 96, [0.25, 1, 7, 14], (4, 42)),
    (0.02, 288, [0.05, 0.25, 1, 7], (1, 20)),
]


def make_group(rng: np.random.Generator, library: Library) -> Examples:
    if rng.random() < MONTH_END_SHARE:
        return _month_end_group(rng)
    setting = rng.choice(len(_SETTINGS), p=[share for share, *_ in _SETTINGS])
    _, day, horizons, (shortest, longest) = _SETTINGS[setting]
    horizon = float(rng.choice(horizons))
    steps = round(horizon * day)
    sources = library.stretches(day, horizon + max(horizon / 2, shortest))
    recorded_share = RECORDED_SHARE * min(sum(map(len, sources)) / 60, 1)

    def past() -> int:
        days = np.exp(rng.uniform(np.log(shortest), np.log(max(longest, horizon))))
        if rng.random() < 0.1 and shortest < 100:
            days = np.exp(rng.uniform(np.log(max(6 / day, horizon / 12)), np.log(days + horizon)))
        return max(round(days * day), 2)

    rows: list[Dated] = []
    while len(rows) < GROUP:
        pasts = sorted(past() for _ in range(ORIGINS))
        if rng.random() < recorded_share:
            rows += _recorded(rng, sources, day, pasts, steps)
        else:
            rows += _synthetic(rng, day, pasts, steps)
    return _describe(rng, rows[:GROUP], day, _columns(rng, steps), steps)


def _month_end_group(rng: np.random.Generator) -> Examples:
    """Month-ends are too rare among ordinary steps to be learned, so some groups dwell on them."""
    day, date = int(rng.choice([1, 1, 24])), int(rng.integers(*DATES))
    horizon, fine, rows = int(rng.choice([31, 31, 60, 90])), max(day, 6), []
    for past in rng.integers(35, 200 if day == 1 else 110, GROUP).tolist():
        make = Ingredients(rng, past + horizon, fine, date - past)
        use, resource = synthetic.series(make)
        use += make.chance(0.5) * make.between(0.1, 3) * use.mean() * make.closing()
        rows.append((use.reshape(-1, fine // day).max(1), resource, date))
    turning = (make.month_day(-2) | make.month_day(-1) | make.month_day(0))[-horizon:]
    columns = _columns(rng, horizon * day)
    columns[::2] = rng.choice(np.flatnonzero(turning.repeat(day)), STEPS // 2)
    return _describe(rng, rows, day, columns, horizon * day)


def _columns(rng: np.random.Generator, steps: int) -> np.ndarray:
    return (steps * rng.random(STEPS) ** 1.15).astype(np.int64)


def _recorded(
    rng: np.random.Generator, sources: Sources, day: int, pasts: list[int], steps: int
) -> Iterator[Dated]:
    for past in pasts:
        date = int(rng.integers(*DATES))
        make = Ingredients(rng, -(-(past + steps) // day), day, date - past // day)
        use, resource = recorded.stretch(sources, make, steps + min(past, steps))
        use = use[-past - steps :]
        if recorded.has_moved(use[:past]):
            yield use, resource, date


def _synthetic(rng: np.random.Generator, day: int, pasts: list[int], steps: int) -> Iterator[Dated]:
    """One series, cut at a later origin for each past, since making it is the slow part."""
    apart, date = min(steps + day, 30 * day), int(rng.integers(*DATES))
    origins = [max(past, pasts[0] + i * apart) for i, past in enumerate(pasts)]
    days = -(-(origins[-1] + steps) // day)
    fine = max(day, 24 if days < 150 else 4)
    make = Ingredients(rng, days, fine, date)
    if make.chance(MOVED_SHARE):
        use, resource = synthetic.series(make, synthetic.steady)
        moved = rng.choice(origins) / day - make.between(1, 30)
        use += make.between(0.1, 3) * use.mean() * ((make.time > moved) ^ make.chance(0.3))
    else:
        use, resource = synthetic.series(make)
    peaks = use.reshape(-1, fine // day).max(1)
    for past, origin in zip(pasts, origins, strict=True):
        yield peaks[origin - past : origin + steps], resource, date + origin // day


def _with_gaps(rng: np.random.Generator, past: Curve) -> Curve:
    for row in past[:, :-1]:
        if rng.random() < 0.1:
            row[rng.random(len(row)) < 0.3 * rng.random() ** 2] = np.nan
        if rng.random() < 0.15:
            span = np.count_nonzero(~np.isnan(row))
            start = len(row) - rng.integers(span + 1)
            row[start : start + round(0.3 * span * rng.random() ** 2)] = np.nan
    return past


def _describe(
    rng: np.random.Generator, rows: list[Dated], day: int, columns: np.ndarray, steps: int
) -> Examples:
    """Rows whose last `steps` are the future, with answers in the window's unit."""
    uses, resources, dates = zip(*rows, strict=True)
    values = np.full((len(rows), max(map(len, uses))), np.nan)
    for row, use in zip(values, uses, strict=True):
        row[-len(use) :] = use
    past, future = _with_gaps(rng, values[:, :-steps]), values[:, -steps:]
    window = Window.of(past, day, np.ones(len(rows)), np.array(dates))
    inputs = step_inputs(window, marks(rng, resources), columns)
    unit = np.where(window.unit > 0, window.unit, np.nan)[:, None]
    size = np.abs(np.nan_to_num(past)).sum(1) / np.maximum((~np.isnan(past)).sum(1), 1)
    # Candidates that have a shape come first, so the others' can be left out.
    shaped = np.flatnonzero(inputs.shape_of[:, 0])[-1] + 1
    return Examples.of(
        {"summary": inputs.summary, "steps": inputs.features},
        halves={
            "shapes": inputs.shapes[:, inputs.shape_of[:shaped].T],
            "nudges": inputs.nudges.swapaxes(1, 2),
        },
        singles={
            "centres": inputs.centres.swapaxes(1, 2),
            "rises": inputs.rises.swapaxes(1, 2),
            "noise": inputs.noise,
            "size": np.nan_to_num(size / unit[:, 0], nan=1),
            "actual": ((future[:, columns] - window.centre[:, None]) / unit).clip(-1e9, 1e9),
        },
    )
