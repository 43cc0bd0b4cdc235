import json
from pathlib import Path

import polars as pl

EXAMPLES = Path(__file__).parents[2] / "examples"
FLEET = EXAMPLES / "fleet.csv"
PLACE = ("place", FLEET, "--hosts", EXAMPLES / "hosts.csv", "--risk", "1%")


def test_a_placement_is_printed_with_its_rules(cli):
    done = cli(*PLACE, "--workloads", EXAMPLES / "workloads.csv", "--survive-host-loss")
    assert done.returncode == 0
    assert "14 workloads on" in done.stdout and "When a host is lost" in done.stdout


def test_a_saved_placement_is_a_current_one_that_needs_no_move(cli):
    for name in ("placed.json", "placed.csv"):
        assert cli(*PLACE, "--out", name).returncode == 0
        assert "Nothing needs to move" in cli(*PLACE, "--current", name).stdout
    assignment = json.loads(Path("placed.json").read_text())["assignment"]
    assert dict(pl.read_csv("placed.csv").select("workload", "host").rows()) == assignment
    assert "also an input" in cli(*PLACE, "--current", "placed.csv", "--out", "placed.csv").stderr


def test_moves_are_printed_and_saved(cli):
    moving = (*PLACE, "--current", EXAMPLES / "current.csv", "--target", "cpu_cores=85%")
    assert "would overload medium-2" in cli(*moving).stdout
    cli(*moving, "--out", "moves.json")
    saved = json.loads(Path("moves.json").read_text())
    last = saved["moves"][-1]
    assert saved["assignment"][last["workload"]] == last["target"] and last["by"] >= saved["start"]


def test_what_fits_nowhere_is_printed_and_names_stay_text(cli):
    Path("hosts.csv").write_text("host,count,memory\ntiny\x1b[2J,9,16GiB\n")
    done = cli("place", FLEET, "--hosts", "hosts.csv", "--risk", "1%")
    assert "memory is too high for any host, even alone; a host with memory" in done.stdout
    assert "\x1b" not in done.stdout


def test_cpus_are_printed_and_saved(cli):
    assert "move work off CPU 0" in cli("cpus", FLEET).stdout
    split = (
        "cpus",
        FLEET,
        "--hosts",
        EXAMPLES / "hosts.csv",
        "--current",
        EXAMPLES / "current.csv",
    )
    assert "cpuset" in cli(*split).stdout
    cli(*split, "--out", "cpus.json")
    saved = json.loads(Path("cpus.json").read_text())
    assert saved["hosts"][0]["imbalance"] > 1.5
    assert saved["splits"][0]["partitions"][0]["cpuset"] == "0-15"
