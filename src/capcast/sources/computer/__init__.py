"""Measurements of this computer. Nothing here imports NumPy or Polars."""
