"""One value of a sample."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Measurement:
    metric: str
    value: float
    unit: str | None = None
    capacity: float | None = None
    planned: bool = False
