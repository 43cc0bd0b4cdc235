"""The default model: candidate forecasts, mixed by a small network."""
