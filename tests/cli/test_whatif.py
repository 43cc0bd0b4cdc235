import io
import json
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

STATED = ("--response", "paging", "--rises-with", "users", "--falls-with", "free")
POINT = ("--at", "users=500,free=4")
QUICK = ("--method", "regression")


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    users, free = rng.uniform(100, 900, 120).round(), rng.uniform(1, 8, 120).round(2)
    table = pl.DataFrame(
        {
            "time": [datetime(2026, 5, 1) + timedelta(hours=hour) for hour in range(120)],
            "users": users,
            "free (GiB)": free,
            "paging": rng.normal(20 + users / 10 - 2 * free, 1).round(2),
        }
    )
    table.write_csv(tmp_path / "vm.csv")
    return table


@pytest.fixture
def whatif(cli, table):
    return lambda *words: cli("whatif", "vm.csv", *STATED, *words)


@pytest.mark.parametrize("method", ["default", "nimf", "nimf-median", "regression"])
def test_a_file_of_points_is_answered_in_its_own_order(whatif, tmp_path, method):
    (tmp_path / "at.csv").write_text("name,Free (MiB),Users\nb,4096,600\na,4096,400\nc,4096,5000\n")
    assert (
        whatif("--at", "at.csv", "--method", method, "--level", 0.75, "--out", "a.csv").stdout == ""
    )
    found = pl.read_csv("a.csv")
    assert found.columns == ["users", "free (GiB)", "lower", "median", "upper", "note"]
    assert found.select("users", "free (GiB)").rows() == [(600, 4), (400, 4), (5000, 4)]
    assert found["median"][:2].to_list() == pytest.approx([72, 52], abs=5)
    assert found["note"][2].startswith("extrapolated")


def test_a_history_gives_what_its_table_gives(cli, whatif, table):
    long = table.rename({"free (GiB)": "free"}).unpivot(index="time", variable_name="metric")
    long.with_columns(host=pl.lit("vm")).write_csv("long.csv")
    whatif(*POINT, "--out", "table.json")
    cli("whatif", "long.csv", *STATED, *POINT, "--out", "long.json")
    assert pl.read_json("long.json").rows() == pl.read_json("table.json").rows()


@pytest.mark.parametrize("long", [False, True])
def test_a_pipe_is_read_once_whichever_it_holds(cli, table, monkeypatch, long):
    table = table.rename({"free (GiB)": "free"})
    text = (table.unpivot(index="time", variable_name="metric") if long else table).write_csv()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert "in 120 rows" in cli("whatif", "-", *STATED, *POINT, *QUICK).stdout


def test_relative_points_say_what_they_are_relative_to(whatif, table):
    done = whatif("--at", "users=2x", "--at", "users=+30%", "--out", "a.json", *QUICK)
    peak = table["users"].max()
    assert pl.read_json("a.json")["users"].to_list() == pytest.approx([2 * peak, 1.3 * peak])
    assert f"users {peak:.0f}" in done.stderr
    assert "Held as at the recent peak: free" in done.stderr


def test_explaining_shows_past_rows_with_their_times(whatif):
    shown = whatif("--at", "users=500,free=4GiB", "--explain", "--method", "nimf", "--level", 0.75)
    assert "2026-05-0" in shown.stdout
    assert "the lower bound" in shown.stdout
    assert "the upper bound" in shown.stdout


def test_a_wrong_direction_is_told_without_being_asked(cli, table):
    words = ("whatif", "vm.csv", "--response", "paging", "--rises-with", "users,free")
    assert "contradicted" in cli(*words, "--check").stdout
    done = cli(*words, *POINT, *QUICK)
    assert "paging falls by about" in done.stderr
    assert "contradict the direction of free" in done.stdout


