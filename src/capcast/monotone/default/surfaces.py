"""Candidate surfaces, each fitted once a fold, and the blend that predicts held rows best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Rows
from capcast.monotone.default.basis import KINDS, SplineBasis, Transform, TransformKind
from capcast.monotone.default.bottleneck import Bottleneck, SurfaceLoss
from capcast.runtime.threads import in_threads

_PARTS = 4
_ROUGH_ROWS = 1200  # a fit finds its shape on this many rows, and is then polished on all
_ROWS_TO_SCREEN = 400  # one fold with this many held rows can tell the candidates apart
_STRETCHES = 40
_ROWS_TO_FIND_JUMPS = 8000  # more would find those that are too small to matter
_VOTES = 6
_ENTRY_FEE = 0.003  # a surface that helps less than this is not worth its time
_MAX_LEARNT = 12_000
_MAX_HELD = 25_000


@dataclass(frozen=True, eq=False)
class Folds:
    """`learnt` is shuffled, so that its start is a fair sample. No row is held twice."""

    learnt: tuple[Rows, ...]
    held: tuple[Rows, ...]

    @classmethod
    def of(cls, count: int, *, timed: bool) -> Self:
        """Rows in time order are held out in long stretches: a neighbour would give a row away."""
        shuffled = np.random.default_rng(0).permutation(count)
        places = shuffled if timed else np.arange(count)
        if count > 2 * _MAX_LEARNT:
            # One split is enough. Its stretches alternate, so that both sides span all the time.
            learns = places * 11 // count % 2 == 0
            return cls((shuffled[learns][:_MAX_LEARNT],), (shuffled[~learns][:_MAX_HELD],))
        folds = min(10 if count < 400 and not timed else 5, count)
        holds = [places * folds // count == fold for fold in range(folds)]
        learnt = tuple(shuffled[~held][:_MAX_LEARNT] for held in holds)
        return cls(learnt, tuple(shuffled[held] for held in holds))


@dataclass(frozen=True, eq=False)
class Surface:
    """A rising function of load: the mean of its fits, one for each fold."""

    basis: SplineBasis
    scale: Transform
    centre: float
    deviation: float
    sign: int  # of the bottleneck; 0 for a plain sum
    fits: tuple[Bottleneck, ...] = ()

    @classmethod
    def unfitted(cls, load: Floats, values: Floats, kind: TransformKind, sign: int) -> Self:
        pieces = int(np.clip(round(len(load) ** 0.5 / 5), 2, min(48 // load.shape[1], 24)))
        basis = SplineBasis.of(load, kind, pieces if sign else 2 * pieces, interacting=bool(sign))
        scale = Transform.of(kind, values)
        scaled = scale.apply(values)
        return cls(basis, scale, float(scaled.mean()), float(scaled.std()) or 1e-300, sign)

    def from_terms(self, terms: Floats) -> Floats:
        return self._restore(np.mean([fit(terms) for fit in self.fits], axis=0))

    def out_of_fold(self, load: Floats, held: Sequence[Rows]) -> Floats:
        pairs = zip(self.fits, held, strict=True)
        return self._restore(np.concatenate([f(self.basis.terms(load[r])) for f, r in pairs]))

    def started(self, load: Floats, values: Floats, learnt: Sequence[Rows]) -> Self:
        """Add a rough fit for each fold that has none. None starts from another fold's rows."""
        fits = list(self.fits)
        for rows in learnt[len(fits) :]:
            problem = self._problem(load, values, rows[:_ROUGH_ROWS])
            fit = Bottleneck(np.zeros((1, len(problem.terms))))
            fit = problem.improve(fit, steps=1 if self.sign else 6)
            if self.sign:
                fit = fit.split(_PARTS, self.sign, self.basis.owners, problem.terms, len(fits))
                fit = problem.improve(fit, steps=25)
            fits.append(fit)
        return replace(self, fits=tuple(fits))

    def polished(
        self, load: Floats, values: Floats, learnt: Sequence[Rows], level: float = 0.5
    ) -> Self:
        """Go on from the present fits, on all the rows of each fold, toward a quantile."""
        fits = (
            self._problem(load, values, rows, level).improve(fit, steps=8)
            for fit, rows in zip(self.fits, learnt, strict=True)
        )
        return replace(self, fits=tuple(fits))

    def refined(self, jumpy: tuple[int, ...]) -> Self:
        """The same function, with the knots to follow jumps in these drivers."""
        basis, cuts = self.basis.refined(jumpy)
        fits = (replace(fit, weights=(fit.weights / cuts).repeat(cuts, 1)) for fit in self.fits)
        return replace(self, basis=basis, fits=tuple(fits))

    def _problem(self, load: Floats, values: Floats, rows: Rows, level: float = 0.5) -> SurfaceLoss:
        terms = self.basis.terms(load[rows])
        target = (self.scale.apply(values[rows]) - self.centre) / self.deviation
        return SurfaceLoss(terms, target, self.basis.penalty(terms), level)

    def _restore(self, fitted: Floats) -> Floats:
        return self.scale.undo(self.centre + self.deviation * fitted)


