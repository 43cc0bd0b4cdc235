"""`capcast plan --hosts`: its counts against what was then needed, and its cost on a large estate.

    python benchmarks/clusters.py replay HISTORY 2013-07-30 cpu_mhz=83200,mem_mb=131072 [SIZE...]
    python benchmarks/clusters.py scale [WORKLOADS]

`replay` plans two months from the samples before a date, and places the same workloads beside it.
"""

import sys
import tempfile
from datetime import datetime
from pathlib import Path

from fleet import made_up
from processes import CAPCAST, apart, cost_of

CLUSTERS, DAYS = 20, 42
SCENARIOS = (
    "growth: cpu_cores=+30% a year",
    "project: add 40 like vm-1 in May; retire vm-2* in June",
    "refresh: add 4 hosts to c3 with cores=128, speed=1.3 from May; retire 8 hosts of c3 in June",
)


def replay(history: str, date: str, *sizes: str) -> None:
    import polars as pl

    import capcast

    samples, cut = capcast.read(history).to_frame(), datetime.fromisoformat(date)
    past = samples.filter(pl.col("time") < cut)
    totals = samples.filter(pl.col("time") >= cut).group_by("metric", "time").agg(pl.sum("value"))
    peaks = totals.group_by("metric", month=pl.col("time").dt.strftime("%Y-%m")).max()
    for text in sizes:
        size = {name: float(n) for name, n in (pair.split("=") for pair in text.split(","))}
        hosts = pl.DataFrame({"host": ["host"], "count": past["host"].n_unique(), **size})
        filled = pl.col("value") / pl.col("metric").replace_strict(size, default=None)
        needed = dict(peaks.group_by("month").agg(filled.max().ceil()).iter_rows())
        (cluster,) = capcast.plan(past, hosts=hosts, horizon="60d").clusters
        placed = capcast.place(past, hosts=hosts, horizon="60d")
        print(f"Hosts of {text}; place uses {len(placed.hosts)}")
        for month in cluster.months[1:]:
            then = needed[month.month]
            print(
                f"  {month.month}: likely {month.likely}, at the risk {month.needed}; "
                f"the peak took {then:.0f}, so {month.needed / then:.2f} times"
            )


def write_estate(folder: Path, workloads: int) -> None:
    import polars as pl

    hours, row = 24 * DAYS, pl.int_range(pl.len())
    use = {"cpu_cores": made_up(workloads, DAYS) / 20, "memory": made_up(workloads, DAYS, 1) / 4}
    pl.DataFrame({metric: values.ravel() for metric, values in use.items()}).with_columns(
        time=pl.datetime(2026, 1, 5) + pl.duration(hours=row % hours),
        host=pl.format("vm-{}", row // hours),
        cluster=pl.format("c{}", row // hours % CLUSTERS),
    ).write_parquet(folder / "use.parquet")
    names, count = [f"c{i}" for i in range(CLUSTERS)], max(workloads // CLUSTERS // 25, 8)
    hosts = {"host": names, "cluster": names, "count": count, "cpu_cores": 64, "memory": 512}
    pl.DataFrame(hosts).write_csv(folder / "hosts.csv")


def scale(workloads: str = "10000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        apart(write_estate, Path(folder), int(workloads))
        plain = [*CAPCAST, "plan", "use.parquet", "--horizon=1y", "--out=plan.json"]
        plain += ["--limit=cpu_cores=8", "--limit=memory=32"]
        full = [*plain, "--hosts=hosts.csv", "--spare=1", *(f"--scenario={s}" for s in SCENARIOS)]
        alone, both = (min(cost_of(c, folder=folder) for _ in range(2)) for c in (plain, full))
    print(f"a plain plan:                      {alone}")
    print(f"with clusters and three scenarios: {both}")
    print(f"{both.seconds / alone.seconds:.2f} times as long")


if __name__ == "__main__":
    {"replay": replay, "scale": scale}[sys.argv[1]](*sys.argv[2:])
