"""Backtests of forecasts and of decisions."""