def choose(
    load: Floats, values: Floats, folds: Folds, judging: Transform
) -> tuple[list[Surface], Floats]:
    """The surfaces worth keeping, and their weights."""

    def blend(surfaces: list[Surface], count: int) -> tuple[list[Surface], Floats]:
        held = [rows[: 20_000 // len(folds.held)] for rows in folds.held[:count]]
        guesses = np.array(each(lambda s: s.out_of_fold(load, held), surfaces, len(load)))
        weights = _vote(guesses, values[np.concatenate(held)], judging)
        return [s for s, w in zip(surfaces, weights, strict=True) if w], weights[weights > 0]

    def first_fit(shape: tuple[TransformKind, int]) -> Surface:
        surface = Surface.unfitted(load[sample], values[sample], *shape)
        return surface.started(load, values, folds.learnt[:1])

    def all_fits(surface: Surface) -> Surface:
        surface = surface.started(load, values, folds.learnt)
        rough = len(folds.learnt[0]) > _ROUGH_ROWS
        return surface.polished(load, values, folds.learnt) if rough else surface

    # The knots must reach the ends of every driver, whichever rows are learnt from.
    ends = np.r_[load.argmin(0), load.argmax(0)]
    sample = np.unique(np.r_[folds.learnt[0], folds.held[0][:3000], ends])
    surfaces = each(first_fit, [(kind, sign) for sign in (1, -1, 0) for kind in KINDS], len(load))
    if len(folds.held[0]) >= _ROWS_TO_SCREEN:
        surfaces, _ = blend(surfaces, 1)
    surfaces, weights = blend(each(all_fits, surfaces, len(load)), len(folds.held))
    if len(folds.learnt[0]) > _ROUGH_ROWS:
        held = [rows[: _ROWS_TO_FIND_JUMPS // len(folds.held)] for rows in folds.held]
        rows, guesses = np.concatenate(held), [s.out_of_fold(load, held) for s in surfaces]
        if jumpy := _jumpy(load[rows], values[rows] - weights @ np.array(guesses)):
            finer = each(lambda s: all_fits(s.refined(jumpy)), surfaces, len(load))
            return blend(surfaces + finer, len(folds.held))
    return surfaces, weights


def _jumpy(load: Floats, errors: Floats) -> tuple[int, ...]:
    """The drivers along which errors run high in some stretches and low in others: a χ² test."""
    signs, cuts = np.sign(errors - np.median(errors)), np.arange(1, _STRETCHES) / _STRETCHES

    def is_jumpy(column: Floats) -> bool:
        stretches = np.quantile(column, cuts).searchsorted(column)
        sums, counts = np.bincount(stretches, signs), np.bincount(stretches)
        freedom = np.count_nonzero(counts)
        return bool((sums**2 / counts.clip(1)).sum() > freedom + 4 * np.sqrt(2 * freedom))

    return tuple(driver for driver, column in enumerate(load.T) if is_jumpy(column))


def each[Job, Result](work: Callable[[Job], Result], jobs: list[Job], rows: int) -> list[Result]:
    """Do each job, on all cores if the arrays are long enough for threads to overlap."""
    return list(in_threads(work, jobs, len(jobs) if rows > _ROUGH_ROWS else 1))


def _vote(guesses: Floats, values: Floats, judging: Transform) -> Floats:
    """Give one vote at a time to whichever candidate then improves the blend most."""
    votes, target = np.zeros(len(guesses)), judging.apply(values)
    for count in range(1, _VOTES + 1):
        errors = np.abs(judging.apply((votes @ guesses + guesses) / count) - target)
        losses = (errors * np.sqrt(errors)).sum(1)
        votes[(losses * np.where(votes, 1, 1 + _ENTRY_FEE)).argmin()] += 1
    return votes / _VOTES
