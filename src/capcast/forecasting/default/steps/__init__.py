"""The step network: each future step's quantiles, as a mixture of simple forecasts."""
