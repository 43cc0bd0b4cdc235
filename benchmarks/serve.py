"""A round of `capcast serve` beside a plain plan of the same store, and the server's memory.

Needs `prometheus` and `promtool`.

    python benchmarks/serve.py [--series 10000] [--days 90] [--rounds 200]
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil
from processes import CAPCAST, apart, cost_of

import capcast
from capcast.sources.store.writing import append

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import GIB, HOUR, Backfill, prometheus

LIVE_HOURS = 3


def write_history(folder: Path, series: int, days: int) -> None:
    """Hourly disks in a store, and their last few hours in Prometheus."""
    rng, end = np.random.default_rng(0), int(time.time()) // HOUR * HOUR - HOUR
    times = np.arange(end - days * 24 * HOUR, end, HOUR) + HOUR
    growth = rng.uniform(0, 25, (series, 1)) * np.linspace(0, 1, len(times))
    used = (rng.uniform(10, 60, (series, 1)) + growth + rng.normal(0, 0.3, growth.shape)) * GIB
    fill = Backfill()
    for row, values in enumerate(used):
        fill.add("used", times[-LIVE_HOURS:], values[-LIVE_HOURS:], instance=f"h{row}")
    fill.load("promtool", folder)
    stored = times[:-LIVE_HOURS]
    table = pl.DataFrame({"disk (bytes)": used[:, :-LIVE_HOURS].ravel()}).with_columns(
        host=pl.format("h{}", pl.int_range(pl.len()) // len(stored)),
        time=pl.Series(np.tile(stored, series) * 10**6).cast(pl.Datetime("us", "UTC")),
    )
    append(capcast.read(table), folder / "store")


@contextmanager
def serving(series: int, days: int) -> Iterator[tuple[subprocess.Popen[str], list[str]]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        apart(write_history, folder, series, days)
        plan = [*CAPCAST, "plan", str(folder / "store"), "--limit=disk=100GiB"]
        with prometheus(shutil.which, folder) as address:
            fetch = [
                f"http://{address}",
                "--query=disk[bytes]=used",
                "--resolution=1h",
                "--span=5h",
            ]
            serve = ["serve", *fetch, "--store", *plan[-2:], "--listen=0", "--every=1s"]
            with subprocess.Popen([*CAPCAST, *serve], stderr=subprocess.PIPE, text=True) as server:
                try:
                    yield server, plan
                finally:
                    server.terminate()


def rounds(server: subprocess.Popen[str], with_page: bool = False) -> Iterator[str]:
    """The server's metrics after each round."""
    for line in server.stderr:
        if found := re.match(r"Serving (\S+),", line):
            url = found[1]
        elif "will try again" in line:
            sys.exit(line)
        elif line.startswith("Planned"):
            if with_page:
                httpx.get(url, trust_env=False).raise_for_status()
            yield httpx.get(f"{url}/metrics", trust_env=False).text


def compare_with_a_plan(series: int, days: int) -> None:
    with serving(series, days) as (server, plan):
        took = [
            float(re.search(r"^capcast_round_duration_seconds (\S+)", metrics, re.M)[1])
            for metrics in islice(rounds(server), 3)
        ]
        server.terminate(), server.wait()
        plain = min(cost_of([*plan, f"--out={plan[-2]}.json"]) for _ in range(2))
    print(f"{series:,} series: a round {min(took):.1f} s, a plan to JSON {plain.seconds:.1f} s")
    print(f"A round costs {min(took) / plain.seconds:.2f} times a plan.")


def watch_memory(count: int) -> None:
    with serving(20, 30) as (server, _):
        process = psutil.Process(server.pid)
        sizes = [process.memory_info().rss / 1e6 for _ in islice(rounds(server, True), count)]
    marks = sorted({0, count // 20, count // 2, count - 1})
    print("The server after", ", ".join(f"round {n + 1}: {sizes[n]:.0f} MB" for n in marks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--series", 10_000), ("--days", 90), ("--rounds", 200)):
        parser.add_argument(option, type=int, default=default)
    asked = parser.parse_args()
    if asked.series:
        compare_with_a_plan(asked.series, asked.days)
    if asked.rounds:
        watch_memory(asked.rounds)
