"""Names for the kinds of NumPy array that signatures speak of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Rows = NDArray[np.int64]  # row numbers, or numbers of rows
Mask = NDArray[np.bool_]
