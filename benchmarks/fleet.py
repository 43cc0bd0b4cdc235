"""`capcast plan` on large fleets, from Parquet to JSON: its time, its memory and how they grow.

    python benchmarks/fleet.py [flair] [series] [history] [by-time] [sources] [dask] [--folder KEPT]

`flair` needs `pip install flaircast`. `series`, `by-time` and `sources` write 67 million rows.
"""

import argparse
import tempfile
from pathlib import Path

from processes import CAPCAST, Cost, apart, cost_of
from timing import best_seconds

DAYS, HORIZON_HOURS = 28, 90 * 24


def made_up(series: int, days: int, seed: int = 0):
    """[series, hour]: daily and weekly rhythms, growth and noise."""
    import numpy as np

    rng, hours = np.random.default_rng(seed), np.arange(24 * days)
    rhythm = 1 + np.sin(2 * np.pi * (hours / 24 + rng.random((series, 1))))
    weekdays = np.where(hours // 24 % 7 < 5, 1, rng.uniform(0.3, 1, (series, 1)))
    growth = 1 + rng.uniform(0, 0.2, (series, 1)) * hours / len(hours)
    noise = rng.lognormal(0, rng.uniform(0.02, 0.4, (series, 1)), rhythm.shape)
    return ((10 + 20 * rhythm * weekdays) * growth * noise).round(2)


def write_fleet(path: Path, series: int, days: int, by_time: bool) -> None:
    import numpy as np
    import polars as pl

    values = np.concatenate([made_up(1_000, days, seed) for seed in range(series // 1_000)])
    row, hours = pl.col("index").cast(pl.Int64), 24 * days
    host, hour = (row % series, row // series) if by_time else (row // hours, row % hours)
    table = pl.LazyFrame({"value": (values.T if by_time else values).ravel()}).with_row_index()
    table.select(
        host=pl.format("host-{}", host),
        metric=pl.lit("load"),
        time=pl.datetime(2026, 1, 5) + pl.duration(hours=hour),
        value="value",
    ).sink_parquet(path)


def planned(folder: Path, series: int, *more: str, days: int = DAYS, by_time: bool = False) -> Cost:
    path = folder / f"{series}-by-{days}{'-by-time' * by_time}.parquet"
    if not path.exists():
        apart(write_fleet, path, series, days, by_time)
    command = [*CAPCAST, "plan", path, "--limit=load=100", "--out", folder / "plan.json", *more]
    cost = min(cost_of(command) for _ in range(3 if series * days <= 10_000 * DAYS else 1))
    print(f"{series:7,} series of {days:3} days{', by time' * by_time}: {cost}", flush=True)
    return cost


def flair_seconds(hours: int) -> float:
    import flaircast
    import numpy as np

    values = made_up(50, DAYS)

    def forecast() -> None:
        for row in values:
            np.quantile(flaircast.forecast(row, hours, "H", seed=0), [0.1, 0.5, 0.9], axis=0)

    return best_seconds(forecast, 2) / len(values)


def against_flair(folder: Path) -> None:
    for hours in (7 * 24, HORIZON_HOURS):
        ours = planned(folder, 10_000, f"--horizon={hours}h").seconds / 10_000
        theirs = apart(flair_seconds, hours)
        print(
            f"{hours // 24} days ahead, a series: the whole plan {1e3 * ours:.3f} ms, "
            f"FLAIR's forecast {1e3 * theirs:.2f} ms, {theirs / ours:.1f} times as much"
        )


def more_series(folder: Path, by_time: bool = False) -> None:
    few, many = (planned(folder, series, by_time=by_time) for series in (10_000, 100_000))
    print(f"ten times the series: {many.seconds / few.seconds:.1f} times the time")
    print(f"{100_000 / many.cpu_seconds:,.0f} series a second on each core")


def more_history(folder: Path) -> None:
    short, long = (planned(folder, 10_000, days=days) for days in (DAYS, 10 * DAYS))
    print(f"ten times the history: {long.seconds / short.seconds:.1f} times the time")


def convert(parquet: Path) -> None:
    import polars as pl

    import capcast
    from capcast.sources.store.writing import append

    pl.scan_parquet(parquet).sink_csv(parquet.with_suffix(".csv"), datetime_format="%F %R")
    append(capcast.read(parquet), parquet.with_suffix(".store"))


def other_sources(folder: Path, series: int = 100_000) -> None:
    planned(folder, series)
    parquet = folder / f"{series}-by-{DAYS}.parquet"
    if not parquet.with_suffix(".store").exists():
        apart(convert, parquet)
    for suffix in (".csv", ".store"):
        words = [
            "plan",
            parquet.with_suffix(suffix),
            "--limit=load=100",
            "--out",
            folder / "plan.json",
        ]
        print(f"the same from a {suffix[1:]}: {cost_of([*CAPCAST, *words])}", flush=True)


def on_dask(folder: Path) -> None:
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        print("Two workers of one thread; CPU and memory are the command's alone.")
        for series in (10_000, 100_000):
            cost = planned(folder, series, f"--cluster={cluster.scheduler_address}")
    print(f"{100_000 / cost.seconds / 2:,.0f} series a second on each worker")


CHECKS = {
    "flair": against_flair,
    "series": more_series,
    "history": more_history,
    "by-time": lambda folder: more_series(folder, by_time=True),
    "sources": other_sources,
    "dask": on_dask,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(CHECKS), help=", ".join(CHECKS))
    parser.add_argument("--folder", type=Path, help="keep the made-up files here")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.checks:
            CHECKS[name](given.folder or Path(scratch))


if __name__ == "__main__":
    main()
