"""Training examples: what the network would be asked of a past, and what then happened."""

from collections.abc import Callable, Iterator

import numpy as np

from capcast.forecasting.default.features import Features
from capcast.forecasting.default.head_inputs import HeadInputs
from capcast.forecasting.default.peaks import peak_inputs
from capcast.forecasting.default.steps import step_inputs
from capcast.forecasting.default.window import Window
from training import recorded, synthetic
from training.ingredients import Curve, Ingredients
from training.synthetic import Kinds

Arrays = dict[str, np.ndarray]
Dated = tuple[Curve, int]  # a past and a future, and the date between them

GROUP = 96  # series that share a step, a horizon and their sampled columns
ORIGINS = 4  # examples cut from each synthetic series
STEPS, STRETCHES = 16, 5
RECORDED_SHARE = 0.33
MONTH_END_SHARE = 0.05
_DATES = (15_000, 25_000)  # in days since 1970

# Steps a day: how often to train on it, its horizons in days, and its range of history in days.
_SETTINGS = {
    24: (0.66, [1, 3, 7, 7, 7, 7, 7, 7, 14, 14, 30, 30, 60, 90, 90, 365], (10, 100)),
    1: (0.26, [7, 14, 28, 30, 30, 60, 90, 90, 180, 365], (28, 400)),
    4: (0.02, [7, 30, 90], (14, 200)),
    96: (0.03, [0.25, 1, 7, 14], (4, 42)),
    288: (0.03, [0.05, 0.25, 1, 7], (1, 30)),
}


def make_group(
    rng: np.random.Generator, stretches: Callable[..., list[list[Curve]]], kinds: Kinds
) -> Arrays:
    if rng.random() < MONTH_END_SHARE:
        return _month_end_group(rng, kinds)
    day = int(rng.choice(list(_SETTINGS), p=[share for share, _, _ in _SETTINGS.values()]))
    _, horizons, (shortest, longest) = _SETTINGS[day]
    horizon = float(rng.choice(horizons))
    steps = round(horizon * day)
    sources = stretches(day, horizon + max(horizon / 2, shortest / 2))
    recorded_share = RECORDED_SHARE * min(sum(map(len, sources)) / 60, 1)

    def past() -> int:
        days = np.exp(rng.uniform(np.log(shortest), np.log(max(longest, horizon))))
        if rng.random() < 0.12:
            days = np.exp(rng.uniform(np.log(max(6 / day, horizon / 12)), np.log(days + horizon)))
        return max(round(days * day), 2)

    rows: list[Dated] = []
    while len(rows) < GROUP:
        pasts = sorted(past() for _ in range(ORIGINS))
        if rng.random() < recorded_share:
            rows += _recorded(rng, sources, day, pasts, steps)
        else:
            rows += _synthetic(rng, kinds, day, pasts, steps)
    uses, dates = zip(*rows[:GROUP], strict=True)
    return _describe(rng, list(uses), day, np.array(dates), _columns(rng, steps), steps)


