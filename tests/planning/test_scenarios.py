from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from fleets import NOW, history, samples

import capcast
from capcast import CapcastError, History
from capcast.planning.scenarios.outcomes import ScenarioCase
from capcast.planning.scenarios.scenario import Scenario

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
        ("busy=2x on 2026-01-01", "is over"),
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
        ("retire b in July", (), "host"),
        ("add 4 like a", (), "--pool-by LABEL or --hosts"),
        ("add 4 hosts", (), "--hosts FILE"),
        ("users=+5%", ["busy=users", "users=busy"], "circle"),
    ],
)
def test_a_faulty_scenario_is_refused(change, relationships, words):
    with pytest.raises(CapcastError, match=words):
        under(change, relationships)


ANSWERS = ["host", "metric", "status", "demand", "breach_probability", "early", "likely", "size"]


@pytest.mark.parametrize(
    "change", ["users=1x", "users=+0 from 2026-06-09", "busy=1x on 2026-06-10", "users=+0% a year"]
)
def test_a_scenario_that_changes_nothing_is_the_baseline(change):
    baseline, scenario = under(change, limits={"busy": 70})
    assert scenario.table[ANSWERS].equals(baseline.table[ANSWERS])
    usual, same = (plan.forecast(("a", "busy")) for plan in (baseline, scenario))
    np.testing.assert_allclose(same.quantiles(), usual.quantiles())
    np.testing.assert_allclose(same.paths(20), usual.paths(20))


def test_a_scenarios_paths_have_its_demand():
    _, scenario = under("users=+50% from 2026-06-09")
    forecast = scenario.forecast(("a", "busy"))
    peaks = forecast.paths(400).max(2)
    assert np.median(peaks) == pytest.approx(forecast.demand().size(0.5)[0], rel=0.05)


def tier(*slopes, nightly=0.0, label=None):
    """Hosts whose memory is 4.5 GiB and a slope for each user. Later hosts have fewer users."""
    rng, tables = np.random.default_rng(1), []
    for i, slope in enumerate(slopes):
        users = 10 * USERS * (1 - 0.15 * (i % 4)) * rng.lognormal(0, 0.05, len(HOURS))
        memory = 4.5 + slope * users + rng.normal(0, 0.1, len(HOURS)) + nightly * (HOURS % 24 == 18)
        tables += [
            samples(users, host=f"web-{i}", metric="users"),
            samples(memory, host=f"web-{i}", metric="memory", capacity=32.0, unit="GiB"),
        ]
    return History.from_samples(pl.concat(tables, how="diagonal"))


def effects(change, source, **options):
    baseline, scenario = under(change, "memory=users", source, **options)
    before, after = (p.outcomes.filter(metric="memory").sort("host") for p in (baseline, scenario))
    return (after["demand"] - before["demand"]).to_numpy()


def test_each_host_gains_the_true_effect_and_alike_hosts_gain_the_same():
    gains = effects("users=+150", tier(*[0.006] * 3))
    assert gains == pytest.approx(0.9, rel=0.03)
    assert np.ptp(gains) < 0.01
    assert np.all(np.diff(effects("users=+40%", tier(*[0.006] * 3))) < 0)


def test_a_host_that_differs_keeps_its_own_fit():
    assert effects("users=+100", tier(0.006, 0.006, 0.012, 0)) == pytest.approx(
        [0.6, 0.6, 1.2, 0], abs=0.05
    )


def test_a_peak_that_a_nightly_job_sets_moves_only_with_the_nights_users():
    source = tier(0.006, nightly=10)  # at night there are about 200 users, and 1,000 by day
    assert effects("users=-50%", source) == pytest.approx(-0.6, abs=0.3)
    assert effects("users=+50%", source) == pytest.approx(0.7, abs=0.4)
    assert effects("users=4x", source) > 10


def test_an_event_ends():
    baseline, sale = under("users=3x on 2026-06-12")
    usual, found = (p.forecast(("a", "users")).quantiles([0.5])[0, :, 0] for p in (baseline, sale))
    assert np.flatnonzero(found > usual).tolist() == list(range(8 * 24, 9 * 24))
    assert sale["a", "busy"].run_out.likely.date() == datetime(2026, 6, 12).date()


def test_an_event_acts_on_the_peak_of_its_own_hours():
    quiet, busy = (
        under(f"users=3x from 2026-06-12 {hour}:00 for 2h")[1]["a", "busy"] for hour in ("17", "05")
    )
    assert quiet.status != busy.status == "at_risk"
    assert quiet.demand < 0.6 * busy.demand


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("used=+10% a week", 50 * 1.1**2),
        ("used=+1 a day from 2026-06-08", 60),
        ("used=+1 a day until 2026-06-06", 53),
        ("used=-50%", 25),
        ("used=-50% from 2026-06-10", 50),
        ("used=-50% to 2026-06-10", 50),
        ("retire h0", 0),
    ],
)
def test_rates_compound_and_a_fall_counts_from_its_date(change, expected):
    _, scenario = under(change, (), history(np.full(500, 50)), model="seasonal-naive")
    assert scenario.series[0].demand == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("add 4 like h0 on 2026-06-10", 30 + 4 * 10),
        ("add 4 like h2; add 2 like h2", 7 * 25),
        ("retire h0", 25),
        ("retire h[01]", 25),
        ("retire web", 0),
        ("retire h0; add 2 like h1", 3 * 20),
    ],
)
def test_projects_change_a_pool_as_its_members_peak(change, expected):
    day = HOURS % 24 < 12
    web = history(10 * day, 20 * day, 25 * ~day, tier="web")
    _, scenario = under(change, (), web, pool_by="tier", model="seasonal-naive")
    assert scenario.series[0].demand == pytest.approx(expected, rel=0.02)


def test_a_driver_that_never_varied_gives_no_verdict():
    _, scenario = under("users=2x", source=fleet(users=np.full(len(HOURS), 9.0)))
    assert scenario["a", "busy"].status == "unknown"
    assert "has not varied" in scenario["a", "busy"].reason


def test_the_effect_that_clusters_are_given_is_that_of_the_recent_peak():
    baseline, _ = under("users=1x", "memory=users", tier(0.006))
    scenario = Scenario.of("it", "users=+50% from 2026-06-10; users=+100 from 2026-06-10")
    (case,) = ScenarioCase.of_each(baseline.basis.case, [scenario], baseline.basis.links, NOW)
    instants = np.array(["2026-06-09", "2026-06-11"], "datetime64[us]").astype(np.int64)
    keys = pl.DataFrame({"host": "web-0", "metric": ["users", "memory"]})
    factors, extras = case.typical_effect(keys, instants)
    np.testing.assert_allclose(factors, [[1, 1.5], [1, 1.3]], atol=0.02)
    np.testing.assert_allclose(extras, [[0, 100], [0, 0.6]], atol=0.02)


@pytest.mark.parametrize("bursts", [1, 4, 20])
def test_a_few_bursts_do_not_make_twice_the_load_need_many_times_the_capacity(bursts):
    rng = np.random.default_rng(bursts)
    reads, writes = rng.exponential(20, (2, len(HOURS)))
    at = rng.choice(len(HOURS), bursts)
    reads[at], writes[at] = 400, 3000
    source = History.from_samples(
        pl.concat([samples(reads, metric="reads"), samples(writes, metric="writes")])
    )
    baseline, scenario = under("reads=2x", "writes=reads", source)
    assert scenario["a", "writes"].demand < 3 * baseline["a", "writes"].demand
