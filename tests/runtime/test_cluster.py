"""A real Dask scheduler and worker processes, on loopback."""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from distributed import Client
from fleets import read_fleet
from polars.testing import assert_frame_equal
from servers import DAY, GIB, HOUR, MINUTE, Backfill, prometheus

import capcast
from capcast.core.history import History
from capcast.runtime import cluster as clusters
from capcast.sources.shards import parquet

PLAN = {"horizon": "14d", "limit": "disk=70"}


@contextmanager
def running(kind, folder, *words):
    command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *words]
    command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    command += [f"--scheduler-file={folder / 'scheduler.json'}"]
    with (folder / "dask.log").open("a") as log:
        process = subprocess.Popen(command, stderr=log, cwd=folder)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def started(folder, workers):
    with ExitStack() as stack:
        scheduler = stack.enter_context(running("scheduler", folder, "--port=0"))
        worker = ["--no-nanny", "--nthreads=1", f"--local-directory={folder}"]
        processes = [
            stack.enter_context(running("worker", folder, *worker)) for _ in range(workers)
        ]
        file = str(folder / "scheduler.json")
        client = stack.enter_context(Client(scheduler_file=file, timeout=120, set_as_default=False))
        if workers:
            client.wait_for_workers(workers, timeout=120)
        address, log = client.scheduler.address, folder / "dask.log"
        yield SimpleNamespace(
            client=client, address=address, scheduler=scheduler, workers=processes, log=log
        )


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dask"), workers=2) as cluster:
        yield cluster


@pytest.fixture
def path(table, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "SHARD_CELLS", 12_000)
    table.write_parquet(tmp_path / "fleet.parquet")
    return tmp_path / "fleet.parquet"


def assert_close(ours, theirs):
    assert_frame_equal(ours, theirs, rel_tol=1e-4, abs_tol=1e-6)


def by_name(plan):
    return plan.to_frame().sort("host", "metric")


def test_both_workers_read_and_hold_the_parquet(dask, path, table):
    fleet = read_fleet(path, cluster=dask.client)
    held = list(fleet.parts)
    assert len({worker for each in dask.client.who_has(held).values() for worker in each}) == 2
    assert_frame_equal(fleet.whole().to_frame(), capcast.read(table).to_frame())


def test_a_plan_from_the_command_line(dask, path, cli):
    words = ["plan", path.name, "--horizon=14d", "--limit=disk=70", "--pool-by=pool"]
    assert cli(*words, "--out=there.parquet", "--cluster", dask.address).returncode == 0
    assert cli(*words, "--out=here.parquet").returncode == 0
    assert_close(pl.read_parquet("there.parquet"), pl.read_parquet("here.parquet"))


def test_scenarios_run_on_the_workers_with_a_driver_from_another_part(dask, path, table):
    orders = table.filter(host="h1", metric="cpu").with_columns(metric=pl.lit("orders"))
    pl.concat([table, orders]).write_parquet(path)
    options = {
        "horizon": "7d",
        "relationships": ["cpu=orders", "disk=cpu"],
        "scenarios": ["orders=+40%", "cpu@h2*=2x on 2026-06-06; retire h3"],
    }
    there, here = capcast.plan(path, **options, cluster=dask.client), capcast.plan(path, **options)
    for name, scenario in here.scenarios.items():
        assert len(scenario.changed) > 10
        assert_close(by_name(there.scenarios[name]), by_name(scenario))


def test_networks_are_trained_on_the_workers(dask, path, table):
    options = {"horizon": "1d", "model": "backprop"}
    there = capcast.forecast(path, **options, cluster=dask.client)
    assert_close(there.to_frame(), capcast.forecast(table, **options).to_frame())


def test_a_backtest_of_a_frame_that_is_sent(dask, table):
    options = {"horizon": "1d", "models": "default", "origins": 1}
    there = capcast.backtest(table, **options, cluster=dask.client)
    here = capcast.backtest(table, **options)
    assert_close(there.to_frame(), here.to_frame())
    assert_close(there.decisions.to_frame(), here.decisions.to_frame())


