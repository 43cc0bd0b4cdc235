"""What `capcast collect` costs: its share of a core, its memory, and the size of a day's samples.

Two real collectors run side by side for 15 minutes, or for the seconds given as an argument. One
samples every 10 seconds. The other samples a hundred times as fast, to get through a whole day.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from capcast.sources.store.layout import Store

MIB = 2**20
DAY = 86_400


@contextmanager
def collector(store: Path, interval: str) -> Iterator[psutil.Process]:
    process = psutil.Popen(
        [sys.executable, "-m", "capcast", "collect", store, "--interval", interval]
    )
    try:
        while not samples_in(store):
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        process.wait()


def samples_in(store: Path) -> int:
    return sum(max(file.read_bytes().count(b"\n") - 1, 0) for file in store.glob("*.journal"))


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def size(store: Path, pattern: str) -> str:
    return f"{sum(file.stat().st_size for file in store.glob(pattern)) / 1024:,.0f} KiB"


def seal(store: Path) -> float:
    """Seal as a collector does at midnight, and give the CPU time that it took."""
    journals = [file.name for file in Store.open(store).journals()]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "capcast.sources.store.sealing", store, "", *journals]
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(seconds: float, usual: Path, fast: Path) -> None:
    with collector(usual, "10s") as slow_one, collector(fast, "0.1s") as fast_one:
        cpu, taken, memory = cpu_seconds(slow_one), samples_in(usual), fast_one.memory_info().rss
        time.sleep(seconds)
        cpu, taken = cpu_seconds(slow_one) - cpu, samples_in(usual) - taken
        later, count = fast_one.memory_info().rss, samples_in(fast)
    print(f"every 10s: {cpu / taken * 1000:.1f} ms a sample, {cpu / (10 * taken):.3%} of a core")
    print(f"memory: {memory / MIB:.1f} MiB at first, {later / MIB:.1f} MiB after {count:,} samples")

    journal, sealing = size(fast, "*.journal"), seal(fast)
    print(f"their journal: {journal}; sealed: {size(fast, '*.parquet')}")
    print(f"sealing: {sealing:.2f} s of CPU, {sealing / DAY:.4%} of a core if once a day")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(
            float(sys.argv[1]) if sys.argv[1:] else 900, Path(folder, "usual"), Path(folder, "fast")
        )
