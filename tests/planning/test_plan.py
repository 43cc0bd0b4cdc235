import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from fleets import NOW, history, samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast import CapcastError, History
from capcast.report.export.files import to_json
from capcast.report.export.plan_json import document

DAYS = np.arange(-56 * 24, 0) / 24
NOISE = np.random.default_rng(0).normal(0, 0.2, len(DAYS))
GROWING = 70 + 0.5 * DAYS + NOISE
STEADY = 30 + NOISE
EXACT = "seasonal-naive"  # adds no margin to a constant


def only(values, *, facts=None, **options):
    (series,) = capcast.plan(history(values, **(facts or {})), **options).series
    return series


def test_steady_growth_runs_out_when_its_line_meets_the_limit():
    series = only(GROWING, limit="used=90")
    assert series.status == "at_risk"
    assert series.run_out.early < series.run_out.likely
    assert timedelta(days=35) < series.run_out.likely - NOW < timedelta(days=45)
    assert series.shortfall == pytest.approx(series.size - 90)


@given(
    seed=st.integers(0, 999),
    risk=st.sampled_from([0.001, 0.05, 0.3, 0.5]),
    percentile=st.sampled_from([50, 95, 100]),
)
def test_size_chance_and_dates_never_disagree(seed, risk, percentile):
    rng = np.random.default_rng(seed)
    rows = 60 + rng.normal(0.02, 1, (6, 300)).cumsum(1) * rng.choice([0, 0.3, 1], (6, 1))
    options = {"risk": risk, "percentile": percentile, "limit": f"used={rng.integers(55, 80)}"}
    for series in capcast.plan(history(*rows), horizon="7d", **options).series:
        short, dates = series.demand > series.limit, series.run_out
        assert short == (series.breach_probability > risk) == (dates.early is not None)
        assert series.status in (("over", "at_risk", "watch") if short else ("over", "ok"))
        if series.breach_probability != pytest.approx(0.5):
            assert (dates.likely is not None) == (series.breach_probability > 0.5)
        known = [date for date in (dates.early, dates.likely, dates.late) if date]
        assert known == sorted(known)


@pytest.mark.parametrize("metric", ["used", "cpu"])
def test_use_held_at_its_limit_is_over_and_needs_more(metric):
    series = only(np.full(720, 100), facts={"unit": "%", "metric": metric}, horizon="14d")
    assert (series.status, series.breach_probability) == ("over", 1)
    assert series.size > 100
    assert "may be higher" in series.reason


def test_one_busy_minute_does_not_put_a_cpu_over_its_limit():
    values = np.r_[np.full(3000, 20), 100]
    assert (
        only(values, facts={"unit": "%", "metric": "cpu", "step": "1m"}, horizon="7d").status
        != "over"
    )


def test_series_that_cannot_be_told_spare_the_rest():
    stopped = np.where(DAYS < -5, STEADY, np.nan)
    plan = capcast.plan(history(STEADY, STEADY[-11:], STEADY[-100:], stopped), limit="used=90")
    assert plan["h0", "used"].status == "ok"
    for host, words in {"h1": "12 samples", "h2": "needs 9d", "h3": "stopped"}.items():
        series = plan[host, "used"]
        assert (series.status, series.demand, series.size) == ("unknown", None, None)
        assert words in series.reason


def test_a_series_without_a_limit_still_gets_a_size():
    series = only(STEADY, horizon="7d", target="50%")
    assert (series.status, series.breach_probability) == ("no_limit", None)
    assert series.size == pytest.approx(2 * series.demand, rel=0.01)


def test_the_most_urgent_come_first():
    fleet = history(STEADY, GROWING, GROWING + 10, GROWING + 30, STEADY[-5:])
    plan = capcast.plan(fleet, limit="used=90")
    assert [series.host for series in plan.series] == ["h3", "h2", "h1", "h4", "h0"]
    assert [series.host for series in plan.at_risk] == ["h3", "h2", "h1"]
    assert plan.at_risk[-1].host == "h1"
    assert repr(plan) == "<Plan for 90d: 1 over, 2 at_risk, 1 unknown, 1 ok>"


def test_processors_are_whole_and_sized_at_the_target():
    facts = {"metric": "cpu_cores", "unit": "cores", "capacity": 16.0}
    series = only(np.full(720, 3.3), facts=facts, horizon="7d", target="80%", model=EXACT)
    assert (series.percentile, series.limit, series.size, series.surplus) == (99, 12.8, 5, 11)


def test_memory_is_sized_in_whole_gib_and_totalled_in_bytes():
    fleet = history(*np.full((2, 720), 5300), metric="memory", unit="MiB", capacity=16384.0)
    plan = capcast.plan(fleet, horizon="7d", model=EXACT)
    assert plan.oversized[0].size == 6144
    assert (plan.totals[0].unit, plan.totals[0].surplus) == ("bytes", 20 * 2**30)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (GROWING, "grows 0.5 a day"),
        (np.where(DAYS < -20, 30, 55) + NOISE, "stepped up from 30.4 to 55.4 around 15 May"),
        (30 + 50 * (DAYS % 7) / 7, "is cleared"),
        (np.where((DAYS % 7 > 2.1) & (DAYS % 7 < 2.3), 95, 30), "peaks on Saturdays at up to 95"),
        (np.where(np.round(DAYS * 24) % 24 == 14, 60, 20), "peaks around 14:00"),
        (np.where(DAYS == -3, 80, STEADY), "but 80 on 1 Jun"),
        (STEADY, "peaks near 30"),
    ],
)
def test_the_reason_names_the_habit(values, words):
    assert words in only(values, horizon="7d").reason


def test_dates_are_on_each_hosts_own_clock():
    zones = {"a": "Asia/Tokyo", "b": "America/New_York"}
    tables = [samples(GROWING, host=host, zone=zone) for host, zone in zones.items()]
    plan = capcast.plan(History.from_samples(pl.concat(tables)), limit="used=90")
    rows = json.loads(to_json(document(plan)))["series"]
    assert {row["host"]: row["run_out"]["likely"][-6:] for row in rows} == {
        "a": "+09:00",
        "b": "-04:00",
    }
    assert rows[0]["run_out"]["likely"] == plan.series[0].run_out.likely.isoformat()
    assert plan.to_frame()["run_out_likely"][0] == plan.series[0].run_out.likely


def test_a_label_may_share_a_name_with_a_result():
    plan = capcast.plan(history(STEADY, status="prod", team="a"), horizon="7d")
    assert plan.series[0].labels == {"status": "prod", "team": "a"}
    assert plan.to_frame().select("status", "label:status", "team").row(0) == (
        "no_limit",
        "prod",
        "a",
    )


def test_a_plan_gives_the_forecast_of_chosen_series():
    plan = capcast.plan(history(STEADY, GROWING), horizon="7d")
    forecast = plan.forecast(("h1", "used"))
    assert forecast.demand().size(0.05) == pytest.approx([plan["h1", "used"].demand], rel=1e-4)
    with pytest.raises(CapcastError, match="no series"):
        plan.forecast(("h9", "used"))
