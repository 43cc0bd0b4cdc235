"""Stretches of real series from a folder of Parquet files, varied so that few go far."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from capcast.core.history import KEY, History
from capcast.core.resources import IS_PERCENT, Resource
from capcast.core.time.durations import DAY
from training.ingredients import Curve, Ingredients, Made

type Sources = list[list[tuple[Curve, Resource]]]  # by source, each series' [view, step]


@dataclass(frozen=True, eq=False)
class Recording:
    source: str
    resource: Resource
    capacity: float | None
    day: int  # samples a day
    values: Curve

    def views(self, day: int) -> Curve:
        """[view, step] at `day` steps a day, which must not be finer than the samples.

        Mostly each step's peak; also what a source that averages, or samples rarely, would keep.
        """
        edges = np.arange(0, len(self.values) - self.day / day + 1, self.day / day).astype(np.int64)
        peaks = np.fmax.reduceat(self.values, edges)[:-1]
        means = np.add.reduceat(self.values, edges)[:-1] / np.diff(edges)
        means = np.where(np.isnan(means), peaks, means)
        return np.array([peaks, means, self.values[edges[:-1]]])


@dataclass(frozen=True, eq=False)
class Library:
    recordings: list[Recording]
    checksums: dict[str, str]  # the SHA-256 of each file

    @classmethod
    def read(cls, folder: Path) -> Self:
        """NAME_limits.csv, if it lies beside NAME.parquet, has those series' real capacities."""
        files = sorted([*folder.glob("*.parquet"), *folder.glob("*_limits.csv")])
        recordings = [each for path in files if path.suffix == ".parquet" for each in _read(path)]
        return cls(recordings, {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in files})

    @cache  # noqa: B019 (there is one library, for the whole run)
    def stretches(self, day: int, days: float) -> Sources:
        """The series that have `days` at `day` steps a day.

        Daily series of machines are scarce, so for those a recorded day may also stand for a week.
        """
        by_source: dict[str, list[tuple[Curve, Resource]]] = {}
        for each in self.recordings:
            for pace in (day, 6, 7) if day == 1 else (day,):
                if each.day % pace == 0 and len(each.values) * pace >= (days * day + 2) * each.day:
                    by_source.setdefault(each.source, []).append(
                        (_views(each, pace), each.resource)
                    )
                    break
        return list(by_source.values())

    @cache  # noqa: B019
    def sized(self, resource: Resource) -> list[list[Curve]]:
        """By source, the hourly peaks of machines of a known size, as shares of that size."""
        by_source: dict[str, list[Curve]] = {}
        for each in self.recordings:
            if each.capacity and each.resource == resource and each.day >= 24:
                by_source.setdefault(each.source, []).append(_views(each, 24)[0] / each.capacity)
        return list(by_source.values())


_views = cache(Recording.views)


def _read(path: Path) -> list[Recording]:
    history = History.from_samples(pl.read_parquet(path))
    series = history.series.with_columns(capacity=pl.when(IS_PERCENT).then(100.0))
    if (limits := path.with_name(f"{path.stem}_limits.csv")).exists():
        sizes = pl.read_csv(limits).select(*KEY, capacity=pl.col("limit").cast(pl.Float64))
        series = series.update(sizes, on=KEY)
    recordings = []
    for row, (resource, capacity) in enumerate(series.select("resource", "capacity").rows()):
        step, samples = history.steps[row], slice(*history.offsets[row : row + 2])
        slots = (history.times[samples] - history.firsts[row]) // step
        values = np.full(slots[-1] + 1, np.nan)
        values[slots] = history.values[samples]
        day = max(round(DAY / step), 1)
        recordings.append(Recording(path.stem, Resource(resource), capacity, day, values))
    return recordings


def has_moved(past: Curve) -> bool:
    """Recorded series stand still only where they are small rounded counts, which do jump.

    They would teach that a fixed allocation or an untouched disk is about to double.
    """
    return len(past) > 1 and bool(np.fmax.reduce(past) > np.fmin.reduce(past))


def stretch(sources: Sources, make: Ingredients, steps: int) -> Made:
    """The end of a real series, NaN before its start, perhaps summed, bent, shifted or grown."""
    rng = make.rng
    shares = np.array([len(source) * source[0][0].size for source in sources]) ** 0.25
    source = sources[rng.choice(len(sources), p=shares / shares.sum())]

    def pick() -> Made:
        views, resource = source[rng.integers(len(source))]
        # A short recording has one future for a long past, which would be learned by its length.
        backward = make.chance(0.5 if views.shape[1] <= 35 * make.day else 0.15)
        values = views[rng.choice(3, p=[0.7, 0.2, 0.1]), :: -1 if backward else 1]
        end = rng.integers(min(max(steps, 0), len(values)), len(values) + 1)
        if make.chance(0.6):
            end = max(end, rng.integers(min(make.size, len(values)), len(values) + 1))
        taken = values[max(end - make.size, 0) : end]
        taken = taken / (np.nansum(np.abs(taken)) / len(taken) + 1e-12)
        return np.pad(taken, (make.size - len(taken), 0), constant_values=np.nan), resource

    use, resource = pick()
    if make.chance(0.02):
        change = rng.integers(make.size)
        use[change:] = (pick()[0] * rng.lognormal(0, 0.6))[change:]
    if make.chance(0.35):
        use += make.between(0.1, 3) * pick()[0]
    if make.chance(0.35):
        use = np.abs(use) ** make.between(0.6, 1.7)
    if make.chance(0.08):
        use *= np.exp(make.shifts(make.seldom(4), make.between(0.03, 0.5)).clip(-3, 3))
    if make.chance(0.12):
        pace = min(make.between(0.0005, 0.015), 1.5 / make.days)
        use *= np.exp(pace * make.growth() * rng.choice([1, 1, -0.5]))
    if make.chance(0.08):
        use += make.between(0.2, 5) * make.job()
    return use, resource
