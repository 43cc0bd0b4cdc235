"""An earlier plan against what happened, and advice at past dates against what happened."""

import json
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from fleets import NOW, samples
from reports import CALM, HOURS, NOISE, fleet

import capcast
from capcast.evaluation.advice import advice_scores

WEEK_AGO, SINCE = NOW - timedelta(days=7), HOURS >= 21 * 24
RISING = 44 + HOURS * 0.1 + NOISE  # reaches 100 two days after WEEK_AGO
USE = fleet(
    calm=CALM,
    woke=CALM + 90 * SINCE,
    filled=RISING,
    cleaned=RISING - 60 * SINCE,
    slow=70 + HOURS / 48 + NOISE,
    gone=np.where(SINCE, np.nan, CALM),
)


@cache
def earlier(horizon):
    return capcast.plan(USE.filter(pl.col("time") < WEEK_AGO), horizon=horizon, target=0.9)


def test_each_alarm_and_run_out_has_its_outcome(cli, tmp_path):
    USE.write_parquet("use.parquet")
    capcast.save(earlier("30d"), "old.json")
    done = cli("plan", "use.parquet", "--previous", "old.json", "--out", "new.json")
    review = json.loads((tmp_path / "new.json").read_text())["review"]
    assert (review["checked"], review["complete"]) == (5, False)
    assert {row["host"]: row["outcome"] for row in review["outcomes"]} == {
        "woke": "unforeseen",
        "filled": "came_true",
        "cleaned": "did_not",
        "slow": "open",
    }
    (small,) = review["too_small"]
    assert (small["host"], small["metric"], small["give_back"]) == ("woke", "disk", True)
    assert small["used"] == pytest.approx((CALM + 90)[SINCE].max())
    assert "1 of its 5 sizes" in done.stdout


def test_what_came_after_its_horizon_is_not_held_against_a_plan():
    late = fleet(woke=CALM + 90 * (HOURS >= 25 * 24))
    review = capcast.review(capcast.plan(late, horizon="2d"), earlier("2d"))
    assert (review.checked, review.too_small.height, review.complete) == (1, 0, True)
    assert review.until == WEEK_AGO + timedelta(days=2)


@pytest.mark.parametrize(("unit", "factor", "checked"), [("MiB", 1024, 1), ("%", 1, 0)])
def test_a_unit_that_changed_is_converted_or_left_out(unit, factor, checked):
    today = capcast.plan(samples(CALM * factor, "calm", "disk", unit=unit), horizon="2d")
    review = capcast.review(today, earlier("30d"))
    assert (review.checked, review.too_small.height) == (checked, 0)


def test_a_plan_of_today_has_nothing_to_check():
    assert capcast.review(earlier("2d"), earlier("2d")).checked == 0


def test_advice_is_scored_apart_by_kind_resource_and_rule():
    rows = [  # resource, status, limit, surplus, advised, plus_20, needed
        ("cpu", "at_risk", 10, None, 14, 11, 12),
        ("cpu", "at_risk", 10, None, 14, 9, 7),
        ("memory", "ok", 10, 5, 5, 7, 6),
        ("memory", "ok", 10, None, 10, 3, 11),
        ("memory", "no_limit", None, None, None, 3, 11),
    ]
    names = ["resource", "status", "limit", "surplus", "advised", "plus_20", "needed"]
    scores = advice_scores(pl.DataFrame(rows, names, orient="row"))
    assert scores.rows()[:2] == [
        ("all", "capcast", 4, 2, 1, 2, 1, 1, 1),
        ("all", "peak plus 20%", 4, 1, 0, 2, 1, 2, 1),
    ]
    assert scores["resource"].to_list()[2:] == ["cpu", "cpu", "memory", "memory"]
