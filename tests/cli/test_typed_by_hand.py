"""Slips in small files and options must never pass as an answer."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import capcast
from capcast import CapcastError


@pytest.fixture
def run(cli):
    """Run a command on three hosts' history, with `typed.csv` holding the given lines."""
    rows = [
        f"2026-03-{day:02} {hour:02}:00,{host},{1 + hour / 24},{8 + hour / 24},{hour / 30}\n"
        for host in "abc"
        for day in range(1, 5)
        for hour in range(24)
    ]
    Path("usage.csv").write_text("time,host,cpu_cores,Memory (GiB),disk\n" + "".join(rows))
    Path("hosts.csv").write_text("host,count,cpu_cores,ram\nh,3,16,64\n")

    def run(command, lines=""):
        Path("typed.csv").write_text(lines.replace(" / ", "\n") + "\n")
        verb, *options = command.split()
        return cli(verb, "usage.csv", *options)

    return run


PLAN = "plan --horizon 1d --limits typed.csv --out plan.csv"
PLACE = "place --horizon 1d --hosts hosts.csv --out placed.csv"


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        (PLAN, "host,metric,limit / a,disk,900 / b,disk,1,000"),
        ("place --hosts typed.csv", "host,cpu_cores,cost / x,8,900 / y,8,1,200"),
        (f"{PLACE} --workloads typed.csv", "workload,apart / a,web / b,web,data"),
        (f"{PLACE} --current typed.csv", "workload,host / a,h-1 / b,h-1,old"),
        ("whatif --response disk --rises-with memory --at typed.csv", "memory,n / 8,1 / 8,5,2"),
    ],
)
def test_a_row_with_a_cell_too_many_is_not_dropped(run, command, lines):
    result = run(command, lines)
    assert result.returncode == 2
    assert "typed.csv, line 3: has more cells" in result.stderr


@pytest.mark.parametrize("column", ["vm", "Hostname", "node", "system"])
def test_limits_keep_to_their_hosts_under_any_heading(run, column):
    run(PLAN, f"{column},metric,limit / A,MEMORY,32")
    limited = pl.read_csv("plan.csv").drop_nulls("limit")
    assert limited.select("host", "metric").rows() == [("a", "Memory")]


@pytest.mark.parametrize(
    ("command", "lines", "status", "told"),
    [
        (PLAN, "box,metric,limit / a,memory,32", 2, "rename 'box'"),
        (PLAN, "metric,limit,note / memory,32,ordered", 0, "3 fine"),
        (PLAN, "host,cpu_cores,memory / a,4,32", 2, "header host,metric,limit"),
        (PLAN, "host,metric,limit / a,memory,32 / *,dsik,3", 0, "no series, such as * dsik"),
        (PLAN, "host,metric,limit / *,dsik,3", 2, "no row names a series"),
        (PLAN, "host,metric,limit / *,disk,80%", 0, "3 unknown"),
        ("place --hosts typed.csv", "host,cpu_cores / x,8", 0, "has no column Memory"),
        (f"{PLACE} --workloads typed.csv", "workload,apart / a,b", 2, "line 2: apart takes a"),
        (f"{PLACE} --workloads typed.csv", "workload,together / a,C", 2, "not a workload's"),
        ("plan --horizon 6m", "", 2, "write 6mo for months"),
        ("forecast --horizon 3M", "", 2, "write 3mo for months"),
        ("plan --horizon 6min", "", 0, ""),
        ("plan --price memory=8GiB,60,2m", "", 2, "write 2mo for months"),
        ("backtest --horizon 1d --models linear --risk 5%", "", 0, ""),
    ],
)
def test_what_may_be_meant_otherwise_is_said(run, command, lines, status, told):
    result = run(command, lines)
    assert result.returncode == status
    assert told in " ".join((result.stderr + result.stdout).split())


def test_a_group_is_the_same_in_any_letter_case(run):
    run(f"{PLACE} --workloads typed.csv", "workload,apart / a,Web / b,web / c,WEB")
    assert pl.read_csv("placed.csv")["host"].n_unique() == 3


def test_an_unused_resource_needs_plain_zero(run):
    idle = capcast.read("usage.csv", metric="disk").to_frame().with_columns(value=0.0)
    size = capcast.plan(idle, horizon="1d", limit="disk=1", model="seasonal-naive").series[0].size
    assert not np.signbit(size)


def test_a_forecast_refuses_impossible_questions(run):
    forecast = capcast.forecast("usage.csv", horizon="1d")
    with pytest.raises(CapcastError, match="1 path or more"):
        forecast.paths(0)
    with pytest.raises(CapcastError, match="a risk is a fraction"):
        forecast.demand().size(5)


@pytest.mark.parametrize("suffix", ["csv", "json", "xlsx"])
def test_results_beside_the_measurements_are_not_read_as_more(run, suffix):
    for command in (
        "forecast --horizon 1d --out",
        "plan --horizon 7d --limit memory=8.97 --target 99% --price memory=1GiB,5,1d --out",
        "backtest --horizon 1d --models linear --decisions-out",
        "place --horizon 1d --hosts hosts.csv --current typed.csv --target 20% --out",
    ):
        done = run(f"{command} {command.split()[0]}.{suffix}", "workload,host / a,h-1 / b,h-1")
        assert done.returncode == 0
    assert capcast.read(".").to_frame().equals(capcast.read("usage.csv").to_frame())
