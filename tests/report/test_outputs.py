"""Prometheus text, Markdown, spreadsheets and figures."""

import csv
import re
import subprocess
import zipfile
from pathlib import Path

import polars as pl
import pytest
from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families
from reports import CALM, HOSTILE, fleet, hostile_plan, hostile_table, loads, small_plan

import capcast
from capcast.report.export.prometheus import GAUGES
from capcast.report.text import printable

HERE = Path(__file__).parent
RULES = HERE.parents[1] / "examples" / "alerts.yml"


def metrics(path):
    families = text_string_to_metric_families(path.read_text())
    return {(s.name, frozendict(s.labels)): s.value for each in families for s in each.samples}


def test_metrics_are_the_plans_numbers_in_base_units(tmp_path):
    plan = small_plan()
    found, filling = metrics(capcast.save(plan, tmp_path / "p.prom")), plan["filling", "disk"]

    def gauge(name, host, **more):
        return found.get(
            (f"capcast_{name}", frozendict(plan="p", host=host, metric="disk", **more))
        )

    until = {
        host: gauge("run_out_seconds", host, estimate="likely")
        for host in ("filling", "full", "calm", "stopped")
    }
    left = (filling.run_out.likely - plan.start).total_seconds()
    assert until == {"filling": left, "full": 0, "calm": float("inf"), "stopped": None}
    assert gauge("demand", "filling", unit="bytes") == filling.demand * 2**30
    assert gauge("breach_probability", "filling") == filling.breach_probability
    assert gauge("status", "stopped", status="unknown") == 1
    assert found["capcast_plan_start_timestamp_seconds", frozendict(plan="p")] == 1_780_531_200


@pytest.mark.parametrize("plan", [small_plan, hostile_plan])
def test_promtool_accepts_the_metrics(plan, program, tmp_path):
    text = capcast.save(plan(), tmp_path / "p.prom").read_bytes()
    subprocess.run([program("promtool"), "check", "metrics"], input=text, check=True)
    assert text.count(b"\ncapcast_status{") == len(plan().series)
    assert b"\x1b" not in text


def test_promtool_accepts_the_rules_and_they_behave(program, tmp_path):
    subprocess.run([program("promtool"), "check", "rules", RULES], check=True)
    subprocess.run([program("promtool"), "test", "rules", HERE / "alerts_test.yml"], check=True)
    written = {f"capcast_{name}" for name in (*GAUGES, "round_failed")}
    assert set(re.findall(r"capcast_\w+", RULES.read_text())) <= written


def test_a_ticket_lists_what_needs_action(tmp_path):
    text = capcast.save(small_plan(), tmp_path / "p.md", previous=small_plan()).read_text()
    assert text.startswith("# Capacity plan: full disk is at its limit now\n")
    titles = [title.partition(",")[0] for title in re.findall(r"^## (.*)", text, re.M)]
    assert titles == ["What to do", "To order", "Budget to 13 Jun 2026", "Cannot tell"]
    assert "**Scenario More: " in text
    assert "no change in what is at risk" in text


def test_markdown_renders_hostile_names_as_text(tmp_path):
    text = capcast.save(hostile_plan(), tmp_path / "p.md").read_text()
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text", "strong_open", "strong_close"}
    cells = {part.content.replace("\u2060", "") for part in parts}
    assert {printable(host) for host in HOSTILE} <= {cell.partition(". ")[2] for cell in cells}


def test_a_workbook_has_typed_sheets(tmp_path):
    sheets = pl.read_excel(capcast.save(small_plan(), tmp_path / "p.xlsx"), sheet_id=0)
    assert list(sheets)[:4] == ["Series", "Actions", "Budget", "Orders"]
    assert {"Savings", "Totals", "Scenarios"} <= set(sheets)
    series, frame = sheets["Series"], small_plan().to_frame()
    assert series["demand"].to_list() == pytest.approx(frame["demand"].to_list())
    assert series["run_out_likely"].to_list() == frame["run_out_likely"].to_list()


def test_spreadsheets_run_no_name(tmp_path):
    book = capcast.save(hostile_plan(), tmp_path / "p.xlsx")
    cells = zipfile.ZipFile(book).read("xl/worksheets/sheet1.xml")
    assert not re.search(rb"<f[ >]|<hyperlink", cells)
    assert {name for name in HOSTILE if "\x1b" not in name} <= set(pl.read_excel(book)["host"])
    with capcast.save(hostile_plan(), tmp_path / "p.csv").open(newline="") as file:
        hosts = [row["host"] for row in csv.DictReader(file)]
    assert "'=cmd()" in hosts
    assert len(hosts) == len(HOSTILE)


def test_the_terminal_obeys_no_name(cli, tmp_path):
    hostile_table().write_parquet(tmp_path / "h.parquet")
    capcast.save(small_plan(), tmp_path / "old.json")
    done = cli("plan", "h.parquet", "--horizon", "10d", "--previous", "old.json")
    assert "\x1b" not in done.stdout + done.stderr
    assert all(done.stdout.count(printable(name)) >= 2 for name in HOSTILE)


def test_every_result_has_a_repr_a_frame_and_a_figure():
    history = capcast.read(fleet(a=CALM))
    response = capcast.whatif(loads(), "paging", rises_with="users,io", method="nimf")
    results = {
        "History": history,
        "Forecast, hourly high": capcast.forecast(history, horizon="2d"),
        "Runs out": small_plan(),
        "Median": response,
        "Asked": response.at(users=50, io=50),
        "Limit": capcast.place(
            history, hosts=pl.DataFrame({"host": ["h"], "disk": ["1TiB"]}), horizon="1d"
        ),
        "Promised": capcast.backtest(history, horizon="1d", models="linear", origins=1),
    }
    for trace, result in results.items():
        assert re.fullmatch(rf"<{type(result).__name__}\b.{{10,200}}>", repr(result))
        assert result.to_frame().height
        assert trace in [each.name for each in capcast.plot(result).data]
    assert small_plan().at_risk.to_frame()["host"].to_list() == ["full", "filling"]


def test_a_figure_picks_series_and_escapes_their_names():
    assert [a.text for a in capcast.plot(small_plan(), "f*").layout.annotations] == [
        "full disk",
        "filling disk",
    ]
    figure = capcast.plot(hostile_plan())
    assert figure.layout.title.text.startswith("The first 8 of 9")
    assert not any(re.search(r"[<$\x1b]", title.text) for title in figure.layout.annotations)
    with pytest.raises(capcast.CapcastError, match="no series fits"):
        capcast.plot(small_plan(), metric="cpu")
