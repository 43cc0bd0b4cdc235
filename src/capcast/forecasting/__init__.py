"""From a `History` to a `Forecast`: a distribution of future use."""
