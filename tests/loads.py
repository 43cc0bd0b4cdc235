"""Made-up tables of a response `y` that rises with load, for tests."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from capcast.monotone.observations import Observations
from capcast.monotone.relationship import Relationship

NOISES = {
    "skewed": lambda rng, mean: rng.lognormal(-1, 1, len(mean)),
    "heavy": lambda rng, mean: 0.3 * rng.standard_t(2, len(mean)),
    "growing": lambda rng, mean: rng.normal(0, 0.3 * mean),
}


def observed(x, y, *, timed=False, response="y"):
    """Drivers are named a, b, c and so on. Timed rows are an hour apart."""
    x = np.asarray(x, dtype=float).reshape(len(y), -1)
    names = tuple("abcdefghijklmnop"[: x.shape[1]])
    table = pl.DataFrame(np.c_[x, y], schema=[*names, response], orient="row")
    if timed:
        hours = pl.int_range(len(y)) * timedelta(hours=1)
        table = table.with_columns(time=datetime(2026, 1, 1) + hours)
    return Observations.of_table(table, Relationship(response, names))


def simulated(rng, rows, noise):
    x = rng.uniform(size=(rows, 2))
    mean = np.exp(2 * x[:, 0] * x[:, 1])
    return x, mean + NOISES[noise](rng, mean)


def coverage(response, x, y, levels):
    levels = np.asarray(levels)
    lower, upper = np.split(response.quantiles(x, np.r_[1 - levels, 1 + levels] / 2), 2, axis=1)
    return ((lower <= y[:, None]) & (y[:, None] <= upper)).mean(0)
