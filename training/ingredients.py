"""The things that happen in operations data, each as a random curve over one stretch of time."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from capcast.core.resources import Resource

type Curve = NDArray[np.float64]
type Made = tuple[Curve, Resource]

DATES = (15_000, 25_000)  # between which series are made, in days since 1970


class Ingredients:
    def __init__(self, rng: np.random.Generator, days: int, day: int, first_date: int) -> None:
        self.rng, self.days, self.day, self.size = rng, days, day, days * day
        self.time = np.arange(self.size) / day
        self.dates = (first_date + np.arange(days)).astype("datetime64[D]")
        self.calm = self.between(2, 300)

    def between(self, low: float, high: float) -> float:
        """Log-uniform: as likely in each order of magnitude."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def seldom(self, days: float) -> float:
        """Days between upheavals: `days` in the most restless series. All kinds share one `calm`,
        so that a quiet past is evidence of a quiet future, as it is on real machines."""
        return days * self.calm * self.between(0.5, 2)

    def onsets(self, every_days: float) -> NDArray[np.int64]:
        count = min(self.rng.poisson(self.days / every_days), self.size)
        return np.sort(self.rng.integers(0, self.size, count))

    def held(self, onsets: NDArray[np.int64], values: Curve) -> Curve:
        """`values[i]` until `onsets[i]`, and the last one after that."""
        return values.repeat(np.diff(onsets, prepend=0, append=self.size))

    def noise(self) -> Curve:
        """Normal, heavy-tailed or skewed, of about unit size."""
        normal = self.rng.standard_normal(self.size)
        if self.chance(0.45):
            return normal
        if self.chance(0.15):  # now one level, now another
            return 0.5 * normal + self.between(1, 4) * (
                self.rng.random(self.size) < self.rng.random()
            )
        if self.chance(0.45):
            return 0.8 * normal * np.exp(self.rng.uniform(0.2, 0.7) * self.rng.permutation(normal))
        skew = self.rng.uniform(0.2, 0.9)
        return np.expm1(skew * normal) / skew / (1 + skew)

    def wander(self, memory_days: float) -> Curve:
        """Noise of unit size that forgets after about `memory_days`."""
        keep = np.exp(-1 / (memory_days * self.day))
        start = [keep * self.rng.standard_normal()]
        return lfilter([np.sqrt(1 - keep**2)], [1, -keep], self.noise(), zi=start)[0]

    def shifts(self, every_days: float, size: float) -> Curve:
        """Level shifts, such as deploys, which partly undo the ones before them."""
        onsets = self.onsets(every_days)
        jumps = size * self.rng.laplace(0, 0.8, len(onsets) + 1).clip(-4, 4)
        levels = lfilter([1], [1, -self.rng.uniform(0, 1)], jumps)
        return self.held(onsets, levels - levels.mean())

    def episodes(self, every_days: float, lasting_days: float, spread: float) -> Curve:
        """Bursts of about unit height that come in clusters, with heavy tails in every way."""
        starts = self.onsets(every_days)
        if self.chance(0.5):
            after = starts[self.rng.random(len(starts)) < 0.5].repeat(2)
            delays = self.rng.exponential(self.between(0.1, 3) * self.day, len(after))
            starts = np.r_[starts, after + delays.astype(np.int64)]
        lengths = lasting_days * self.rng.lognormal(0, 0.9, len(starts))
        return self._pulses(starts, lengths, self.rng.lognormal(0, spread, len(starts)))

    def job(self) -> Curve:
        """A scheduled job of about unit height, which may skip, slip, start, stop or move."""
        rng, weekday = self.rng, np.arange(self.days) % 7
        match rng.choice(6, p=[0.37, 0.08, 0.22, 0.08, 0.1, 0.15]):
            case 0:
                runs = np.arange(self.days)
            case 1:
                runs = np.flatnonzero((weekday + rng.integers(7)) % 7 < rng.choice([2, 3, 5, 5, 6]))
            case 2:
                runs = np.flatnonzero(weekday == rng.integers(7))
            case 3:
                offset = int(rng.choice([-2, -1, -1, -1, 0, 0, 1, 14]))
                runs = np.flatnonzero(self.month_day(offset))
                if self.chance(0.25):  # on the next of one weekday, as patch days are
                    runs += (rng.integers(7) - runs) % 7
            case 4:
                runs = np.arange(0, self.days, rng.choice([2, 3, 4, 5, 6, 8, 12, 12]) / 24)
            case _:
                period = self.between(0.09, 1.3 if self.chance(0.6) else 15)
                delays = rng.normal(
                    0, rng.choice([0, 0, 0.002, 0.01, 0.05]), int(self.days / period)
                )
                runs = period * ((1 + delays).cumsum() - rng.random())
        runs = runs[rng.random(len(runs)) > rng.choice([0, 0, 0.03, 0.15, 0.4])]
        era = np.searchsorted(self.onsets(self.seldom(30)) / self.day, runs)
        eras = era.max(initial=0) + 1
        hours = np.where(rng.random(eras) < 0.5, rng.random(), rng.random(eras))
        slips = rng.normal(0, rng.choice([0, 0, 0.005, 0.02, 0.06]), len(runs))
        sizes = np.where(rng.random(eras) < 0.25 * (eras > 1), 0, rng.lognormal(0, 0.4, eras))
        heights = sizes[era] * rng.lognormal(0, self.between(0.005, 0.7), len(runs))
        lasting = self.between(0.01, 0.25) * (4 if len(runs) < self.days / 6 else 1) ** rng.random()
        lasting = 0.01 if self.chance(0.4) else min(lasting, 0.4 * self.days / max(len(runs), 1))
        lengths = lasting * rng.lognormal(0, self.between(0.01, 0.5), len(runs))
        return self._pulses(((runs + hours[era] + slips) * self.day).astype(int), lengths, heights)

    def month_day(self, offset: int) -> NDArray[np.bool_]:
        """The days that lie `offset` days from the first of a month."""
        shifted = self.dates - np.timedelta64(offset, "D")
        return shifted == shifted.astype("datetime64[M]")

    def closing(self) -> Curve:
        """The closing of each month's books: some hours or days of about unit height."""
        first = self.rng.choice([-3, -2, -1, -1, -1, 0])
        runs = np.flatnonzero(self.month_day(int(first)))
        whole_days = self.chance(0.5)
        hour = 0 if whole_days else self.rng.random()
        lasting = self.rng.integers(1, 1 + max(-first, 1)) if whole_days else self.between(0.05, 1)
        heights = self.rng.lognormal(0, self.between(0.005, 0.4), len(runs))
        starts = ((runs + hour) * self.day).astype(int)
        return self._pulses(starts, np.full(len(runs), lasting), heights)

    def rhythm(self) -> Curve:
        """People's days, weekends and holidays, from about 0 to about 1."""
        rng = self.rng
        weekend = (np.arange(self.days) + rng.integers(7)) % 7 < 2
        holiday = rng.random(self.days) < rng.choice([0, 0.01, 0.025])
        work, rest = self._day_shape(), self._day_shape()
        rest = (work + rng.random() ** 3 * (rest - work)) * np.clip(rng.uniform(-0.1, 1.4), 0, 1)
        busy = rng.lognormal(0, self.between(0.005, 0.25), 7)[np.arange(self.days) % 7]
        busy *= rng.lognormal(0, self.between(0.005, 0.4), self.days)
        if self.chance(0.08):
            busy *= 1 + self.between(0.2, 2) * (self.month_day(-1) | self.month_day(-2))
        curve = (np.where((weekend | holiday)[:, None], rest, work) * busy[:, None]).ravel()
        return np.roll(curve, rng.integers(self.day))

    def year(self, events: float = 0.6) -> Curve:
        """The logarithm of a yearly pattern: waves, holidays, and so many events of a few days."""
        rng, days = self.rng, self.dates.astype(np.int64)
        years, date = np.divmod(days + rng.uniform(0, 365), 365.25)
        years, unlike = (years - years[0]).astype(np.int64), self.between(0.02, 0.4)

        def each_year(height: float) -> Curve:
            return height * rng.lognormal(0, unlike, years[-1] + 1)[years]

        def spell(lasting: float, edge: float) -> Curve:
            slip = rng.normal(0, rng.choice([0, 0, 0.3, 1]) * edge, years[-1] + 1)[years]
            away = np.abs(date - slip - rng.uniform(lasting / 2, 365 - lasting / 2))
            return 0.5 - 0.5 * np.tanh((away - lasting / 2) / edge)

        size = self.between(0.03, 0.5) * self.chance(1 / max(events, 1))
        pattern = sum(
            size * rng.normal(0, 0.5 / k) * np.cos(2 * np.pi * (k * date / 365.25 + rng.random()))
            for k in range(1, 5)
        )
        for _ in range(rng.poisson(1.5)):
            lasting = self.between(6, 90)
            pattern -= each_year(size * self.between(0.3, 2.5)) * spell(lasting, lasting**0.5 / 1.5)
        for _ in range(rng.poisson(events)):
            pattern += each_year(self.between(0.1, 1.3)) * spell(self.between(1, 20), 0.3)
        return pattern.clip(-3, 2).repeat(self.day)

    def fill(self, start: float, lasting: float) -> Curve:
        """A rise of about 1 a day that begins at `start`, and then stops or is cleaned up."""
        pace = np.exp(self.between(0.003, 0.4) * self.wander(lasting * self.between(0.01, 0.5)))
        filling = (self.time >= start) & (self.time < start + lasting)
        kept = (self.time < start + lasting) | self.chance(0.4)
        return (pace * filling).cumsum() / self.day * kept

    def growth(self) -> Curve:
        """The integral of a slope of about 1 a day that may bend, stall, compound or saturate."""
        rng, slope = self.rng, np.ones(self.size)
        if self.chance(0.6):
            onsets = self.onsets(self.seldom(15))
            paces = rng.lognormal(0, 0.45, len(onsets) + 1)
            slope = self.held(onsets, np.where(rng.random(len(paces)) < 0.08, 0, paces))
        if self.chance(0.4):
            slope = slope * np.exp(self.between(0.05, 0.6) * self.wander(self.between(5, 200)))
        if self.chance(0.15):
            away = (self.time - rng.uniform(0, self.days)) / (self.days * rng.uniform(0.1, 0.5))
            slope = slope / np.cosh(away) ** 2
        return slope.clip(0, 10).cumsum() / self.day

    def teeth(self) -> Curve:
        """Days since the last clean-up or restart, as a share of the usual time between them."""
        period = self.rng.choice([1, 7, 7, 14, 30.4, self.between(0.3, 45), self.between(2, 45)])
        unevenness = self.rng.choice([0, 0, 0, 0.03, 0.15, 0.7])
        gaps = period * self.rng.lognormal(0, unevenness, int(2 * self.days / period) + 3)
        resets = np.r_[0, gaps.cumsum()] - self.rng.random() * gaps[0]
        return (self.time - resets[np.searchsorted(resets, self.time, "right") - 1]) / period

    def spells(self) -> Curve:
        """On and off for hours or days, with no rhythm."""
        lasting = self.between(0.05, 10)
        means = lasting * np.array([1, self.between(0.5, 10)])
        count = int(2 * self.days / means.sum()) + 3
        spans = means * self.rng.lognormal(0, self.between(0.15, 1.2), (count, 2))
        edges = spans.ravel().cumsum() - self.rng.random() * spans[:2].sum()
        return 1.0 - np.searchsorted(edges, self.time) % 2

    def cycle(self) -> Curve:
        """Work that comes round on a clock of its own: on for part of each period, then off."""
        phase = self.time / self.between(0.1, 10) + self.rng.random()
        phase += self.between(0.003, 0.15) * self.wander(self.between(3, 60))
        return (phase % 1 < self.rng.uniform(0.05, 0.9)).astype(float)

    def _day_shape(self) -> Curve:
        phase = np.arange(self.day) / self.day
        harmonics = np.arange(1, 7)[:, None]
        sizes = self.rng.random((6, 1)) / harmonics ** self.rng.uniform(0.8, 2.5)
        sizes[0] = 1
        angles = np.where(harmonics == 1, 0.5, self.rng.random((6, 1)))
        shape = (sizes * np.cos(2 * np.pi * (harmonics * phase + angles))).sum(0)
        if self.chance(0.5):
            shape = np.tanh(self.between(0.7, 6) * (shape - self.rng.uniform(-0.3, 0.6)))
        if self.chance(0.3):
            shape += self.between(0.03, 0.3) * self.rng.standard_normal(self.day)
        return (shape - shape.min()) / (np.ptp(shape) + 1e-12)

    def _pulses(self, starts: NDArray[np.int64], days: Curve, heights: Curve) -> Curve:
        ends = starts + np.ceil(days * self.day).astype(np.int64)
        up, down = (
            np.bincount(edge.clip(0, self.size), heights, self.size + 1) for edge in (starts, ends)
        )
        return (up - down).cumsum(dtype=float)[:-1].round(9)
