"""What-if beside its peers: `python benchmarks/whatif_speed.py [command|nimf|default]`.

`command` times whole processes, start-up included. The default's peers need lightgbm,
scikit-learn and quantile-forest.
"""

import sys
import tempfile
from functools import partial

import numpy as np
import polars as pl
from processes import CAPCAST, cost_of
from timing import best_seconds, show_ratio

from capcast.monotone.methods import fit
from capcast.monotone.observations import Observations
from capcast.monotone.relationship import Relationship

LEVEL = 0.75
TAILS = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
PLAIN_SCRIPT = """
import polars as pl
from scipy.spatial import cKDTree
rows, points = pl.read_parquet("rows.parquet"), pl.read_parquet("points.parquet")
cKDTree(rows.drop("y").to_numpy()).query(points.to_numpy(), k=40, workers=-1)
"""


def made_up(rows, points, drivers):
    rng = np.random.default_rng(0)
    x, at = rng.uniform(size=(rows, drivers)), rng.uniform(size=(points, drivers))
    y = np.exp(2 * x[:, 0] * x[:, 1]) + x[:, 2:].sum(1) + 2 + rng.normal(0, 0.5, rows)
    names = [f"x{driver}" for driver in range(drivers)]
    return pl.DataFrame(x, schema=names).with_columns(y=y), x, y, at


def ours(table, at, method):
    seen = Observations.of_table(table, Relationship("y", tuple(table.columns[:-1])))
    return fit(seen, method).quantiles(at, TAILS)


def plain_neighbours(x, at):
    from scipy.spatial import cKDTree

    return cKDTree(x).query(at, k=40, workers=-1)


def forest(x, y, at):
    from quantile_forest import RandomForestQuantileRegressor as Forest

    model = Forest(
        min_samples_leaf=5, max_features=0.6, max_samples_leaf=None, n_jobs=-1, random_state=0
    )
    return model.fit(x, y).predict(at, TAILS)


def lightgbm(x, y, at):
    """Conformalised quantile regression, calibrated on a quarter of the rows."""
    from lightgbm import LGBMRegressor

    held, bounds, misses = len(y) // 4, [], []
    for tail, sign in zip(TAILS, (-1, 1), strict=True):
        model = LGBMRegressor(objective="quantile", alpha=tail, verbose=-1)
        model.set_params(n_estimators=200, learning_rate=0.06, min_child_samples=10)
        model.fit(x[held:], y[held:])
        misses.append(sign * (y[:held] - model.predict(x[:held])))
        bounds.append(model.predict(at))
    margin = np.quantile(np.max(misses, axis=0), LEVEL)
    return np.column_stack(bounds) + np.array([-margin, margin])


def time_command(rows=1_000_000):
    table, _, _, at = made_up(rows, rows // 10, 6)
    drivers = table.columns[:-1]
    words = f"whatif rows.parquet --response y --rises-with {','.join(drivers)} --method nimf"
    command = [*CAPCAST, *words.split(), "--at", "points.parquet", "--out", "answer.parquet"]
    with tempfile.TemporaryDirectory() as folder:
        table.write_parquet(f"{folder}/rows.parquet")
        pl.DataFrame(at, schema=drivers).write_parquet(f"{folder}/points.parquet")
        empty = {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
        first, *later = (cost_of(command, folder=folder, env=empty).seconds for _ in range(4))
        plain = [sys.executable, "-c", PLAIN_SCRIPT]
        theirs = min(cost_of(plain, folder=folder).seconds for _ in range(2))
    show_ratio("the command, 6 drivers", min(later), "cKDTree", theirs)
    print(f"its first run also compiles for {first - min(later):.2f} s")


def time_nimf():
    for drivers in (2, 4, 8):
        table, x, _, at = made_up(1_000_000, 100_000, drivers)
        theirs = best_seconds(partial(plain_neighbours, x, at), 1 if drivers == 8 else 3)
        seconds = best_seconds(partial(ours, table, at, "nimf"))
        show_ratio(f"nimf, {drivers} drivers", seconds, "cKDTree", theirs)


def time_default():
    for points in (10_000, 100_000):
        table, x, y, at = made_up(100_000, points, 4)
        job, seconds = (
            f"default, {points:,} points",
            best_seconds(partial(ours, table, at, "default")),
        )
        show_ratio(job, seconds, "LightGBM", best_seconds(partial(lightgbm, x, y, at)))
        if points == 10_000:
            show_ratio(job, seconds, "quantile forest", best_seconds(partial(forest, x, y, at), 1))


if __name__ == "__main__":
    jobs = {"command": time_command, "nimf": time_nimf, "default": time_default}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
