import csv
import gzip
import io
import sys
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from fleets import samples

import capcast

NAMES = ["=1+1", "'=x", "-a", "@b", "+c", "it's", 'a,"b"', "007"]


@pytest.fixture
def usage(cli):
    rows = "".join(f"2020-03-{day},db-1,{day} GiB,64 GiB\n" for day in (14, 15, 16, 18))
    Path("usage.csv").write_text("time,host,memory,capacity\n" + rows + "oops,db-1,1,1\n")
    return "usage.csv"


def test_it_says_what_it_understood(cli, usage):
    done = cli("read", usage)
    summary, skipped, stale = done.stderr.splitlines()
    assert summary == (
        "Read 1 series of 1 host: 4 samples; 2020-03-14 00:00 to 2020-03-18 00:00; "
        "every 1d; in bytes."
    )
    assert skipped.endswith("without a readable time, such as 'oops': line 6")
    assert stale.startswith("The history ended on 2020-03-18")
    row = " ".join(done.stdout.splitlines()[1].split())
    assert row == "db-1 memory 4d 2020-03-18 1d 20% 18 GiB 64 GiB"


def test_a_large_fleet_is_shown_by_metric(cli):
    pl.concat(samples([1, 2], host=f"h{i}") for i in range(100)).write_parquet("fleet.parquet")
    _, row = cli("read", "fleet.parquet").stdout.splitlines()
    assert row.startswith("used (100 hosts)")


def test_names_cannot_steer_the_terminal(cli):
    samples([1], host="\x1b[2J[red]", unit="\x1b]0;").write_parquet("odd.parquet")
    done = cli("read", "odd.parquet")
    assert "\x1b" not in done.stdout + done.stderr
    assert "[red]" in done.stdout


@pytest.mark.parametrize("extension", ["csv", "json", "parquet"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_its_own_output_reads_back_the_same(cli, extension, zone):
    time = pl.Series([datetime(2025, 10, 25, 1, 2, 3, 400), datetime(2025, 10, 27)])
    table = pl.concat(samples([1 / 3, 1e20], host=n, metric=n, unit="MiB") for n in NAMES)
    table = table.with_columns(time=pl.concat([time] * len(NAMES)).dt.replace_time_zone(zone))
    table.write_parquet("in.parquet")
    assert cli("read", "in.parquet", "--out", f"out.{extension}").returncode == 0
    original = capcast.read("in.parquet").to_frame()
    assert capcast.read(f"out.{extension}").to_frame().equals(original)


def test_no_name_becomes_a_formula(cli):
    pl.concat(samples([-1], host=name) for name in NAMES).write_parquet("in.parquet")
    cli("read", "in.parquet", "--out", "out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert not any(row["host"].startswith(("=", "+", "-", "@")) for row in rows)
    assert {row["value"] for row in rows} == {"-1.0"}


def test_standard_input(cli, monkeypatch):
    packed = gzip.compress(b"time,users\n2026-03-14,5\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert "stdin users" in cli("read", "-").stdout


def test_appending_twice_adds_nothing(cli, usage):
    assert "Added 4 new samples" in cli("read", usage, "--append", "store").stderr
    assert "Added 0 new samples" in cli("read", usage, "--append", "store").stderr
    assert capcast.read("store").to_frame().equals(capcast.read(usage).to_frame())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a SOURCE"),
        (["missing.csv"], "missing.csv: no such file"),
        (["missing.csv", "--out", "x.txt"], "end the name in one of"),
        (["missing.csv", "--out", "nowhere/x.csv"], "there is no folder nowhere"),
        (["usage.csv", "--out", "usage.csv"], "also an input"),
        ([".", "--out", "usage.csv"], "also an input"),
    ],
)
def test_a_mistake_exits_2_and_changes_nothing(cli, usage, words, cause):
    before = Path(usage).read_bytes()
    done = cli("read", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_file_and_a_store_keep_capacities_and_labels(cli, tmp_path):
    (tmp_path / "in.csv").write_text(
        "time,host,site,metric,value,capacity\n2026-03-14,db,north,memory,3,8\n"
    )
    cli("read", "in.csv", "--out", "out.csv", "--append", "store")
    for kept in ("out.csv", "store"):
        assert capcast.read(kept).series.select("site", "capacity").row(0) == ("north", 8)
