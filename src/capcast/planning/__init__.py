"""From forecasts to decisions: sizes, run-out dates, placement, moves and orders."""
