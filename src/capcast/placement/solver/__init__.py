"""Assignments and moves, on plain arrays."""
