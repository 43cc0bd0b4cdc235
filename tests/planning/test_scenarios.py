from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from fleets import NOW, history, samples

import capcast
from capcast import CapcastError, History
from capcast.planning.scenarios.scenario import date_after

HOURS = np.arange(-21 * 24, 0)
rng = np.random.default_rng(0)
USERS = (60 + 40 * np.sin(HOURS * np.pi / 12)) * rng.lognormal(0, 0.03, len(HOURS))
REQUESTS = 3 * USERS * rng.lognormal(0, 0.02, len(HOURS))
BUSY = 5 + 0.2 * REQUESTS + rng.normal(0, 0.5, len(HOURS))


def fleet(driver_host="a", users=USERS):
    tables = [
        samples(users, host=driver_host, metric="users"),
        samples(REQUESTS, metric="requests"),
        samples(BUSY, metric="busy", capacity=90.0),
    ]
    return History.from_samples(pl.concat(tables, how="diagonal"))


def under(change, relationships="busy=users", source=None, **options):
    plan = capcast.plan(
        source or fleet(),
        horizon="14d",
        scenarios={"it": change},
        relationships=relationships,
        **options,
    )
    return plan, plan.scenarios["it"]


def test_growth_runs_out_from_its_date_and_not_before():
    baseline, scenario = under("users=+60% from 2026-06-12", risk=0.25)
    series = scenario["a", "busy"]
    assert (baseline["a", "busy"].status, series.status) == ("ok", "at_risk")
    assert timedelta(days=8) <= series.run_out.early - NOW <= series.run_out.likely - NOW
    assert series.run_out.likely - NOW < timedelta(days=10)
    assert series.extrapolated
    assert "extrapolated to users" in series.reason
    assert {each.metric for each in scenario.changed} == {"users", "busy"}


def test_a_change_passes_along_a_chain_and_from_another_host():
    _, scenario = under("users=+50", ["busy=requests", "requests=users"], fleet("balancer"))
    quantiles = scenario.forecast(("a", "requests")).quantiles([0.5])
    assert quantiles.max() == pytest.approx(450, rel=0.08)
    assert scenario["a", "busy"].status == "at_risk"


def test_more_load_never_needs_less_than_the_baseline_nor_less_load_more():
    baseline, more = under("users=+0.1%")
    _, less = under("users=-30%")
    assert less["a", "busy"].demand < baseline["a", "busy"].demand <= more["a", "busy"].demand
    assert not less["a", "busy"].extrapolated


def test_a_resource_can_be_changed_gradually_in_its_own_unit():
    disk = history(np.full(500, 512), unit="MiB", capacity=1024.0)
    _, scenario = under(
        "used=+1GiB from 2026-06-06 by 2026-06-14", (), disk, model="seasonal-naive"
    )
    assert scenario.series[0].demand == pytest.approx(1536, rel=0.02)
    assert abs(scenario.series[0].run_out.likely - datetime(2026, 6, 10)) < timedelta(hours=6)


def test_a_jump_past_the_limit_runs_out_on_its_own_date():
    disk = history(np.full(500, 50), capacity=100.0)
    for day in range(10, 15):
        _, scenario = under(f"used=+51 from 2026-06-{day}", (), disk, model="seasonal-naive")
        assert scenario.series[0].run_out.early == datetime(2026, 6, day)


def test_a_driver_that_has_stopped_gives_no_verdict():
    _, scenario = under("users=2x", source=fleet(users=np.where(HOURS < -100, USERS, np.nan)))
    assert scenario["a", "busy"].status == "unknown"
    assert "its driver users: stopped" in scenario["a", "busy"].reason


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ("users=2x", "Nothing with a limit follows users"),
        ("busy=2x from 2027-01-01", "after the horizon"),
        ("busy=2x from 2026-01-01", "has begun"),
    ],
)
def test_a_scenario_that_may_mislead_has_a_note(change, note):
    assert note in under(change, ())[1].notes[0]


def test_an_amount_goes_to_a_pool_once_or_to_each_member_that_is_named():
    web = history(*np.full((3, 500), 10), tier="web")
    demands = [
        under(change, (), web, pool_by="tier", model="seasonal-naive")[1].series[0].demand
        for change in ("used=+5", "used@h*=+5")
    ]
    assert demands == pytest.approx([35, 45], rel=0.02)
    with pytest.raises(CapcastError, match="only part of the pool"):
        under("used@h1=+5", (), web, pool_by="tier")


@pytest.mark.parametrize(
    ("change", "relationships", "words"),
    [
        ("user=+5%", (), "did you mean 'users'"),
        ("users=+5%", "busy=user", "did you mean 'users'"),
        ("users=40%", (), "start the change with"),
        ("users=-140%", (), "more than 100%"),
        ("users=+5% from 03/04/27", (), "day-first or month-first"),
        ("users=+5% from 2026-06-10 by 2026-06-08", (), "before its start"),
        ("users=+5%", ["busy=users", "users=busy"], "circle"),
    ],
)
def test_a_faulty_scenario_is_refused(change, relationships, words):
    with pytest.raises(CapcastError, match=words):
        under(change, relationships)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("March", (2027, 3, 1)),
        ("1 june", (2026, 6, 1)),
        ("Jul 4, 2028", (2028, 7, 4)),
        ("2026-09", (2026, 9, 1)),
    ],
)
def test_dates_as_people_say_them(text, expected):
    assert date_after(text, NOW) == datetime(*expected)
