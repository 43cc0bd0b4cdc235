"""Stretches of real series from a folder of Parquet files, varied so that few go far."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from capcast.core.durations import DAY
from capcast.core.history import History
from training.ingredients import Curve, Ingredients


@dataclass(frozen=True)
class Recording:
    source: str
    host: str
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


@dataclass(frozen=True)
class Library:
    recordings: list[Recording]

    @classmethod
    def read(cls, folder: Path) -> Self:
        recordings = []
        for path in sorted(folder.glob("*.parquet")):
            history = History.from_samples(pl.read_parquet(path))
            for row, host in enumerate(history.series["host"]):
                step = history.steps[row]
                samples = slice(history.offsets[row], history.offsets[row + 1])
                slots = (history.times[samples] - history.firsts[row]) // step
                values = np.full(slots[-1] + 1, np.nan)
                values[slots] = history.values[samples]
                recordings.append(Recording(path.stem, host, round(DAY / step), values))
        return cls(recordings)

    def stretches(self, day: int, days: float) -> list[list[Curve]]:
        """By source, the series that have `days` at `day` steps a day.

        Long daily series are scarce, so for those a recorded day may also stand for a week.
        """
        by_source: dict[str, list[Curve]] = {}
        for recording in self.recordings:
            for pace in (day, 7) if day == 1 else (day,):
                if pace <= recording.day and len(recording.values) * pace >= (
                    (days * day + 2) * recording.day
                ):
                    by_source.setdefault(recording.source, []).append(recording.views(pace))
                    break
        return list(by_source.values())


def stretch(sources: list[list[Curve]], make: Ingredients, steps: int) -> Curve:
    """The end of a real series, NaN before its start, perhaps summed, bent, shifted or grown."""
    rng = make.rng
    shares = np.array([len(source) * source[0].size for source in sources]) ** 0.4

    def pick() -> Curve:
        source = sources[rng.choice(len(sources), p=shares / shares.sum())]
        views = source[rng.integers(len(source))]
        # A short recording has one future for a long past, which would be learned by its length.
        backward = make.chance(0.5 if views.shape[1] <= 35 * make.day else 0.15)
        values = views[rng.choice(3, p=[0.65, 0.2, 0.15]), :: -1 if backward else 1]
        end = rng.integers(min(max(steps, 0), len(values)), len(values) + 1)
        if make.chance(0.6):
            end = max(end, rng.integers(min(make.size, len(values)), len(values) + 1))
        taken = values[max(end - make.size, 0) : end]
        taken = taken / (np.nansum(np.abs(taken)) / len(taken) + 1e-12)
        return np.pad(taken, (make.size - len(taken), 0), constant_values=np.nan)

    use = pick()
    if make.chance(0.04):
        change = rng.integers(make.size)
        use[change:] = (pick() * rng.lognormal(0, 0.6))[change:]
    if make.chance(0.4):
        use += make.between(0.1, 3) * pick()
    if make.chance(0.35):
        use = np.abs(use) ** make.between(0.6, 2)
    if make.chance(0.15):
        use *= np.exp(make.shifts(make.seldom(4), make.between(0.03, 0.5)).clip(-3, 3))
    if make.chance(0.12):
        use *= np.exp(min(make.between(0.001, 0.015), 2 / make.days) * make.growth())
    if make.chance(0.12):
        use += make.between(0.2, 5) * make.job()
    return use