def test_a_plan_outlives_the_call_that_connected(dask, path):
    plan = capcast.plan(path, **PLAN, cluster=dask.address)
    assert np.isfinite(plan.forecast(("h3", "disk")).quantiles()).all()


def test_what_workers_cannot_divide_is_read_here(dask, path, table):
    table.filter(host="h1").drop("host").write_parquet(path)
    fleet = read_fleet(path, cluster=dask.client)
    assert "read here and sent to the workers" in fleet.notes[-1]
    assert isinstance(fleet.parts[0], History)


def test_a_mistake_comes_back_as_it_would_here(dask, path):
    with pytest.raises(capcast.CapcastError, match="quantiles are fractions"):
        capcast.forecast(path, cluster=dask.client).to_frame([2])
    assert "quantiles" not in dask.log.read_text()


def test_workers_fetch_their_own_shards_of_prometheus(dask, program, tmp_path):
    end = int(time.time()) // HOUR * HOUR - 4 * HOUR
    times, fill = np.arange(end - 2 * DAY, end + 1, 5 * MINUTE), Backfill()
    for i, noise in enumerate(np.random.default_rng(0).random((3, len(times)))):
        fill.add_memory(times, (i + 1 + noise) * GIB, 8 * GIB, instance=f"web-{i}:9100")
        fill.add_cpu(times, 0.5 * noise, instance=f"web-{i}:9100")
    fill.load(program("promtool"), tmp_path)
    options = {"span": "2d", "until": datetime.fromtimestamp(end, UTC), "resolution": "1h"}
    with prometheus(program, tmp_path) as address:
        fleet = read_fleet(f"http://{address}", **options, cluster=dask.client)
        here = capcast.read(f"http://{address}", **options)
    assert len(fleet.parts) == 3
    assert_frame_equal(fleet.whole().to_frame(), here.to_frame())


def test_a_worker_killed_part_way_changes_nothing(dask, path, table):
    """The last to use the cluster, which it leaves a worker short."""
    fleet, killed_at = read_fleet(path, cluster=dask.client), []
    victim = dask.workers[0]

    def kill_one(done, total):
        if done and not killed_at:
            killed_at.append(done / total)
            victim.kill()

    there = capcast.plan(fleet, **PLAN, progress=kill_one)
    assert killed_at[0] < 1
    assert victim.wait() != 0
    assert_close(by_name(there), by_name(capcast.plan(table, **PLAN)))
    assert_frame_equal(fleet.whole().to_frame(), capcast.read(table).to_frame())


def test_a_cluster_without_workers_and_then_without_a_scheduler(tmp_path, path, monkeypatch, cli):
    monkeypatch.setattr(clusters, "PATIENCE", 0)
    monkeypatch.setattr(clusters, "CONNECTING", 3)
    with started(tmp_path, workers=0) as dask:
        with pytest.raises(capcast.CapcastError, match="has no workers"):
            capcast.plan(path, cluster=dask.client)
        dask.client.close()
        address = dask.address
        monkeypatch.setattr(clusters, "PATIENCE", 60)
        with pytest.raises(capcast.CapcastError, match="lost the scheduler"):
            capcast.plan(
                capcast.read(path), cluster=address, progress=lambda *_: dask.scheduler.kill()
            )
    monkeypatch.setattr(clusters, "CONNECTING", 0.2)
    done = cli("plan", path, "--cluster", address)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot reach a Dask scheduler" in done.stderr


@pytest.mark.parametrize("address", ["", "no port", "tcp://", "8786"])
def test_what_is_no_address_is_refused(cli, path, address):
    done = cli("forecast", path, "--cluster", address)
    assert done.returncode == 2
    assert "takes a Dask scheduler's address" in done.stderr
