"""Which rows each surface learns from, and which it is judged on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Rows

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

    @property
    def judged(self) -> Rows:
        """The held rows of all folds, in the order that out-of-fold predictions come in."""
        return np.concatenate(self.held)
