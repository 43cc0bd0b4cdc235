"""From forecasts to decisions: sizes, run-out dates, scenarios and orders."""
