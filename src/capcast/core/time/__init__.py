"""Instants, durations and dates, in whole microseconds."""
