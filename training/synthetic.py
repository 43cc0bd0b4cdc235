"""Made-up series of the kinds that operators plan for."""

from collections.abc import Callable

import numpy as np

from capcast.core.resources import Resource
from training.ingredients import Curve, Ingredients, Made

type Kind = Callable[[Ingredients], Curve]


def machine(make: Ingredients) -> Curve:
    """A server's CPU, active memory or I/O: mostly idle, with jobs, bursts and changes of role."""
    use = _one_role(make)
    idle = np.quantile(use[:: max(make.day // 24, 1)], 0.1) * make.chance(0.6)
    changes = make.onsets(make.seldom(25))
    if len(changes):
        roles = [use, *(_resized(_one_role(make), use, idle, make) for _ in changes[:2])]
        use = np.choose(make.held(changes, np.arange(len(changes) + 1) % len(roles)), roles)
    if make.chance(0.45):
        ceiling = np.quantile(use, 1 - make.between(0.0005, 0.2)) * make.between(1, 2)
        use = np.minimum(use, ceiling * (1 + make.between(0.001, 0.03) * make.noise()))
    return use


def _resized(role: Curve, like: Curve, idle: float, make: Ingredients) -> Curve:
    """A new role runs on the same machine, so its busy spells are of the same order."""
    busy = [np.quantile(use[:: max(make.day // 24, 1)], 0.995) + 0.1 for use in (like, role)]
    role = role * busy[0] / busy[1] * make.rng.lognormal(0, 0.9)
    if not idle:
        return role
    lowest = np.quantile(role[:: max(make.day // 24, 1)], 0.02)
    return role + max(idle - lowest, 0)


def _one_role(make: Ingredients) -> Curve:
    scatter = make.between(0.01, 0.6)
    unrest = scatter * make.between(0.05, 1) * make.wander(make.between(0.05, 20))
    use = np.exp((scatter * make.noise() + unrest).clip(-5, 5))
    if make.chance(0.45):
        use *= np.exp(make.shifts(make.seldom(5), make.between(0.03, 0.6)).clip(-4, 4))
    if make.chance(0.1):
        use *= 0.02 * make.chance(0.5)
    if make.chance(0.12):  # slows down until it is restarted
        use *= 1 + make.between(0.1, 4) * make.teeth()
    tall = make.between(0.3, 2000 if make.chance(0.2) else 50)
    if make.chance(0.4):
        ragged = np.exp(make.between(0.05, 0.8) * make.noise().clip(-4, 4))
        use += tall * make.between(0.05, 1) * make.rhythm() * ragged
    for _ in range(make.rng.poisson(1.5)):
        use += tall * make.between(0.1, 2) * make.job()
    if make.chance(0.05):
        use += tall * make.between(0.1, 2) * make.cycle()
    if make.chance(0.12):
        ragged = np.exp(make.between(0.01, 0.5) * make.noise().clip(-4, 4))
        use += tall * make.between(0.1, 2) * make.spells() * ragged
    if make.chance(0.92 - make.calm / 250):
        spikes = make.episodes(make.between(0.1, 15), 0.015, make.between(0.05, 1.2))
        awake = make.rhythm() > 0.4 if make.chance(0.3) else 1
        use += tall * make.between(0.05, 2) * spikes * awake
    if make.chance(0.7):
        bursts = make.episodes(make.seldom(4), make.between(0.02, 3), 0.8)
        ragged = np.exp(make.between(0.02, 0.7) * make.noise().clip(-4, 4))
        use += tall * make.between(0.1, 4) * bursts * ragged
    return use


def traffic(make: Ingredients) -> Curve:
    """A quiet machine's disk or network: a trickle or nothing, and transfers of any size."""
    trickle = np.exp(make.between(0.02, 0.6) * make.noise().clip(-4, 4)) * make.chance(0.6)
    tall = make.between(3, 3000)
    work = tall * make.episodes(make.between(0.3, 25), 0.015, make.between(0.7, 2.2))
    for _ in range(make.rng.poisson(0.8)):
        work += tall * make.between(0.003, 1) * make.job()
    if make.chance(0.4):
        ragged = np.exp(make.between(0.2, 1.5) * make.noise().clip(-3, 3))
        work += tall * ragged * make.episodes(make.seldom(4), make.between(0.05, 2), 1.2)
    if make.chance(0.3):  # in use for a while, then left alone
        changes = make.onsets(make.seldom(5))
        work *= make.held(changes, (np.arange(len(changes) + 1) + make.rng.integers(2)) % 2)
    return trickle + work


def service(make: Ingredients) -> Curve:
    """Requests, users or the machines that serve them: a rhythm on a level that moves."""
    base = make.between(0.02, 10)
    use = base + make.rhythm()
    if make.chance(0.3):
        use += make.between(0.1, 1) * make.rhythm()
    for _ in range(make.rng.poisson(0.6)):
        use += make.between(0.05, 1.5) * make.job()
    scale = make.between(0.005, 0.3) / (1 + base) ** 0.7
    level = scale * make.noise()
    for memory in (make.between(0.03, 0.5), make.between(0.7, 10), make.between(20, 400)):
        level += scale * make.between(0.05, 2) * max(memory, 1) ** 0.2 * make.wander(memory)
    if make.chance(0.6):
        level += make.shifts(make.seldom(7), make.between(0.02, 0.3))
    if make.chance(0.3):
        pace = min(make.between(0.0003, 0.015), 2.5 / make.days)
        level += pace * make.growth() * (1 if make.chance(0.65) else -1)
    elif make.chance(0.45):
        use *= 1 + make.between(0.0003, 0.02) * make.growth()
    if make.chance(0.5):
        level += make.year()
    use *= np.exp(level.clip(-8, 8))
    if make.chance(0.7):
        incidents = make.episodes(make.between(2, 60), make.between(0.01, 0.5), 0.9)
        use *= 1 + make.between(0.05, 20 if make.chance(0.2) else 1.2) * incidents
    return use


def storage(make: Ingredients) -> Curve:
    """A disk, table or heap that fills, steadily or in bursts, and may be cleaned up."""
    rng, grown = make.rng, make.growth()
    if make.chance(0.5):
        pace = make.rhythm() if make.chance(0.5) else make.job()
        if make.chance(0.4):
            pace = make.episodes(make.between(0.3, 15), 0.03, make.between(0.2, 1.2))
        grown = (np.diff(grown, prepend=0) * pace / (pace.mean() + 1e-9)).cumsum()
    start = make.between(10, 2000)
    cleaned = make.chance(0.45)
    if make.chance(0.2):
        use = start * np.exp(grown * min(make.between(0.002, 0.03), 7 / (grown[-1] + 1)))
    else:
        use = start + grown * make.chance(0.55 if cleaned else 0.75)
        use = use[::-1] if make.chance(0.06) else use
    pace = max(np.abs(np.diff(use)).mean() * make.day, 1) if make.chance(0.7) else use / start
    if cleaned:
        use = use + pace * make.between(3, 150) * make.teeth()
    if make.chance(0.3):
        use = use + make.shifts(make.seldom(10), make.between(2, 30)) * pace
    if make.chance(0.4):  # a migration, once in a life of a few years
        use = use + start * make.between(0.05, 1.5) * (make.time > rng.uniform(0, 900 + make.days))
    if make.chance(0.3):
        use = use + pace * make.between(0.3, 20) * make.job()
    if make.chance(0.3):
        use = use + pace * make.between(0.2, 10) * make.wander(make.between(0.2, 30))
    if make.chance(0.25):
        use = use + pace * make.between(1, 40) * make.episodes(make.seldom(3), 0.3, 0.8)
    return use + pace * make.between(0.01, 2) * make.noise()


def folder(make: Ingredients) -> Curve:
    """A project's files: untouched for weeks, then added to for some days, or cleaned up."""
    work = make.episodes(make.between(8, 1000), make.between(0.5, 20), 1.2)
    if make.chance(0.3):
        work += make.between(0.002, 0.2)
    if make.chance(0.5):  # most days add little
        work *= make.rng.lognormal(-0.7, 1.2, make.days).repeat(make.day)
    added = make.between(0.001, 0.06) * work.cumsum() / make.day
    for start in make.onsets(600) / make.day:  # a new study, however quiet the folder has been
        lasting = make.between(1, 60)
        added += make.between(0.05, 3) * ((make.time - start) / lasting).clip(0, 1)
    clean_ups = make.onsets(make.between(40, 1500))
    kept = np.r_[1, 1 - make.rng.random(len(clean_ups)) ** 2.5].cumprod()
    use = (1 + added) * make.held(clean_ups, np.maximum(kept, 0.02))
    if make.chance(0.3):  # scans that miss part of it
        use *= 1 - make.rng.random() * (make.episodes(make.between(20, 300), 0.5, 0) > 0)
    return use


def database(make: Ingredients) -> Curve:
    """Grows unevenly, is pruned or rebuilt at no set time, and may change its retention."""
    since_pruned = make.time - make.held(
        pruned := make.onsets(make.between(8, 200)), np.r_[0, pruned] / make.day
    )
    pace = make.between(0.002, 0.5) * np.exp(make.shifts(make.between(30, 500), 0.9).clip(-3, 3))
    kept = np.exp(make.shifts(make.between(40, 800), make.between(0.1, 1)).clip(-3, 3))
    unrest = make.between(0.005, 0.2) * make.wander(make.between(0.2, 5))
    return (kept + pace * since_pruned) * np.exp(unrest.clip(-2, 2))


def steady(make: Ingredients) -> Curve:
    """Work that keeps to a timetable: little noise, and perhaps steady growth of its peaks."""
    weekdays = np.roll(make.time % 7 < 5, make.rng.integers(7 * make.day)) * 1.0
    nightly = np.roll(make.time % 1 < make.between(0.04, 0.5), make.rng.integers(make.day)) * 1.0
    shape = make.rng.choice([make.job, make.rhythm, make.teeth, weekdays.copy, nightly.copy])()
    pace = make.chance(0.6) * make.between(0.0005, 0.03)
    grown = make.time if make.chance(0.5) else make.growth()
    if make.chance(0.25):
        trend = np.exp(min(pace, 6 / make.days) * grown)
    else:
        trend = 1 + min(pace, 20 / make.days) * grown
    work = make.chance(0.85) * make.between(0.1, 30) * shape
    use = trend * (1 + work) if make.chance(0.5) else 1 + trend * work
    if make.chance(0.25):
        use *= np.exp(make.year())
    return use + make.between(0.001, 0.1) * make.noise()


def plateau(make: Ingredients) -> Curve:
    """Memory or a pool: flat, with steps, leaks, jobs and peaks of a fixed height."""
    use = np.ones(make.size)
    if make.chance(0.15):
        return use + make.shifts(make.seldom(20), 0.2)
    if make.chance(0.6):
        use *= np.exp(make.shifts(make.seldom(4), make.between(0.01, 0.4)).clip(-3, 3))
    if make.chance(0.5):  # resized, once in a life of a year or so
        use *= np.where(make.time > make.rng.uniform(0, 300 + make.days), make.between(0.5, 2.5), 1)
    if make.chance(0.3):
        use += make.between(0.05, 2) * make.teeth() ** make.rng.choice([1, 1, 0.5])
    if make.chance(0.3):
        use += make.between(0.05, 3) * make.job()
    if make.chance(0.4):
        peaks = make.episodes(make.between(0.5, 30), make.between(0.005, 0.2), 0.6)
        use += make.between(0.05, 8) * (peaks > 0 if make.chance(0.6) else peaks)
    if make.chance(0.4):
        use += make.between(0.002, 0.1) * make.wander(make.between(0.2, 60))
    return use + make.between(0.0003, 0.05) * make.noise()


# Each kind's share of the series, how much calmer it is than most, and what it may measure.
KINDS = {
    machine: (0.27, 0.35, "cpu cpu memory memory traffic latency"),
    traffic: (0.07, 1, "traffic"),
    service: (0.26, 1, "count count traffic traffic cpu memory latency"),
    database: (0.03, 1, "storage"),
    storage: (0.11, 2, "storage storage storage storage memory"),
    folder: (0.06, 1, "storage"),
    steady: (0.10, 10, "cpu memory memory storage count traffic"),
    plateau: (0.10, 2, "memory memory storage count"),
}


def any_kind(rng: np.random.Generator) -> Kind:
    return list(KINDS)[rng.choice(len(KINDS), p=[share for share, _, _ in KINDS.values()])]


def series(make: Ingredients, kind: Kind | None = None) -> Made:
    """A series of that kind or of any, as a monitoring tool would record it."""
    kind = kind or any_kind(make.rng)
    _, calm, measures = KINDS[kind]
    make.calm *= calm
    use = np.maximum(kind(make), 0)
    if kind not in (folder, database, steady):
        use = _with_mishaps(make, use, dips=kind is not storage)
    return use, Resource(make.rng.choice(measures.split()))


def _with_mishaps(make: Ingredients, use: Curve, *, dips: bool) -> Curve:
    if make.chance(0.12):
        use *= make.episodes(make.between(15, 300), make.between(0.02, 1.5), 0) == 0
    if make.chance(0.08) and dips:
        depths = make.episodes(make.between(0.3, 20), make.between(0.01, 0.2), 0.5)
        use *= np.exp(-make.between(0.05, 2) * depths)
    if make.chance(0.15) and (grain := np.median(use) * make.between(0.002, 0.25)):
        use = np.round(use / grain) * grain
    return use
