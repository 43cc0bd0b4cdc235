"""Real collectors, with what befalls them."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from fleets import history

import capcast
from capcast.api import collecting
from capcast.core.time.durations import DAY, SECOND
from capcast.settings.reading import ReadOptions
from capcast.sources.computer.levels import Measurement
from capcast.sources.store.layout import Store
from capcast.sources.store.reading import read_store
from capcast.sources.store.writing import append

linux_only = pytest.mark.skipif(not psutil.LINUX, reason="needs Linux")


@pytest.fixture
def start():
    """Start a program that is killed when the test ends."""
    with ExitStack() as running:

        def popen(*words):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = running.enter_context(subprocess.Popen(list(map(str, words)), **pipes))
            running.callback(process.kill)
            return process

        yield popen


@pytest.fixture
def collector(start, tmp_path):
    def popen(interval="0.1s"):
        return start(sys.executable, "-m", "capcast", "collect", tmp_path, "--interval", interval)

    return popen


def lines(store):
    return sum(max(file.read_bytes().count(b"\n") - 1, 0) for file in store.glob("*.journal"))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def values(store, metric):
    return capcast.read(store).to_frame().filter(metric=metric)


@linux_only
def test_it_agrees_with_sar_under_a_known_load(program, start, collector, tmp_path):
    pinned = max(os.sched_getaffinity(0))
    os.sched_setaffinity(start(sys.executable, "-c", "while True: pass").pid, {pinned})
    running = collector("0.2s")
    wait_for(lambda: lines(tmp_path))
    began = time.time()
    sar = ["env", "LC_ALL=C", program("sar"), "-u", "ALL", "-P", "ALL", "-r", "3", "1"]
    report = subprocess.run(sar, check=True, capture_output=True, text=True).stdout
    ended, taken = time.time(), lines(tmp_path)
    wait_for(lambda: lines(tmp_path) > taken)
    running.kill()

    def mean(metric):
        """Over sar's own seconds, so that others' load shows in both."""
        table = values(tmp_path, metric)
        times = table["time"].dt.epoch("us").to_numpy() / SECOND
        return np.average(table["value"][1:], weights=np.diff(times.clip(began, ended)))

    rows = [line.split()[1:] for line in report.splitlines() if line.startswith("Average:")]
    cpus = {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows[1:-2]}
    for metric, name in {"cpu": "all", f"cpu:{pinned}": str(pinned)}.items():
        resting = sum(float(cpus[name][column]) for column in ("%idle", "%iowait", "%steal"))
        assert mean(metric) == pytest.approx(100 - resting, abs=5)
    assert mean(f"cpu:{pinned}") + float(cpus[str(pinned)]["%steal"]) > 90
    total = psutil.virtual_memory().total
    available = float(dict(zip(*rows[-2:], strict=True))["kbavail"]) * 1024
    assert mean("memory") == pytest.approx(total - available, abs=0.1 * total)


@linux_only
def test_a_sample_has_every_measure(cli, tmp_path):
    assert cli("collect", "--interval=0.1s", "--count=3", "--host=here").returncode == 0
    found = capcast.read(tmp_path / "capcast-store")
    facts = {row["metric"]: row for row in found.series.iter_rows(named=True)}
    drivers = {"cpu", "cpu:0", "page_in", "swap_out", "major_faults", "users"}
    assert all(not facts[metric]["planned"] for metric in drivers)
    assert all(facts[metric]["planned"] for metric in ("cpu_cores", "memory", "disk:/"))
    assert facts["cpu_cores"]["capacity"] == psutil.cpu_count() and facts["cpu"]["host"] == "here"
    disk = shutil.disk_usage("/")
    assert facts["disk:/"]["capacity"] == pytest.approx(disk.used + disk.free, rel=0.05)
    assert not (found.times % (SECOND // 10)).any()


def test_a_second_collector_is_refused_and_kill_9_loses_nothing(cli, collector, tmp_path):
    first = collector()
    wait_for(lambda: lines(tmp_path) >= 2)
    second = cli("collect", tmp_path)
    assert second.returncode == 2 and "another collector" in second.stderr
    while_running = values(tmp_path, "memory")
    first.kill()
    first.wait()
    before = values(tmp_path, "memory")
    assert len(before) == lines(tmp_path) and before.head(len(while_running)).equals(while_running)

    assert capcast.collect(tmp_path, interval="0.1s", count=2) == 2
    after = values(tmp_path, "memory")
    assert after.head(-2).equals(before) and len(list(tmp_path.glob("*.parquet"))) >= 1


@linux_only
def test_it_outlasts_a_full_disk_and_stops_cleanly(collector, tmp_path):
    running = collector()
    wait_for(lambda: lines(tmp_path) >= 2)
    # A limit on file size tears a write just as a full disk does.
    size = max(file.stat().st_size for file in tmp_path.glob("*.journal"))
    process, unlimited = psutil.Process(running.pid), psutil.RLIM_INFINITY
    process.rlimit(psutil.RLIMIT_FSIZE, (size + 30, unlimited))
    assert running.stderr.readline().startswith("Sampling")
    assert "will keep trying" in running.stderr.readline()
    before = values(tmp_path, "memory")
    process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    assert "is written again" in running.stderr.readline()
    running.terminate()
    assert running.wait() == 0
    after = values(tmp_path, "memory")
    assert len(after) > len(before) >= 2 and after.head(len(before)).equals(before)
    assert not [note for note in capcast.read(tmp_path).notes if "damaged" in note]


def test_clock_steps_lose_nothing_and_only_old_days_are_dropped(monkeypatch, tmp_path):
    append(history([7, 8, 9], zone="UTC", step="1d"), tmp_path)
    now = time.time_ns() // 1000 // SECOND * SECOND
    instants = [now, now + SECOND, now, now + 9999 * DAY]
    taken = [(at, [Measurement("used", value)]) for value, at in enumerate(instants)]

    def samples(_):
        others = set(psutil.Process().children())
        yield from taken[:-1]
        # A process looks like a zombie before its last thread has ended.
        for sealer in set(psutil.Process().children()) - others:
            os.waitid(os.P_PID, sealer.pid, os.WEXITED | os.WNOWAIT)
        yield taken[-1]

    monkeypatch.setattr(collecting, "samples", samples)
    assert capcast.collect(tmp_path, keep="2d") == 4
    assert read_store(tmp_path, ReadOptions()).values.tolist() == [9, 0, 2, 1, 3]
    assert len(Store.open(tmp_path).journals()) == 1


def test_the_sampling_process_stays_light(tmp_path):
    code = (
        "import atexit, json, sys; from capcast.cli import main;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    )
    words = ["collect", tmp_path, "--interval=0.1s", "--duration=0.1s"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True)
    assert not {"numpy", "polars", "numba", "httpx"} & set(json.loads(done.stdout))


@pytest.mark.parametrize(
    "words",
    [
        "--interval=0.01s",
        "--interval=10",
        "--count=0",
        "--count=1 --duration=1h",
        "--keep=6m",
        "--host=",
        "--timezone=Mars",
    ],
)
def test_a_bad_option_is_refused_before_a_store_is_made(cli, tmp_path, words):
    done = cli("collect", *words.split())
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
