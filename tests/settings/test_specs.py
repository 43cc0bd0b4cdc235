"""One spec is filled alike from TOML, the command line and Python."""

import inspect
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import samples

import capcast
from capcast import CapcastError
from capcast.cli.app import COMMANDS
from capcast.settings.forecast import BacktestSpec
from capcast.settings.plan import PlanSpec


@pytest.fixture
def usage(cli):
    tables = [samples(20 + np.arange(480) % 24, host=host) for host in "ab"]
    pl.concat(tables).with_columns(tier=pl.lit("web")).write_csv("usage.csv")


def test_an_option_means_the_same_wherever_it_is_given(tmp_path):
    (file := tmp_path / "team.toml").write_text(
        'horizon = "30d"\nrisk = "2%"\nspare = 1\npool_by = "tier"\nfail_on = "at_risk, unknown"\n'
        '[read]\nhost = "web-*"\ndecimal = "Comma"'
    )
    shared = {"horizon": "30d", "pool_by": "tier", "decimal": "comma"}
    specs = [
        PlanSpec.of({"config": file}),
        PlanSpec.of(shared | {"risk": "2%", "spare": "1", "fail_on": ["at_risk,unknown"]}),
        PlanSpec.of(shared | {"risk": 0.02, "spare": 1, "fail_on": ["at_risk", "unknown"]}),
    ]
    for spec in specs:
        assert (spec.horizon, spec.risk, spec.spare, spec.read.decimal) == ("30d", 0.02, 1, ",")
        assert spec.fail_on == ("at_risk", "unknown")


def test_another_verb_has_its_own_table_and_shares_only_what_means_the_same(tmp_path):
    (file := tmp_path / "team.toml").write_text(
        'sources = "a.csv"\nhorizon = "1y"\nrisk = 0.1\n[metrics.cpu]\ntarget = 0.5\n'
        "[backtest]\norigins = 3"
    )
    spec = BacktestSpec.of({"config": file})
    assert (spec.horizon, spec.risk, spec.origins, spec.rules[0].target) == ("7d", 0.1, 3, 0.5)
    assert spec.sources == (str(tmp_path / "a.csv"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[read]\ntoken_file = "secret"', "team.toml: read: no key is named 'token_file'"),
        ('out = "elsewhere.json"', "team.toml: no key is named 'out'"),
        ("[backtest]\norigins = -1", "team.toml: [backtest]: origins must be a whole number"),
        ("backtest = 3", "team.toml: backtest must be a table"),
        ("sources = [1]", "team.toml: sources must be a file's name"),
    ],
)
def test_a_fault_in_the_file_is_located(cli, text, message):
    Path("team.toml").write_text(text)
    assert cli("backtest", "--config", "team.toml").stderr.startswith(message)


def test_every_command_finds_the_file(cli, usage):
    Path("capcast.toml").write_text(
        'sources = "usage.csv"\nfail_on = "over"\nlimits = { used = 30 }\nhorizon = "2d"\n'
        '[read]\nhost = "a"'
    )
    assert "1 series" in cli("read").stderr
    assert cli("plan").returncode == 3


def test_a_servers_options_in_the_file_do_not_stop_a_file_from_being_read(cli, usage):
    Path("capcast.toml").write_text('sources = "http://localhost:9090"\n[read]\nspan = "7d"')
    assert cli("plan", "usage.csv", "--horizon", "1d").returncode == 0
    assert cli("plan", "usage.csv", "--span", "7d").returncode == 2


def test_options_for_the_files_own_sources_leave_others_alone(cli, usage):
    Path("capcast.toml").write_text('sources = "other.csv"\n[read]\nhost = "db"')
    assert "2 series" in cli("read", "usage.csv").stderr


def test_a_period_outside_the_history_is_pointed_out(usage):
    (note,) = capcast.read("usage.csv", exclude="2025-05-20..2025-05-21").notes
    assert "leaves nothing out" in note


def test_a_backtest_checks_pools_against_their_summed_limit(usage):
    result = capcast.backtest(
        "usage.csv", horizon="2d", models="seasonal-naive", pool_by="tier", limit="used=50"
    )
    decided = result.decisions.to_frame()
    assert decided.select("host", "limit", "needed").unique().rows() == [("web", 100, 86)]


def test_a_python_verb_shows_its_options_and_refuses_others():
    parameters = inspect.signature(capcast.plan).parameters
    assert (next(iter(parameters)), parameters["horizon"].default) == ("source", "90d")
    assert "pool_by: Plan hosts" in capcast.plan.__doc__
    with pytest.raises(CapcastError, match="did you mean 'horizon'"):
        capcast.plan("usage.csv", horizn="7d")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_help_shows_no_python_types(cli, command):
    assert "<" not in cli(*command.split(), "--help").stdout.replace("<20", "")


def modules_loaded_by(*arguments):
    code = (
        "import atexit, sys; from capcast.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    return set(done.stderr.split())


def test_the_help_loads_no_heavy_library():
    loaded = modules_loaded_by()
    assert "capcast.settings.plan" in loaded
    assert not {"pydantic", "numpy", "polars"} & loaded


def test_a_plain_plan_loads_nothing_of_the_other_verbs(tmp_path):
    source, out = tmp_path / "use.csv", tmp_path / "plan.json"
    source.write_text("time,memory\n" + "".join(f"2026-01-{d:02},{d}\n" for d in range(1, 29)))
    loaded = modules_loaded_by("plan", source, "--out", out)
    others = "monotone", "placement", "evaluation", "planning.scenarios", "report.html"
    assert out.exists()
    assert not {"prometheus_client", *(f"capcast.{name}" for name in others)} & loaded


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("loading", ["typer", "pydantic_core"])
def test_ctrl_c_while_starting_prints_nothing(loading):
    code = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, details):
    if event == "import" and details[0] == {loading!r}:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
from capcast.cli import main
main()
"""
    done = subprocess.run([sys.executable, "-c", code, "plan", "x"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (-signal.SIGINT, "")
