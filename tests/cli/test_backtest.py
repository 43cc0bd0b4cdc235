from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import samples


@pytest.fixture
def backtest(cli):
    rng = np.random.default_rng(0)
    rows = (samples(0.2 * np.arange(400) + rng.normal(size=400), host) for host in "ab")
    pl.concat(rows).write_parquet("fleet.parquet")
    return lambda *words: cli("backtest", "fleet.parquet", "--horizon", "2d", *words)


def test_a_person_sees_scores_a_verdict_and_decisions(backtest):
    Path("limits.csv").write_text("host,metric,limit\na,used,70\n")
    done = backtest("--models", "linear,exponential", "--limits", "limits.csv")
    for expected in ("linear wins", "seasonal-naive", "MAE", "MSE", "MASE", "to 12h", "time"):
        assert expected in done.stdout
    for expected in ("KRR", "VPA", "left idle", "straight line"):
        assert expected in done.stdout


def test_files_hold_scores_and_decisions_and_never_vary(backtest):
    for name in ("1", "2"):
        backtest("--models", "linear", "--out", f"s{name}.csv", "--decisions-out", f"d{name}.csv")
    assert pl.read_csv("s1.csv").select("host", "model").rows() == [
        (host, model) for host in "ab" for model in ("linear", "seasonal-naive")
    ]
    assert {"cutoff", "demand", "krr", "vpa", "needed"} <= set(pl.read_csv("d1.csv").columns)
    assert all(Path(f"{k}1.csv").read_text() == Path(f"{k}2.csv").read_text() for k in "sd")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--horizon 90d", "too short to check"),
        ("--models linear,arima", "no model is named 'arima'"),
        ("--origins 0", "--origins"),
        ("--every never", "not a duration"),
        ("--level 80", "--level"),
        ("--risk 5", "--risk must be a fraction"),
        ("--out a.csv --decisions-out a.csv", "a file of its own"),
        ("--decisions-out fleet.parquet", "is also an input"),
    ],
)
def test_a_mistake_gets_one_message(backtest, words, message):
    done = backtest(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
