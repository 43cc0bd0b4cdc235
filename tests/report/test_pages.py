"""What the reports hold, read without a browser."""

import html
import json
import re

import numpy as np
import polars as pl
import pytest
from fleets import samples
from reports import CALM, FILLING, HOSTILE, blocks, fleet, hostile_plan, loads, markup, small_plan

import capcast
from capcast.cli.reporting import shareable
from capcast.evaluation import proof
from capcast.planning import charts


@pytest.fixture
def usage(tmp_path):
    fleet(filling=FILLING, calm=CALM).write_csv(tmp_path / "usage.csv")
    return ["usage.csv", "--horizon", "7d"]


def test_the_page_holds_the_same_document_as_the_json(cli, usage, tmp_path):
    assert cli("plan", *usage, "--out", "old.json").returncode == 0
    done = cli("plan", *usage, "--previous", "old.json", "--out", "p.json", "--report", "p.html")
    assert done.returncode == 0
    assert "What to do" in done.stdout
    document = json.loads((tmp_path / "p.json").read_text())
    assert blocks(tmp_path / "p.html")["document"] == document
    record, shown = document["track_record"], markup(tmp_path / "p.html")
    assert [rule["rule"] for rule in record["sizes"]] == ["capcast", "KRR", "VPA", "peak plus 20%"]
    assert f"{record['sizes'][0]['ran_out']} of {record['sizes'][0]['decisions']} sizes" in shown
    assert "capcast plan usage.csv --horizon 7d --previous old.json<" in shown
    assert "7 May 2026, 00:00 to 4 Jun 2026" in shown
    assert f"capcast {document['version']}" in shown


def test_the_same_plan_gives_the_same_bytes(tmp_path):
    for suffix in ("html", "xlsx", "md"):
        first, second = (capcast.save(small_plan(), tmp_path / f"{n}.{suffix}") for n in "ab")
        assert first.read_bytes() == second.read_bytes()


def test_a_short_history_says_so_and_checks_what_it_can(tmp_path):
    page = capcast.save(capcast.plan(fleet(a=CALM), horizon="60d"), tmp_path / "p.html")
    assert "too short to check: looking 60d ahead needs 120d" in markup(page)
    assert blocks(page)["document"]["track_record"]["horizon"] == "7d"


@pytest.mark.parametrize(
    ("table", "options", "headline"),
    [
        (samples([5.0]), {}, "Nothing can be judged yet"),
        (samples(-CALM), {}, "No series has a limit yet"),
        (samples(0 * CALM, capacity=1.0), {"horizon": "6h"}, "Nothing is at risk"),
        (
            samples(FILLING, unit="%", zone="Asia/Tokyo"),
            {"horizon": "200d"},
            "is likely to run out",
        ),
        (
            fleet(a=FILLING, b=FILLING).with_columns(tier=pl.lit("db")),
            {"pool_by": "tier", "horizon": "14d"},
            "db disk",
        ),
    ],
)
def test_every_kind_of_plan_has_a_page(table, options, headline, tmp_path):
    page = capcast.save(capcast.plan(table, **options), tmp_path / "p.html")
    assert headline in markup(page).partition("</h1>")[0]
    assert "figure-0" in blocks(page)


def test_the_first_need_is_the_earliest_and_not_the_likeliest():
    erratic = 86 + np.random.default_rng(1).normal(0, 6, len(CALM))
    plan = capcast.plan(fleet(steady=FILLING, erratic=np.r_[erratic[:-1], 86]), horizon="10d")
    dates = [series.run_out.early for series in plan.undersized]
    assert len(dates) == 2
    assert dates == sorted(dates)


def test_a_large_fleet_draws_what_is_at_risk_and_says_what_it_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(charts, "MOST_CHARTS", 3)
    monkeypatch.setattr(proof, "MOST_SERIES", 2)
    plan = capcast.plan(fleet(a=CALM, b=CALM, c=CALM, y=FILLING, z=FILLING), horizon="10d")
    page = capcast.save(plan, tmp_path / "p.html")
    assert [row.get("figure") for row in blocks(page)["listing"]["rows"]] == [
        "0",
        "1",
        "2",
        None,
        None,
    ]
    assert "only 3 of the 5 series have charts" in markup(page)
    assert "charts for healthy series are left out" in markup(page)
    assert "a random 2 of the series" in markup(page)


