"""The simple forecasts that the step network weighs."""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats
from capcast.forecasting.default.network import stacked


class Candidates:
    """Collects candidates, each a centre with or without a spread."""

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
