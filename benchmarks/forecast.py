"""A 7-day forecast from 28 days of hourly data, per series: capcast, FLAIR and Chronos-2.

Needs `pip install flaircast chronos-forecasting`. The peers take a sample of the same fleet.
"""

import flaircast
import numpy as np
import polars as pl
from chronos import BaseChronosPipeline
from timing import best_seconds, show_ratio

import capcast

SERIES, PAST, AHEAD = 10_000, 28 * 24, 7 * 24
LEVELS = [0.1, 0.5, 0.9]


def fleet() -> np.ndarray:
    rng, hours = np.random.default_rng(0), np.arange(PAST)
    rhythm = 1 + np.sin(2 * np.pi * (hours / 24 + rng.random((SERIES, 1))))
    weekdays = np.where(hours // 24 % 7 < 5, 1, rng.uniform(0.3, 1, (SERIES, 1)))
    noise = rng.lognormal(0, rng.uniform(0.02, 0.4, (SERIES, 1)), (SERIES, PAST))
    return (10 + 20 * rhythm * weekdays) * noise


def as_history(values: np.ndarray) -> capcast.History:
    times = np.datetime64("2026-01-05", "us") + np.arange(PAST) * np.timedelta64(1, "h")
    hosts = pl.Series([f"host-{i:05}" for i in range(SERIES)]).gather(
        np.arange(SERIES).repeat(PAST)
    )
    table = {
        "host": hosts,
        "metric": "load",
        "time": np.tile(times, SERIES),
        "value": values.ravel(),
    }
    return capcast.read(pl.DataFrame(table))


def main() -> None:
    values = fleet()
    history = as_history(values)
    ours = best_seconds(lambda: capcast.forecast(history, horizon="7d").quantiles(LEVELS)) / SERIES

    def flair() -> None:
        for row in values[:100]:
            np.quantile(flaircast.forecast(row, AHEAD, "H", seed=0), LEVELS, axis=0)

    show_ratio("a series", ours, "FLAIR", best_seconds(flair) / 100)

    pipeline = BaseChronosPipeline.from_pretrained("amazon/chronos-2")
    sample = list(values[:32].astype(np.float32))
    theirs = best_seconds(
        lambda: pipeline.predict_quantiles(sample, prediction_length=AHEAD, quantile_levels=LEVELS)
    )
    show_ratio("a series", ours, "Chronos-2", theirs / len(sample))


if __name__ == "__main__":
    main()
