"""Rising transformations, on which a response or a driver may be simpler."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from capcast.core.arrays import Floats

Kind = Literal["plain", "root", "log"]
KINDS: tuple[Kind, ...] = ("plain", "root", "log")


@dataclass(frozen=True)
class Scale:
    """Each is odd, so it takes zeros and negative numbers. `log` is straight inside its knee."""

    kind: Kind
    knee: float = 1.0

    @classmethod
    def of(cls, kind: Kind, values: Floats) -> Self:
        sizes = np.abs(values[values != 0])
        if not len(sizes):
            return cls(kind)
        tenth = len(sizes) // 10
        return cls(kind, float(max(np.partition(sizes, tenth)[tenth] / 2, 1e-9 * sizes.max())))

    def apply(self, values: Floats) -> Floats:
        if self.kind == "root":
            return np.copysign(np.sqrt(np.abs(values)), values)
        return np.arcsinh(values / self.knee) if self.kind == "log" else values

    def undo(self, scaled: Floats) -> Floats:
        if self.kind == "root":
            return scaled * np.abs(scaled)
        return self.knee * np.sinh(scaled.clip(-80, 80)) if self.kind == "log" else scaled
