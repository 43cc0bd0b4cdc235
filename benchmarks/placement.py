"""Placement: hosts and time against a plain HiGHS model, and memory at scale.

python benchmarks/placement.py highs    # 250 workloads; HiGHS gets 60 seconds
python benchmarks/placement.py scale    # 10,000 workloads with two resources
python benchmarks/placement.py replay HISTORY 2013-08-23 30 cpu_mhz=83200,mem_mb=131072

`replay` places from the three weeks before a date, and replays so many days on the chosen hosts.
"""

import resource
import sys
import time
from datetime import datetime, timedelta

import highspy
import numpy as np
import polars as pl
from timing import best_seconds, show_ratio

import capcast
from capcast.core.history import History, with_facts
from capcast.core.time.durations import HOUR
from capcast.placement.solver.cheapest import cheapest
from capcast.placement.solver.packing import Packing
from capcast.placement.solver.problem import NONE, Problem, hosts_in
from capcast.placement.solver.search import first_fit

HOST = {"cpu_cores": 32, "memory": 96}
HOURS = np.arange(28 * 24)


def fleet(count: int) -> np.ndarray:
    """[workload, resource, hour]: daily humps at any hour, of very different sizes."""
    rng = np.random.default_rng(0)
    size, peak = rng.lognormal(0.7, 0.8, (count, 1)).clip(max=16), rng.uniform(0, 24, (count, 1))
    hump = np.exp(2 * (np.cos(2 * np.pi * (HOURS - peak) / 24) - 1))
    cpu = size * (0.2 + hump) * rng.lognormal(0, 0.12, hump.shape)
    memory = size * rng.uniform(0.5, 3.5, (count, 1)) * (0.7 + 0.3 * hump)
    return np.stack([cpu, memory * rng.lognormal(0, 0.02, hump.shape)], axis=1)


def placed(use: np.ndarray):
    names = [(f"vm{i:05}", metric) for i in range(len(use)) for metric in HOST]
    series = with_facts(pl.DataFrame(names, schema=["host", "metric"], orient="row"))
    offsets, times = np.arange(len(names) + 1) * len(HOURS), np.tile(HOURS * HOUR, len(names))
    hosts = pl.DataFrame({"host": ["host"], "count": len(use), **HOST})
    return capcast.place(History(series, offsets, times, use.ravel()), hosts=hosts)


def plain_model(problem: Problem, hosts: int, seconds: float) -> tuple[float, float]:
    """The hosts that the textbook model finds, and its time. x[workload, host], then y[host]."""
    count, solver = len(problem), highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("time_limit", seconds)
    columns = np.arange((count + 1) * hosts, dtype=np.int32)
    solver.addVars(len(columns), np.zeros(len(columns)), np.ones(len(columns)))
    solver.changeColsIntegrality(len(columns), columns, np.ones(len(columns), np.uint8))
    table = columns.reshape(count + 1, hosts)
    solver.changeColsCost(hosts, table[-1], np.ones(hosts))
    for row in table[:-1]:
        solver.addRow(1, 1, hosts, row, np.ones(hosts))
    for column in table.T.copy():
        for shares in (problem.use / problem.capacity[0, :, None]).reshape(count, -1).T:
            solver.addRow(-np.inf, 0, count + 1, column, np.r_[shares, -1])
    start = time.perf_counter()
    solver.run()
    return solver.getInfo().objective_function_value, time.perf_counter() - start


def against_highs(count: int = 250) -> None:
    """Both pack one week's hours with no overload; thousands of sampled times would swamp HiGHS."""
    use = fleet(count)
    problem = Problem(
        use=np.ascontiguousarray(use[..., :168], np.float32),
        capacity=np.tile(np.array(list(HOST.values()), float), (count, 1)),
        cost=np.ones(count),
        allowed=0,
        pins=np.full(count, NONE),
        apart=np.zeros((count, 0), np.int64),
        bundles=np.arange(count),
    )
    ours, packing = cheapest(problem), Packing(problem)
    first_fit(packing, np.arange(count))
    theirs, seconds = plain_model(problem, len(packing.used) + 1, 60)
    print(
        f"hosts: capcast {len(hosts_in(ours.where))}, HiGHS {theirs:.0f}, "
        f"first fit {len(packing.used)}, lower bound {ours.bound:.0f}"
    )
    show_ratio("the same problem", best_seconds(lambda: cheapest(problem)), "HiGHS", seconds)
    whole = best_seconds(lambda: placed(use), repeats=2)
    show_ratio("forecast, place and check a week", whole, "HiGHS", seconds)


def at_scale(count: int = 10_000) -> None:
    use, start = fleet(count), time.perf_counter()
    placement = placed(use)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(
        f"{placement}: lower bound {placement.lower_bound:.0f}, {len(placement.at_risk)} at risk, "
        f"{time.perf_counter() - start:.0f} s, peak memory {gigabytes:.2f} GB"
    )


def replay(history: str, date: str, days: str, size: str) -> None:
    samples, cut = capcast.read(history).to_frame(), datetime.fromisoformat(date)
    sizes = {name: float(n) for name, n in (pair.split("=") for pair in size.split(","))}
    past, future = (
        samples.filter(pl.col("time").is_between(start, end, closed="left"))
        for start, end in ((cut - timedelta(21), cut), (cut, cut + timedelta(int(days))))
    )
    hosts = pl.DataFrame({"host": ["host"], "count": past["host"].n_unique(), **sizes})
    placement = capcast.place(past, hosts=hosts, horizon=f"{days}d")
    home = pl.col("host").replace_strict(placement.assignment, default=None)
    share = pl.col("value") / pl.col("metric").replace_strict(sizes, default=None)
    loads = future.group_by(home, "metric", "time").agg(share.sum()).drop_nulls("host")
    fullness = loads.group_by("host", "time").agg(pl.max("value"))
    each = fullness.group_by("host").agg(over=(pl.col("value") > 1).mean(), peak=pl.max("value"))
    print(
        f"{len(placement.hosts)} hosts, overloaded {each['over'].mean():.3%} of the time; the "
        f"worst host {each['over'].max():.3%}; the highest load {each['peak'].max():.0%}, where "
        f"{max(host.peak for host in placement.hosts):.0%} was expected"
    )


if __name__ == "__main__":
    {"scale": at_scale, "highs": against_highs, "replay": replay}[sys.argv[1]](*sys.argv[2:])
