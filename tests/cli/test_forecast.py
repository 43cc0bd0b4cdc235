from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import samples
from polars.testing import assert_frame_equal

import capcast

TABLE1 = Path(__file__).parents[2] / "examples" / "table1.csv"
LINE = 10 + 0.1 * np.arange(200)


@pytest.fixture
def fleet(tmp_path):
    rows = {"good": LINE, "gone": np.r_[LINE[:100], np.full(100, np.nan)], "\x1b[2J[red]": -LINE}
    pl.concat(samples(row, host) for host, row in rows.items()).write_parquet(
        tmp_path / "f.parquet"
    )
    return "f.parquet"


def test_a_person_sees_the_steps_and_the_fit(cli, fleet):
    done = cli("forecast", fleet, "--horizon", "3h", "--model", "linear", "--host", "good")
    assert done.returncode == 0
    for expected in ("y = 0.1·x + 10", "correlation", "r²", "standard error", "p90", "30.2"):
        assert expected in done.stdout


def test_failed_and_stopped_series_are_named_and_spare_the_rest(cli, fleet):
    done = cli("forecast", fleet, "--model", "exponential", "--out", "f.csv")
    assert "gone used: stopped reporting" in done.stderr
    assert r"\x1b[2J[red] used: exponential cannot fit: it has negative values" in done.stderr
    assert done.returncode == 0 and "good used" in done.stdout  # --out hides nothing
    assert pl.read_csv("f.csv")["host"].unique().to_list() == ["good"]


def test_a_name_cannot_steer_the_terminal(cli, fleet):
    shown = cli("forecast", fleet, "--model", "linear").stdout
    assert r"\x1b[2J[red]" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize("model", ["default", "s-curve", "backprop"])
def test_the_file_is_what_the_api_gives_though_it_is_made_in_batches(cli, model):
    rng = np.random.default_rng(0)
    table = pl.concat(samples(rng.uniform(1, 9, 100 + i), f"h{i}") for i in range(40))
    table.write_parquet("many.parquet")
    cli("forecast", "many.parquet", "--horizon", "1d", "--model", model, "--out", "f.parquet")
    whole = capcast.forecast(table, horizon="1d", model=model).to_frame()
    assert_frame_equal(pl.read_parquet("f.parquet"), whole)
    assert "and 10 more series" in cli("forecast", "many.parquet", "--model", model).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--quantiles 10,50", "--quantiles"),
        ("--quantiles 0.1;0.9", "--quantiles"),
        ("--quantiles nan", "--quantiles"),
        ("--horizon 7", "not a duration"),
        ("--horizon 1y", "needs 36.5d"),
        ("--step 7m", "does not fit the day"),
        ("--model liner", "linear"),
        ("--order 3", "--order is only for"),
        ("--model linear --window 2h", "linear cannot fit"),
        ("--out f.txt", "end the name in"),
        ("--out table1.csv", "is also an input"),
    ],
)
def test_a_mistake_gets_one_message(cli, words, message):
    Path("table1.csv").write_bytes(TABLE1.read_bytes())
    done = cli("forecast", "table1.csv", *words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
