"""The terms that a curve is a weighted sum of, and how that sum is written.

x counts steps from a series' first sample, and `spans` is how many steps it has. Terms stay near
the range -1 to 1 over the span, which keeps least squares accurate.
"""

from dataclasses import dataclass
from math import comb

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.time.durations import DAY, WEEK


@dataclass(frozen=True)
class Shape:
    def terms(self, x: Floats, spans: Ints, step: int) -> list[Floats]:
        """The terms that follow the constant."""
        raise NotImplementedError

    def formula(self, weights: Floats, spans: Ints, step: int) -> pl.Expr:
        """The sum for each series, from `weights[series, term]` with the constant's first."""
        raise NotImplementedError

    def skip_reason(self, weights: Floats, spans: Ints, step: int) -> pl.Expr:
        """Why a fit is not of this shape; null where it is."""
        return pl.lit(None, pl.String)

    def table(self, starts: Ints, length: int, spans: Ints, step: int) -> Floats:
        """[span, term, length] of all the terms, from x = `starts` on."""
        x = starts[:, None] + np.arange(length, dtype=float)
        return np.stack([np.ones_like(x), *self.terms(x, spans[:, None], step)], axis=1)


@dataclass(frozen=True)
class Powers(Shape):
    degree: int

    def terms(self, x: Floats, spans: Ints, step: int) -> list[Floats]:
        return [(2 * x / spans - 1) ** power for power in range(1, self.degree + 1)]

    def formula(self, weights: Floats, spans: Ints, step: int) -> pl.Expr:
        powers = range(self.degree + 1)
        binomial = np.array([[comb(k, j) * (-1) ** (k + j) for j in powers] for k in powers])
        of_x = weights[:, : len(powers)] @ binomial * (2 / spans[:, None]) ** np.array(powers)
        names = ["", "·x", *(f"·x^{power}" for power in powers[2:])]
        return _written([(of_x[:, power], names[power]) for power in reversed(powers)])


@dataclass(frozen=True)
class Bell(Powers):
    degree: int = 2

    def skip_reason(self, weights: Floats, spans: Ints, step: int) -> pl.Expr:
        return pl.when(pl.Series(weights[:, 2] > 1e-9)).then(pl.lit("it bends up, not like a bell"))


@dataclass(frozen=True)
class LogTime(Shape):
    def terms(self, x: Floats, spans: Ints, step: int) -> list[Floats]:
        return [np.log1p(x)]

    def formula(self, weights: Floats, spans: Ints, step: int) -> pl.Expr:
        return _written([(weights[:, 1], "·ln(x + 1)"), (weights[:, 0], "")])


@dataclass(frozen=True)
class Fourier(Shape):
    """A line plus harmonics of the day and of the week, each once it has come round twice."""

    harmonics: int

    def terms(self, x: Floats, spans: Ints, step: int) -> list[Floats]:
        waves = [
            wave(2 * np.pi * harmonic * x / period) * (spans >= 2 * period)
            for period, harmonic in self._waves(step)
            for wave in (np.sin, np.cos)
        ]
        return Powers(1).terms(x, spans, step) + waves

    def formula(self, weights: Floats, spans: Ints, step: int) -> pl.Expr:
        parts = [Powers(1).formula(weights, spans, step)]
        for i, (period, harmonic) in enumerate(self._waves(step), start=1):
            sine, cosine = weights[:, 2 * i], weights[:, 2 * i + 1]
            size, phase = number(np.hypot(sine, cosine), 4), np.arctan2(sine, cosine) % (2 * np.pi)
            wave = f" + {{}}·cos(2π·x/{period / harmonic:g} - {{}})"
            shown = pl.format(wave, size, number(phase, 4))
            parts.append(pl.when(pl.Series(spans >= 2 * period)).then(shown))
        return pl.concat_str(parts, ignore_nulls=True)

    def skip_reason(self, weights: Floats, spans: Ints, step: int) -> pl.Expr:
        shortest = min((period for period, _ in self._waves(step)), default=np.inf)
        reason = pl.lit("it needs two daily or weekly cycles, of three steps or more")
        return pl.when(pl.Series(spans < 2 * shortest)).then(reason)

    def _waves(self, step: int) -> list[tuple[float, int]]:
        """Periods in steps, with those of their harmonics that the steps can show."""
        pairs = [(p / step, k) for p in (DAY, WEEK) for k in range(1, self.harmonics + 1)]
        return [(period, harmonic) for period, harmonic in pairs if period > 2 * harmonic]


@dataclass(frozen=True)
class Spline(Shape):
    """A natural cubic spline on evenly spaced knots. Past the last sample it is a straight line."""

    inner_knots: int

    def terms(self, x: Floats, spans: Ints, step: int) -> list[Floats]:
        share, knots = x / spans, np.linspace(0, 1, self.inner_knots + 2)[:-1]
        *cubes, last = (
            ((share - knot).clip(0) ** 3 - (share - 1).clip(0) ** 3) / (1 - knot) for knot in knots
        )
        return [2 * share - 1, *(cube - last for cube in cubes)]

    def formula(self, weights: Floats, spans: Ints, step: int) -> pl.Expr:
        end, after = np.einsum("st,stx->xs", weights, self.table(spans, 2, spans, step))
        line = _written([(after - end, "·x"), (end - (after - end) * spans, "")])
        pieces = self.inner_knots + 1
        return pl.format(f"{{}} from x = {{}}, after {pieces} cubic pieces", line, pl.Series(spans))


def number(values: Floats, digits: int = 7) -> pl.Expr:
    rounded = pl.lit(pl.Series(values)).round_sig_figs(digits).cast(pl.Float32)
    return rounded.cast(pl.String).str.strip_suffix(".0")


def _written(terms: list[tuple[Floats, str]]) -> pl.Expr:
    text = " + ".join(f"{{}}{name}" for _, name in terms)
    written = pl.format(text, *(number(weights + 0.0) for weights, _ in terms))
    return written.str.replace_all("+ -", "- ", literal=True)