def _month_end_group(rng: np.random.Generator, kinds: Kinds) -> Arrays:
    """Month-ends are too rare among ordinary steps to be learned, so some groups dwell on them."""
    day, date = int(rng.choice([1, 24])), int(rng.integers(*_DATES))
    horizon, rows = int(rng.choice([31, 31, 60, 90])), []
    for past in rng.integers(35, 200, GROUP).tolist():
        make = Ingredients(rng, past + horizon, 24, date - past)
        use = synthetic.series(make, kinds)
        use += make.chance(0.5) * make.between(0.1, 3) * use.mean() * make.closing()
        rows.append(use.reshape(-1, 24 // day).max(1))
    turning = (make.month_day(-2) | make.month_day(-1) | make.month_day(0))[-horizon:]
    columns = _columns(rng, horizon * day)
    columns[::2] = rng.choice(np.flatnonzero(turning.repeat(day)), STEPS // 2)
    return _describe(rng, rows, day, np.full(GROUP, date), columns, horizon * day)


def _columns(rng: np.random.Generator, steps: int) -> np.ndarray:
    return (steps * rng.random(STEPS) ** 1.15).astype(np.int64)


def _recorded(
    rng: np.random.Generator, sources: list[list[Curve]], day: int, pasts: list[int], steps: int
) -> Iterator[Dated]:
    for past in pasts:
        date = int(rng.integers(*_DATES))
        make = Ingredients(rng, -(-(past + steps) // day), day, date - past // day)
        use = recorded.stretch(sources, make, steps + min(past, steps))[-past - steps :]
        # Recorded series stand still only where they are counts rounded to a few units, which
        # would teach that a fixed allocation or an untouched disk is about to double.
        if np.fmax.reduce(use[:past]) > np.fmin.reduce(use[:past]):
            yield use, date


def _synthetic(
    rng: np.random.Generator, kinds: Kinds, day: int, pasts: list[int], steps: int
) -> Iterator[Dated]:
    """One series, cut at a later origin for each past, since making it is the slow part."""
    apart, fine, date = min(steps + day, 30 * day), max(day, 24), int(rng.integers(*_DATES))
    origins = [max(past, pasts[0] + i * apart) for i, past in enumerate(pasts)]
    use = synthetic.series(Ingredients(rng, -(-(origins[-1] + steps) // day), fine, date), kinds)
    peaks = use.reshape(-1, fine // day).max(1)
    for past, origin in zip(pasts, origins, strict=True):
        yield peaks[origin - past : origin + steps], date + origin // day


def _with_gaps(rng: np.random.Generator, past: Curve) -> Curve:
    for row in past[:, :-1]:
        if rng.random() < 0.08:
            row[rng.random(len(row)) < 0.3 * rng.random() ** 2] = np.nan
        if rng.random() < 0.15:
            span = np.count_nonzero(~np.isnan(row))
            start = len(row) - rng.integers(span + 1)
            row[start : start + round(0.3 * span * rng.random() ** 2)] = np.nan
    return past


def _describe(
    rng: np.random.Generator,
    rows: list[Curve],
    day: int,
    dates: np.ndarray,
    columns: np.ndarray,
    steps: int,
) -> Arrays:
    """Both questions on rows whose last `steps` are the future, with answers in window units."""
    count, width = len(rows), max(map(len, rows))
    values = np.array([np.pad(row, (width - len(row), 0), constant_values=np.nan) for row in rows])
    past, future = _with_gaps(rng, values[:, :-steps]), values[:, -steps:]
    window = Window.of(past, day, np.ones(count), dates)
    study = Features.of(window)
    unit = np.where(window.unit > 0, window.unit, np.nan)[:, None]
    actual = (future - window.centre[:, None]) / unit

    lengths = np.r_[steps, steps, 1 + (steps * rng.random(STRETCHES - 2) ** 1.5).astype(np.int64)]
    lengths[1] = max(round(steps * rng.uniform(0.6, 1)), 1)
    shares = rng.choice([0, 0.01, 0.05, np.nan], count, p=[0.45, 0.1, 0.2, 0.25])
    shares = np.where(np.isnan(shares), 0.6 * rng.random(count) ** 2.5, shares)
    ranks = shares * (steps - 1)
    highs = np.stack([_highest(actual[:, :length], ranks) for length in lengths], axis=1)

    size = np.abs(np.nan_to_num(past)).sum(1) / np.maximum((~np.isnan(past)).sum(1), 1)
    parts = {
        "summary": study.summary.astype(np.float16),
        "noise": study.seasons.noise,
        "zero": window.zero,
        "size": np.nan_to_num(size / unit[:, 0], nan=1),
        "peak": np.nan_to_num(np.fmax.reduce(np.abs(past), axis=1) / unit[:, 0], nan=1),
        **_by_column("steps", step_inputs(study, columns), actual[:, columns]),
        **_by_column("highs", peak_inputs(study, lengths, ranks), highs),
    }
    return {
        name: part if part.dtype == np.float16 else part.astype(np.float32)
        for name, part in parts.items()
    }


def _highest(values: Curve, ranks: Curve) -> Curve:
    """NaN where the stretch is no longer than the steps set aside."""
    ordered, rows = np.sort(-values), np.arange(len(values))
    below = np.minimum(ranks.astype(np.int64), values.shape[1] - 1)
    low, high = ordered[rows, below], ordered[rows, np.minimum(below + 1, values.shape[1] - 1)]
    return np.where(ranks <= values.shape[1] - 1, -(low + (ranks - below) * (high - low)), np.nan)


def _by_column(head: str, question: HeadInputs, actual: Curve) -> Arrays:
    """Candidates that have a shape come first, so the others' can be left out."""
    shaped = np.flatnonzero(question.shape_of[:, 0])[-1] + 1
    shapes = question.shapes[:, question.shape_of[:shaped].T]
    return {
        f"{head}.features": question.features.swapaxes(1, 2).astype(np.float16),
        f"{head}.centres": question.centres.swapaxes(1, 2),
        f"{head}.shapes": shapes.clip(-6e4, 6e4).astype(np.float16),
        f"{head}.rises": question.rises.swapaxes(1, 2),
        f"{head}.nudges": question.nudges.swapaxes(1, 2).clip(-6e4, 6e4).astype(np.float16),
        f"{head}.actual": actual.clip(-1e9, 1e9),
    }
