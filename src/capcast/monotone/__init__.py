"""Predictions from monotone relationships: `Response` and its methods."""
