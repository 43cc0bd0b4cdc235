"""Measurements of this computer. Nothing here imports NumPy or Polars."""

from typing import NamedTuple


class Measurement(NamedTuple):
    metric: str
    value: float
    unit: str | None = None
    capacity: float | None = None
    planned: bool = False