def test_a_scenario_has_a_page_of_its_own(tmp_path):
    page = capcast.save(small_plan().scenarios["More"], tmp_path / "p.html")
    assert "calm" in markup(page)
    assert "figure" in blocks(page)["listing"]["rows"][-1]


def test_no_name_opens_a_tag(tmp_path):
    shown = markup(capcast.save(hostile_plan(), tmp_path / "p.html"))
    assert not re.search(r"<(script|img|a href=\"http)|\x1b", shown)
    assert HOSTILE[0] in html.unescape(shown)


def test_the_footer_keeps_no_credential():
    typed = "plan https://u:pw@prom.invalid?key=k --header X:s --param=a=b --out=o.json --risk 0.1"
    assert " ".join(shareable(typed.split())) == (
        "plan https://prom.invalid --header HIDDEN --param HIDDEN --risk 0.1"
    )


@pytest.mark.parametrize(
    ("question", "said"),
    [
        (["--at", "users=50,io=50", "--at", "users=500,io=9"], "The asked points"),
        (["--at", "users=500,io=500", "--method", "nimf"], "no upper bound"),
        (["--under", "150", "--method", "regression"], "paging stays under 150 up to users"),
        (["--check", "--method", "regression"], "supported"),
        (["--compare"], "rows that they did not see"),
    ],
)
def test_every_what_if_question_has_a_page(cli, question, said, tmp_path):
    loads().write_csv(tmp_path / "t.csv")
    done = cli(
        "whatif",
        "t.csv",
        "--response",
        "paging",
        "--rises-with",
        "users,io",
        *question,
        "--report",
        "w.html",
    )
    assert done.returncode == 0
    assert said in markup(tmp_path / "w.html")
    assert blocks(tmp_path / "w.html")["document"]["sources"] == ["t.csv"]


def test_many_drivers_each_have_a_slider_and_a_chart(tmp_path):
    names = list("abcdef")
    response = capcast.whatif(loads(names), "paging", rises_with=names, method="nimf")
    page = capcast.save(response, tmp_path / "w.html")
    assert markup(page).count('type="range"') == markup(page).count("data-figure") == 6


def test_place_and_backtest_write_reports(cli, usage, tmp_path):
    (tmp_path / "hosts.csv").write_text("host,disk\nbig,500GiB\n")
    assert cli("place", *usage, "--hosts", "hosts.csv", "--report", "p.html").returncode == 0
    assert "2 workloads can run on 1 host" in markup(tmp_path / "p.html")
    assert (
        cli(
            "backtest", *usage, "--models", "linear", "--out", "b.xlsx", "--report", "b.html"
        ).returncode
        == 0
    )
    assert "turned out too small" in markup(tmp_path / "b.html")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--report", "r.pdf"], "end the name in one of .html"),
        (["--report", "no/r.html"], "there is no folder"),
        (["--limits", "kept.html", "--report", "kept.html"], "is also an input"),
        (["--previous", "kept.json", "--out", "kept.json"], "is also an input"),
        (["--previous", "gone.json"], "gone.json: cannot be read"),
        (["--previous", "usage.csv"], "is not a plan's JSON"),
    ],
)
def test_bad_files_are_refused_before_the_work(cli, usage, words, message, tmp_path):
    kept = [tmp_path / "kept.html", tmp_path / "kept.json"]
    for path in kept:
        path.write_text("kept")
    done = cli("plan", *usage, *words)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert [path.read_text() for path in kept] == ["kept"] * 2


def test_an_input_is_not_overwritten_from_python_or_inside_a_folder(cli, usage, tmp_path):
    before = (tmp_path / "usage.csv").read_bytes()
    history = capcast.read(tmp_path / "usage.csv")
    for result in (history, capcast.plan(history), capcast.forecast(history, horizon="1d")):
        with pytest.raises(capcast.CapcastError, match="is also an input"):
            capcast.save(result, tmp_path / "usage.csv")
    for command in ("plan", "backtest"):
        assert "is also an input" in cli(command, ".", "--out", "usage.csv").stderr
    assert (tmp_path / "usage.csv").read_bytes() == before


def test_the_footer_spells_no_python(written):
    assert "False" not in markup(written(small_plan()))
