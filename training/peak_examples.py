"""Examples for the peak network: its inputs for a past, and how high use then went."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from capcast.core.resources import Resource
from capcast.core.time.durations import DAY, HOUR
from capcast.forecasting.default.peaks.inputs import peak_inputs
from capcast.forecasting.default.peaks.mixing import OF_A_MACHINE, ROOM_FEATURES
from capcast.forecasting.samples import Samples
from training import recorded, synthetic
from training.ingredients import DATES, Curve, Ingredients
from training.recorded import Library
from training.supply import Examples, marks

GROUP = 96
LEADS = 6
ORIGINS = 5  # examples cut from each synthetic series
RECORDED_SHARE, SIZED_SHARE, FILL_SHARE = 0.27, 0.2, 0.05
STEADY_SHARE = 0.25  # more of the synthetic series, so that what is plain is answered plainly
NEW_JOB_DAYS = 150  # the mean time until a machine is given other work

# How often to train on it: samples a day, horizons in days, and the range of history in days.
_SETTINGS = [
    (0.46, 24, [1, 3, 7, 7, 7, 7, 14, 14, 30, 30, 30, 60, 90, 90], (7, 100)),
    (0.03, 24, [30, 90, 90, 365], (100, 700)),
    (0.03, 24, [60, 90, 90, 365], (670, 760)),
    (0.05, 1, [30, 60, 90, 90, 180, 365], (670, 760)),
    (0.22, 1, [7, 14, 30, 30, 60, 90, 90, 180, 365], (20, 400)),
    (0.13, 1, [30, 90, 90, 180, 365, 365, 730], (340, 760)),
    (0.03, 4, [30, 90, 365], (14, 500)),
    (0.05, 288, [0.1, 1, 7, 14, 30], (2, 30)),
]


@dataclass(frozen=True)
class Cut:
    """Evenly spaced samples, with NaN in gaps, of which the first `past` are known."""

    values: Curve
    past: int
    step: int
    resource: Resource
    start: int = 0  # the time of the first
    capacity: float = np.nan


def make_group(rng: np.random.Generator, library: Library) -> Examples:
    setting = rng.choice(len(_SETTINGS), p=[share for share, *_ in _SETTINGS])
    _, day, horizons, (shortest, longest) = _SETTINGS[setting]
    horizon = float(rng.choice(horizons))

    def past() -> float:
        low = shortest if rng.random() < 0.9 or shortest >= 100 else max(12 / day, horizon / 10)
        low = max(low, horizon / 10)
        return np.exp(rng.uniform(*np.log(sorted([low, max(longest, horizon)]))))

    cuts: list[Cut] = []
    while len(cuts) < GROUP:
        pasts, luck = sorted(past() for _ in range(ORIGINS)), rng.random()
        if luck < RECORDED_SHARE:
            cuts += _recorded(rng, library, day, pasts, horizon)
        elif luck < RECORDED_SHARE + SIZED_SHARE:
            cuts += _sized(rng, library, day, pasts, horizon)
        elif luck < RECORDED_SHARE + SIZED_SHARE + FILL_SHARE:
            cuts += _filling(rng, day, pasts[0], horizon)
        else:
            cuts += _synthetic(rng, day, pasts, horizon)
    leads = (
        horizon * np.r_[rng.random(LEADS - 2) ** np.arange(1, LEADS - 1), rng.uniform(0.6, 1), 1]
    )
    return _describe(rng, cuts[:GROUP], np.sort(leads).clip(1 / 96))


def _recorded(
    rng: np.random.Generator, library: Library, day: int, pasts: list[float], horizon: float
) -> Iterator[Cut]:
    """Where the recordings are too short, they are played slower."""
    for past in pasts:
        slower = rng.choice([1, 1, 1, 2]) if horizon < 20 or day == 1 else round(horizon / 15)
        slower = 1 if day == 1 else int(min(slower, day // 4))
        ahead, behind = (int(np.ceil(days * day / slower)) + 1 for days in (horizon, past))
        needed = 5 * -(-(ahead + min(behind, ahead)) // day // 5)
        if sum(map(len, sources := library.stretches(day, max(needed, 10)))) < 20:
            return
        make = Ingredients(rng, -(-(behind + ahead) // day), day, int(rng.integers(*DATES)))
        use, resource = recorded.stretch(sources, make, ahead + min(behind, ahead))
        use = use[-behind - ahead :]
        if recorded.has_moved(use[:behind]):
            yield Cut(use, behind, DAY * slower // day, resource)


def _sized(
    rng: np.random.Generator, library: Library, day: int, pasts: list[float], horizon: float
) -> Iterator[Cut]:
    """Machines of a known size. Now and then one takes on another's work, which it has room for."""
    resource = Resource(rng.choice([Resource.CPU, Resource.MEMORY]))
    if not (sources := library.sized(resource)) or horizon > 100 or pasts[0] > 100:
        return
    counts = np.array([len(source) for source in sources])
    source = sources[rng.choice(len(sources), p=counts / counts.sum())]
    for past in pasts:
        use, *others = (
            source[i][:: rng.choice([1, -1])] for i in rng.integers(len(source), size=4)
        )
        other = max(others, key=np.nanmean)  # one that is given work is seldom left idle
        slower = min(max(round((horizon + min(past, 2 * horizon)) / 28), 1), 6)
        ahead = int(np.ceil(horizon * 24 / slower)) + 2
        if len(use) < ahead + 48:
            continue
        stop = rng.integers(min(ahead + int(past * 24 / slower), len(use)), len(use) + 1)
        use = use[max(stop - ahead - int(past * 24 / slower) - 12, 0) : stop].copy()
        change = int(rng.exponential(NEW_JOB_DAYS) * 24 / slower)
        use[change:] = np.resize(np.roll(other, rng.integers(len(other))), len(use))[change:]
        wider = 24 // slower if day == 1 and slower != 5 else 1
        use = np.fmax.reduce(use[len(use) % wider :].reshape(-1, wider), axis=1)
        past_samples = len(use) - -(-ahead // wider)
        if recorded.has_moved(use[:past_samples]):
            yield Cut(use, past_samples, HOUR * slower * wider, resource, capacity=1)


def _synthetic(
    rng: np.random.Generator, day: int, pasts: list[float], horizon: float
) -> Iterator[Cut]:
    apart, date = min(horizon, 25) * rng.uniform(0.7, 1.3), int(rng.integers(*DATES))
    origins = [max(past, pasts[0] + i * apart) for i, past in enumerate(pasts)]
    days = int(origins[-1] + horizon) + 3
    fine = max(day, 24 if days < 150 else 4)
    make = Ingredients(rng, days, fine, date)
    kind = synthetic.steady if make.chance(STEADY_SHARE) else synthetic.any_kind(rng)
    use, resource = synthetic.series(make, kind)
    if kind is synthetic.steady and make.chance(0.4):
        use = _plain(make)
    if days > 500 and make.chance(0.3):
        use *= np.exp(make.year(events=2))
    if make.chance(0.08):
        use += make.between(0.1, 3) * use.mean() * make.closing()
    use = use.reshape(-1, fine // day).max(1)
    for past, origin in zip(pasts, origins, strict=True):
        first, cut = int((origin - past) * day), int(origin * day) + 1
        values = use[first : cut + int(horizon * day) + 2]
        # This size says nothing of what comes. What a machine's does, real machines teach.
        times_its_peak = np.nan if kind is synthetic.machine else make.between(1.02, 15)
        capacity = use[first:cut].max() * times_its_peak
        yield Cut(
            values, cut - first, DAY // day, resource, date * DAY + first * (DAY // day), capacity
        )


def _plain(make: Ingredients) -> Curve:
    """A level or a line with a little noise. It may step once, which says nothing of another."""
    use = 1 + make.chance(0.6) * min(make.between(0.001, 0.05), 20 / make.days) * make.time
    if make.chance(0.4):
        use += make.between(0.1, 2) * (make.time > make.rng.uniform(0, make.days / 2))
    return use + make.between(0.001, 0.04) * make.rng.standard_normal(make.size)


def _filling(rng: np.random.Generator, day: int, past: float, horizon: float) -> Iterator[Cut]:
    """Origins during and after a fill. One that has gone on for a while mostly goes on longer."""
    make = Ingredients(rng, int(past + 2 * horizon) + 22, day, int(rng.integers(*DATES)))
    kind = rng.choice([synthetic.storage, synthetic.storage, synthetic.plateau, synthetic.folder])
    use, resource = synthetic.series(make, kind)
    age = make.between(5 / day, min(100 / day + 5, 14))
    lasting = age * (1 + rng.lognormal(1.1, 1.1))
    use += make.between(0.05, 3) * use.mean() / age * make.fill(past, lasting)
    for since in (age, age * rng.uniform(0.5, 1), age * rng.uniform(1, 1.3), lasting * 1.2):
        if (cut := int((past + since) * day) + 1) + horizon * day + 2 < len(use):
            capacity = use[:cut].max() * make.between(1.02, 10)
            yield Cut(use[: cut + int(horizon * day) + 2], cut, DAY // day, resource, 0, capacity)


def _describe(rng: np.random.Generator, cuts: list[Cut], leads: Curve) -> Examples:
    """Each example has a twin from an hour later, so that the loss can ask them to agree."""
    times, values, stops, later = [], [], [], []
    for cut in cuts:
        seen = np.flatnonzero(_without_gaps(rng, cut))
        times.append(cut.start + seen * cut.step)
        values.append(cut.values[seen])
        stops.append(seen.searchsorted(cut.past))
        later.append(seen.searchsorted(cut.past + max(HOUR // cut.step, cut.step < DAY)))
    starts, steps = np.cumsum([0, *map(len, times[:-1])]), np.array([cut.step for cut in cuts])
    shares = rng.choice([0, 0.01, 0.05, np.nan], len(cuts), p=[0.52, 0.16, 0.22, 0.1])
    shares = np.where(np.isnan(shares), 0.6 * rng.random(len(cuts)) ** 2.5, shares)
    shares = np.minimum(shares[:, None] * leads[-1] / leads, 1)
    resources, flat = (
        marks(rng, [cut.resource for cut in cuts]),
        map(np.concatenate, (times, values)),
    )
    flat = list(flat)
    now, twin = (
        peak_inputs(Samples(*flat, starts, starts + each, steps), resources, leads, shares)
        for each in (stops, later)
    )
    height = np.where(now.height > 0, now.height, np.nan)
    needed = np.array([_needed(cut, leads, row) for cut, row in zip(cuts, shares, strict=True)])
    needed[(np.array(stops) < 8)] = np.nan
    is_sized = resources[:, [list(Resource).index(each) for each in OF_A_MACHINE]].any(1)
    examples = Examples.of(
        {"summary": now.summary, "peaks": now.features},
        halves={
            "twin.summary": twin.summary.values,
            "twin.peaks": twin.features.values[..., -2:].swapaxes(1, 2),
        },
        singles={
            "centres": now.centres,
            "rises": now.rises,
            "reference": now.reference,
            "timing": now.timing,
            "traits": now.traits,
            "twin.centres": twin.centres[..., -2:],
            "twin.rises": twin.rises[..., -2:],
            "twin.reference": twin.reference[..., -2:],
            "twin.height": np.nan_to_num(twin.height / height, nan=1),
            "capacity": np.where(is_sized, [cut.capacity for cut in cuts], np.nan) / height,
            "actual": ((needed - now.floor[:, None]) / height[:, None]).clip(max=1e6),
        },
    )
    return replace(examples, names=examples.names | {"leaps": ROOM_FEATURES})


def _without_gaps(rng: np.random.Generator, cut: Cut) -> np.ndarray:
    seen = ~np.isnan(cut.values)
    past = seen[: cut.past - 1]
    if rng.random() < 0.12:
        past &= rng.random(len(past)) > 0.3 * rng.random() ** 2
    if rng.random() < 0.15:
        start = rng.integers(len(past) + 1)
        past[start : start + round(0.3 * len(past) * rng.random() ** 2)] = False
    return seen


def _needed(cut: Cut, leads: Curve, shares: Curve) -> list[float]:
    """NaN where all of a stretch is set aside, or much of it is missing."""
    needed = []
    for lead, share in zip(leads, shares, strict=True):
        length = int(np.ceil(lead * DAY / cut.step))
        future = cut.values[cut.past : cut.past + length]
        future = future[~np.isnan(future)]
        if share == 1 or len(future) < 0.7 * length:
            needed.append(np.nan)
        else:
            place = (1 - share) * (len(future) - 1)
            below = int(place)
            top = np.partition(future, below)[below:] if share else future.max(keepdims=True)
            needed.append(top[0] + (place - below) * (top[len(top) > 1 :].min() - top[0]))
    return needed
