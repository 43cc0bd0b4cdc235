"""What the network is asked: to weigh candidate answers, column by column."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class HeadInputs:
    """A column is a future step, or a stretch of them.

    Candidate k's quantiles are `centres[series, k, column] + shapes[series, shape_of[k, column]]`.
    """

    features: Floats  # [series, feature, column]
    centres: Floats  # [series, candidate, column]
    shapes: Floats  # [series, shape, LEVELS]
    shape_of: NDArray[np.int64]  # [candidate, column]
    rises: Floats  # [series, growth candidate, column]
    nudges: Floats  # [series, nudge, column]
    noise: Floats  # [series]


class Candidates:
    """Collects a question's candidates."""

    def __init__(self, count: int, columns: int, levels: int) -> None:
        self._nowhere = np.zeros(columns, np.int64)
        self._centres: list[Floats] = []
        self._shapes: list[Floats] = [np.zeros((count, 1, levels), np.float32)]
        self._shape_of: list[NDArray[np.int64]] = []

    def add(
        self, centre: Floats, shapes: Floats | None = None, which: NDArray[np.int64] | int = 0
    ) -> None:
        """A `centre[series, column or one]`, spread by `shapes[series, which[column]]` if given."""
        self._centres.append(centre)
        if shapes is None:
            self._shape_of.append(self._nowhere)
        else:
            self._shape_of.append(self._nowhere + which + sum(s.shape[1] for s in self._shapes))
            self._shapes.append(shapes)

    def arrays(self) -> tuple[Floats, Floats, NDArray[np.int64]]:
        """`centres`, `shapes` and `shape_of`."""
        centres = stacked(self._centres, len(self._shapes[0]), len(self._nowhere))
        shapes = np.concatenate(self._shapes, axis=1, dtype=np.float32)
        return centres, shapes, np.array(self._shape_of)


def as_features(plain: list[Floats], measured: list[Floats], noise: Floats, columns: int) -> Floats:
    """`measured` in units of `noise`; all linear near 0 and logarithmic far from it."""
    features = stacked([*plain, *measured], len(noise), columns)
    features[:, len(plain) :] *= 1 / noise[:, None, None]
    return np.arcsinh(features, out=features)


def stacked(parts: list[Floats], count: int, columns: int) -> Floats:
    """[series, part, column] from parts that broadcast to [series, column] or are such stacks."""
    parts = [part if part.ndim == 3 else np.atleast_2d(part)[:, None] for part in parts]
    whole = np.empty((count, sum(part.shape[1] for part in parts), columns), np.float32)
    row = 0
    for part in parts:
        whole[:, row : row + part.shape[1]] = part
        row += part.shape[1]
    return whole