def test_without_drivers_it_suggests_options_that_work(cli, table):
    shown = cli("whatif", "vm.csv", "--response", "paging").stdout
    assert "--rises-with users --falls-with 'free (GiB)'" in shown
    guessed = cli("whatif", "vm.csv", "--response", "paging", *POINT, *QUICK)
    assert "guessed: paging rises with users and falls with free" in guessed.stderr


def test_headroom(whatif, tmp_path):
    words = ("--under", 72, "--at", "free=4", *QUICK)
    assert "paging stays under 72 with probability 95% up to users 58" in whatif(*words).stdout
    whatif(*words, "--out", "a.json")
    assert json.loads((tmp_path / "a.json").read_text())[0]["users"] == pytest.approx(583, abs=6)


def test_a_comparison_draws_each_held_row_in_each_methods_panel(whatif):
    shown = whatif("--compare").stdout
    assert "the latest 36 of 120 rows" in shown
    panels = shown[shown.index("\ndefault\n") : shown.index("│ interval")]
    assert panels.count("●") + panels.count("x") == 4 * 36


def test_names_stay_text_and_make_room_for_the_results_own(cli, tmp_path):
    rows = "".join(f"{i},{i % 7},{2 * i + i % 7}\n" for i in range(30))
    (tmp_path / "odd.csv").write_text("[red]\x1b[2Ja,lower,median\n" + rows)
    words = ("whatif", "odd.csv", "--response", "median", "--rises-with", "[red]\x1b[2Ja,lower")
    words += ("--at", "[red]\x1b[2Ja=9,lower=2", *QUICK)
    shown = cli(*words, "--explain").stdout
    assert "[red]\\x1b[2Ja" in shown
    assert "\x1b" not in shown
    cli(*words, "--out", "a.parquet")
    assert pl.read_parquet("a.parquet").select("lower_", "median").row(0) == pytest.approx((2, 20))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*POINT, "--level", 90), "--level must be a fraction"),
        ((*POINT, "--level", "nan"), "--level must be a fraction"),
        ((*POINT, "--method", "nmif"), "did you mean 'nimf'"),
        ((*POINT, "--neighbours", 5), "add --method nimf"),
        ((*POINT, "--check"), "one thing at a time"),
        ((*POINT, "--out", "vm.csv"), "is also an input"),
        ((*POINT, "--out", "a.txt"), "end the name"),
        ((*POINT, "--range", "0..10"), "give a --range that holds"),
        ((*POINT, "--range", "ten"), "--range must be written as"),
        (("--at", "users=1,500,free=4"), "no driver is named '500,free'"),
        (("--at", "users=1,users=2"), "each driver once"),
        (("--at", "users=500"), "lacks free"),
        (("--at", "missing.csv"), "neither a file nor a point"),
        (("--rises-with", "free"), "named twice"),
        (("--rises-with", "userz"), "vm.csv: no column is named 'userz'; did you mean 'users'"),
        (("--rises-with", "time"), "name a column of numbers"),
        (("--explain",), "add --at"),
        (("--under", 5, "--over", 1, *QUICK), "give one limit"),
        (("--under", 5, "--vary", "users,free", *QUICK), "opposite ways"),
    ],
)
def test_a_mistake_gets_one_message(whatif, words, message):
    done = whatif(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n2,oops\n3,4\n4,5\n", "t.csv, line 3: 'oops' in column 'y'"),
        ("x,y\n1,2\n2,\n", "t.csv: only 1 rows"),
        ("x,z\n1,2\n2,3\n3,4\n", "no column is named 'y'"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(cli, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    done = cli("whatif", "t.csv", "--response", "y", "--rises-with", "x", "--at", "x=2")
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [("users,free\n1,2\n3,\n", "at.csv, line 3"), ("users,free\n+30%,2\n", "takes amounts")],
)
def test_a_bad_file_of_points_is_refused(whatif, tmp_path, text, message):
    (tmp_path / "at.csv").write_text(text)
    assert message in whatif("--at", "at.csv", *QUICK).stderr
