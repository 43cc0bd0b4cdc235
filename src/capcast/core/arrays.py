"""Names for the kinds of NumPy array that signatures speak of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Singles = NDArray[np.float32]
type Ints = NDArray[np.int64]
type Rows = NDArray[np.int64]  # row numbers, or numbers of rows
type Mask = NDArray[np.bool_]
