import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import samples

EXAMPLES = Path(__file__).parents[2] / "examples"
DAYS = np.arange(-28 * 24, 0) / 24


@pytest.fixture
def usage(tmp_path):
    tables = [samples(70 + 0.5 * DAYS, host="db"), samples(20 + 0 * DAYS, host="wiki")]
    pl.concat(tables).write_csv(tmp_path / "usage.csv")
    return "usage.csv"


def test_the_example_fleet_reads_well_at_80_columns(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    done = cli("plan", EXAMPLES / "fleet.csv")
    lines = done.stdout.splitlines()
    assert done.returncode == 0
    assert max(map(len, lines)) <= 80
    assert done.stdout.index("1. db-1") < done.stdout.index(". wiki-1")
    assert "GiB a day" in done.stdout


def test_a_large_fleet_fits_a_few_screens_unless_all_is_asked_for(cli):
    tables = [
        samples(70 + DAYS[-200:] + i / 50, host=f"{'long-name-' * 16}{i}") for i in range(100)
    ]
    pl.concat(tables).write_parquet("many.parquet")
    words = ("plan", "many.parquet", "--limit", "used=75", "--horizon", "30d")
    assert "90 more" in cli(*words).stdout
    assert cli(*words, "--all").stdout.count("long-name-" * 16) >= 100


def test_the_json_holds_the_plan_and_how_it_was_made(cli, usage):
    done = cli("plan", usage, "--limit", "used=90", "--risk", "10%", "--out", "plan.json")
    plan = json.loads(Path("plan.json").read_text())
    assert done.returncode == 0
    assert "2 machines: 1 at risk, 1 fine" in done.stdout
    assert [row["status"] for row in plan["series"]] == ["at_risk", "ok"]
    assert plan["series"][0]["run_out"]["likely"].startswith("2026-07")
    assert plan["series"][1]["run_out"] == {"early": None, "likely": None, "late": None}
    assert (plan["sources"], plan["settings"]["risk"]) == ([usage], 0.1)
    assert plan["span"] == {"start": "2026-05-07T00:00:00", "end": "2026-06-04T00:00:00"}


def test_a_plan_can_be_a_table(cli, usage):
    cli("plan", usage, "--limit", "used=90", "--out", "plan.csv")
    assert pl.read_csv("plan.csv")["status"].to_list() == ["at_risk", "ok"]


@pytest.mark.parametrize(
    ("limit", "statuses", "code"),
    [(90, "at_risk,unknown", 3), (90, "unknown", 0), (900, "at_risk", 0), (10, "at_risk", 3)],
)
def test_fail_on_has_an_exit_status_of_its_own(cli, usage, limit, statuses, code):
    assert cli("plan", usage, "--limit", f"used={limit}", "--fail-on", statuses).returncode == code


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--risk 5", "fraction"),
        ("--risk nan", "fraction"),
        ("--percentile 0.95", "such as 95"),
        ("--target 80", "80% or 0.8"),
        ("--horizon soon", "not a duration"),
        ("--limit used", "write it as"),
        ("--limit used=-1", "above 0"),
        ("--limit usde=1", "did you mean 'used'"),
        ("--limits nowhere.csv", "nowhere.csv"),
        ("--fail-on atrisk", "did you mean 'at_risk'"),
        ("--spare 1", "--pool-by"),
        ("--price used=5", "write it as"),
        ("--out plan.txt", ".json"),
        ("--out usage.csv", "also an input"),
    ],
)
def test_a_mistake_gets_one_message(cli, usage, words, message):
    done = cli("plan", usage, *words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_names_stay_text_in_the_terminal(cli):
    samples(70 + DAYS, host="[red]a\x1b[2J").write_parquet("odd.parquet")
    shown = cli("plan", "odd.parquet", "--limit", "used=80").stdout
    assert "[red]a\\x1b[2J" in shown
    assert "\x1b" not in shown


def planned(cli, *words):
    done = cli("plan", *words, "--out", "plan.json")
    assert done.returncode == 0, done.stderr
    return json.loads(Path("plan.json").read_text())


def test_capcast_toml_is_found_and_options_beat_it(cli, usage):
    Path("capcast.toml").write_text(
        'sources = "usage.csv"\nhorizon = "7d"\n[read]\nhost = "db"\n'
        '[metrics.used]\nlimit = 100\nrisk = 0.01\ntarget = "80%"'
    )
    (row,) = planned(cli)["series"]
    assert (row["limit"], row["risk"]) == (80, 0.01)
    (row,) = planned(cli, "--risk", "0.2", "--limit", "used=200", "--host", "wiki")["series"]
    assert (row["host"], row["limit"], row["risk"]) == ("wiki", 160, 0.2)


def test_settings_for_series_that_a_filter_left_out_are_passed_over(cli, usage):
    Path("team.toml").write_text('sources = ["usage.csv"]\n[limits]\n"used@db" = 90')
    assert "passed over" in planned(cli, "team.toml", "--host", "wiki")["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('horizn = "7d"', "did you mean 'horizon'"),
        ("[metrics.used]\ntraget = 0.8", "[used]: no key is named 'traget'; did you mean 'target'"),
        ("[metrics.usde]\ntarget = 0.8", "did you mean 'used'"),
        ("[metrics]\nused = 3", "must be a table"),
        ('[[prices]]\nitem = "disk"', "prices 1: add the key 'adds'"),
        ('[prices]\nitem = "disk"', "[[prices]]"),
        ('[[relationships]]\nresponse = "used"', "rises_with"),
        ('[scenarios]\nbig = "used=lots"', "start the change"),
        ("risk = true", "risk must be"),
        ("spare = 1.5", "whole number"),
        ("horizon = ", "line 1"),
    ],
)
def test_a_faulty_settings_file_is_refused(cli, usage, text, message):
    Path("team.toml").write_text(text + "\n")
    done = cli("plan", usage, "--config", "team.toml")
    assert done.returncode == 2
    assert message in done.stderr
    assert done.stderr.splitlines()[-1].startswith("team.toml")


def test_the_example_settings_give_orders_and_scenarios(cli):
    plan = planned(
        cli, EXAMPLES / "capcast.toml", "--host", "db-1", "--host", "web-1", "--horizon", "90d"
    )
    assert "250 GiB volume" in {order["item"] for order in plan["orders"]}
    assert [each["name"] for each in plan["scenarios"]] == ["Spring campaign", "New customer"]
    assert any(row["extrapolated"] for row in plan["scenarios"][0]["series"])
