"""Read a clean 500 MB CSV, against a bare `polars.read_csv` with typed dates.

    python benchmarks/read_csv.py [--megabytes 500] [--folder DIR] [LAYOUT ...]

capcast also finds the columns' roles, groups the rows into series, orders them and drops repeats.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_seconds, show_ratio

import capcast

HOSTS = 500
METRICS = ["cpu_pct", "mem_mb", "disk_pct", "users", "requests", "io_rate"]
LAYOUTS = ["long-by-series", "long-by-time", "wide"]


def fleet(layout: str, steps: int) -> pl.DataFrame:
    """Five-minute samples: a row for each, or in the wide layout a row for each host and time."""
    chance = np.random.default_rng(0)
    times = pl.DataFrame({"time": np.datetime64("2026-01-01", "ms") + 300_000 * np.arange(steps)})
    series = pl.DataFrame({"host": [f"host-{number:04}" for number in range(HOSTS)]})
    if layout != "wide":
        series = series.join(pl.DataFrame({"metric": METRICS}), how="cross")
    outer, inner = (series, times) if layout == "long-by-series" else (times, series)
    rows = outer.join(inner, how="cross", maintain_order="left_right")
    columns = METRICS if layout == "wide" else ["value"]
    return rows.with_columns(**{c: chance.uniform(0, 100, rows.height).round(2) for c in columns})


def write(layout: str, path: Path, size: int) -> None:
    spelling = "%Y-%m-%dT%H:%M:%S"
    step_size = len(fleet(layout, 1).write_csv(datetime_format=spelling))
    fleet(layout, size // step_size).write_csv(path, datetime_format=spelling)


def compare(path: Path, repeats: int) -> None:
    ours = best_seconds(lambda: capcast.read(path), repeats)
    theirs = best_seconds(lambda: pl.read_csv(path, try_parse_dates=True), repeats)
    show_ratio(f"{path.stem}, {path.stat().st_size / 1e6:.0f} MB", ours, "polars.read_csv", theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", nargs="*", default=LAYOUTS, help=", ".join(LAYOUTS))
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for layout in given.layouts:
            path = (given.folder or Path(scratch)) / f"{layout}.csv"
            if not path.exists():
                write(layout, path, given.megabytes * 10**6)
            compare(path, given.repeats)


if __name__ == "__main__":
    main()
