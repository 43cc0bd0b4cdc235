"""How much longer `capcast read` takes for ten times the columns, start-up included."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from timing import best_seconds

HOURS = 200


def seconds_for(columns: int, folder: Path) -> float:
    values = np.random.default_rng(0).uniform(0, 100, (HOURS, columns)).round(1)
    table = pl.DataFrame(values, [f"host{number}_load" for number in range(columns)], orient="row")
    times = np.datetime64("2026-01-01", "ms") + 3_600_000 * np.arange(HOURS)
    table.insert_column(0, pl.Series("time", times)).write_csv(path := folder / f"{columns}.csv")
    command = [sys.executable, "-m", "capcast", "read", str(path)]
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def main(columns: int) -> None:
    with TemporaryDirectory() as folder:
        few, many = (seconds_for(count, Path(folder)) for count in (columns // 10, columns))
    print(
        f"{columns // 10:,} columns {few:.2f} s, {columns:,} {many:.2f} s: {many / few:.1f} times"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 19_000)
