"""The budget, sizes that can be bought, and machines that are not in use."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import history, samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast import CapcastError, History
from capcast.planning.purchasing.budget import budget_for
from capcast.planning.purchasing.orders import Order
from capcast.runtime.fleet import Fleet

DAYS = np.arange(-56 * 24, 0) / 24
NOISE = np.random.default_rng(0).normal(0, 3, len(DAYS))
DISK = history(900 + 5 * DAYS + NOISE, metric="disk:/", unit="GiB", capacity=1000.0)
SIZES = "size,vcpus,memory [GiB],price/month / s,2,4,40 / c,8,8,100 / m,2,32,120 / l,8,64,300"


def machine(host, cores, gib, has=(8.0, 64.0), hours=400, **labels):
    return pl.concat(
        samples(np.resize(use, hours), host=host, metric=name, unit=unit, capacity=size, **labels)
        for name, unit, use, size in zip(
            ("cpu_cores", "memory"), ("cores", "GiB"), (cores, gib), has, strict=True
        )
    )


def exactly(*tables, **options):
    """A plan by a model that adds no margin to a constant."""
    fleet = History.from_samples(pl.concat(tables, how="diagonal_relaxed"))
    return capcast.plan(fleet, horizon="7d", model="seasonal-naive", **options)


@pytest.fixture
def catalogue(tmp_path):
    def save(lines=SIZES):
        (tmp_path / "sizes.csv").write_text(lines.replace(" / ", "\n") + "\n")
        return tmp_path / "sizes.csv"

    return save


@given(st.dates(date(2020, 1, 1), date(2030, 1, 1)), st.integers(0, 800), st.integers(-50, 800))
def test_quarters_tile_the_horizon_and_pay_for_everything_once(first, days, ordered):
    last, day = first + timedelta(days), first + timedelta(min(ordered, days))
    once = Order("x", "a", "m", 1, 7, day, max(day, first), False)
    rent = Order("x", "a", "m", 1, 365, day, max(day, first), False, monthly=True)
    quarters = budget_for([once], [rent], first, last)
    assert [q.start for q in quarters] == [first, *(q.end + timedelta(1) for q in quarters[:-1])]
    assert all(q.quarter == f"{q.end.year} Q{(q.start.month + 2) // 3}" for q in quarters)
    assert sum(q.likely for q in quarters) == 7
    assert sum(q.at_risk for q in quarters) == 12 * ((last - rent.needed_by).days + 1)


def test_each_scenario_has_its_own_orders_and_budget_in_every_output(cli):
    DISK.to_frame().with_columns(unit=pl.lit("GiB")).write_csv("disk.csv")
    words = ["plan", "disk.csv", "--limit", "disk:/=1000GiB", "--horizon", "180d"]
    words += ["--price", "disk:*=50GiB,10,2w", "--scenario", "big: disk:/=+500GiB from October"]
    shown = cli(*words, "--out", "plan.json").stdout
    plan = json.loads(Path("plan.json").read_text())
    usual, big = (pl.DataFrame(each["budget"]) for each in (plan, plan["scenarios"][0]))
    assert usual["quarter"].to_list() == ["2026 Q2", "2026 Q3", "2026 Q4"]
    assert 0 < usual["likely"].sum() <= usual["at_risk"].sum() == plan["cost"]
    assert big["at_risk"][0] == usual["at_risk"][0]
    assert 90 <= big["likely"].sum() - usual["likely"].sum() <= 110
    largest = max(plan["scenarios"][0]["orders"], key=lambda order: order["count"])
    assert "2026-08-17" < largest["order_by"] <= "2026-09-17"
    assert shown.count("Budget to 30 Nov 2026") == 2
    assert f"Orders cost {plan['cost']:.0f} up to 30 Nov 2026" in shown

    cli(*words, "--out", "plan.xlsx")
    sheets = pl.read_excel("plan.xlsx", sheet_id=0)
    assert sheets["Budget"]["at_risk"].to_list() == [*usual["at_risk"], *big["at_risk"]]
    assert sheets["Scenario orders"]["cost"].sum() == plan["scenarios"][0]["cost"]


@pytest.mark.parametrize("price", ["73/mo", "0.1/h", "876 a year", "73 per month"])
def test_a_rent_is_told_by_the_month(price):
    plan = exactly(machine("a", 4, 20), prices=f"memory=32GiB,{price}")
    assert (plan.saved, plan.saved_monthly) == (0, pytest.approx(73))


@pytest.mark.parametrize("price", ["-1", "5/week", "nan", "5 EUR"])
def test_a_faulty_price_is_refused(price):
    with pytest.raises(CapcastError, match="such as 120, or a rent"):
        exactly(machine("a", 4, 20), prices=f"memory=32GiB,{price}")


@pytest.mark.parametrize(
    ("capacity", "more", "options", "size"),
    [
        (10400, {}, {}, 2600),
        (23408, {}, {}, 2926),
        (15600, {"vcpus": "6"}, {}, 2600),
        (10400, {}, {"size_step": "cpu=1GHz"}, 1000),
    ],
)
def test_cpu_in_megahertz_comes_in_whole_vcpus(capacity, more, options, size):
    use = samples([300] * 400, metric="cpu", unit="MHz", capacity=float(capacity), **more)
    assert exactly(use, **options).series[0].size == size


def test_memory_comes_in_steps():
    assert exactly(machine("a", 1, 0.02))["a", "memory"].size == 0.5
    assert exactly(machine("a", 1, 9), size_step="memory=4GB")["a", "memory"].size == 12
    with pytest.raises(CapcastError, match="--size-step: 4 cores cannot be set against"):
        exactly(machine("a", 1, 9), size_step="memory=4cores")


def test_each_machine_gets_the_cheapest_size_that_fits_all_of_it(catalogue):
    plan = exactly(
        machine("both", 6, 20),
        machine("cpu", 6, 3),
        machine("full", 1, 20, has=(2.0, 4.0)),
        machine("huge", 6, 100, has=(8.0, 128.0)),
        machine("named", 1, 3, has=(2.0, 4.0), instance_type="M"),
        catalogue=catalogue(),
        prices="memory=1GiB,5",
    )
    sizes = [(each.current, each.size) for each in plan.machines]
    assert sizes == [("l", "l"), ("l", "c"), ("s", "m"), (None, None), ("m", "s")]
    assert plan.machines[3].reason == "no size has 6 cores and 100 GiB of memory"
    assert [(order.host, order.cost, order.monthly) for order in plan.orders] == [
        ("full", 80, True)
    ]
    assert plan.saved_monthly == 200 + 80
    assert plan.cost == pytest.approx(80 * 7 * 12 / 365, abs=0.01)


def test_a_catalogue_reads_as_people_save_it(catalogue):
    typed = "Sizes /  / Instance Type;vCPU;RAM (GB);Family;USD Price per Hour / s;2;4;x;0,1"
    (found,) = exactly(machine("a", 1, 4), catalogue=catalogue(typed)).machines
    assert (found.size, found.price) == ("s", 73)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("size,vcpus,memory [GiB],price / s,1,1,5", "no size fits any machine; a: no size has 4"),
        ("size,vcpus,memory,price / s,8,64,5", "line 2: give memory in"),
        ("size,vcpus / s,8", "one column of prices"),
        ("size,vcpus,price / s,8,5 / s,9,6", "line 3: this size is listed twice"),
        ("size,vcpus,price / s,8,-5", "line 2: the price must be"),
        ("size,vcpus,price / s,8,5 / t,,5", "line 3: vcpus must be"),
        ("size,gpus,price / s,8,5", "lists no resources"),
    ],
)
def test_a_faulty_catalogue_gets_a_message(catalogue, lines, message):
    with pytest.raises(CapcastError, match=message):
        exactly(machine("a", 4, 20), catalogue=catalogue(lines))


def test_a_resource_that_is_not_measured_is_never_sized_away(catalogue):
    only_cpu = samples([1] * 400, host="b", metric="cpu_cores", unit="cores", capacity=8.0)
    plan = exactly(machine("a", 1, 3), only_cpu, catalogue=catalogue())
    assert plan.machines[1].size is None
    assert "memory is not known" in plan.machines[1].reason


def test_idle_and_powered_off_machines_have_lists_of_their_own():
    monthly_job, switched_off = np.full(900, 0.01), np.r_[np.ones(800), np.zeros(100)]
    monthly_job[300:304] = 4
    plan = exactly(
        machine("idle", 0.01, 2, hours=900),
        machine("rounded to zero", 0, 2, hours=900),
        machine("monthly", monthly_job, 2, hours=900),
        machine("new", 0.01, 2, hours=100),
        machine("off", switched_off, switched_off, hours=900),
        machine("listed", 1, 2, power_state="poweredOff"),
    )
    assert [each.host for each in plan.idle] == ["idle", "rounded to zero"]
    assert [(each.host, each.since) for each in plan.powered_off] == [
        ("listed", None),
        ("off", date(2026, 5, 30)),
    ]
    assert {action.host for action in plan.actions} == {"monthly", "new"}


HOSTS = pl.DataFrame({"host": "h", "count": 2, "cpu_cores": 8, "memory": "64GiB", "cost": 1000})


def hosts_bought(*, scenario=None, hosts=HOSTS, **options):
    fleet = History.from_samples(pl.concat(machine(name, 5, 8) for name in "abcd"))
    options |= {"scenarios": [f"x: {scenario}"] if scenario else [], "model": "seasonal-naive"}
    plan = capcast.plan(fleet, hosts=hosts, horizon="60d", **options)
    plan = plan.scenarios.get("x", plan)
    assert plan.cost == sum(order.cost for order in plan.orders)
    return [(order.count, order.cost, str(order.order_by), order.late) for order in plan.orders]


def test_the_budget_buys_the_hosts_that_a_cluster_lacks():
    assert hosts_bought() == [(2, 2000, "2026-06-04", False)]
    assert hosts_bought(prices="hosts=4,3000,1w") == [(1, 3000, "2026-05-28", True)]


def test_a_scenario_pays_for_its_own_hosts_at_its_own_cost():
    refresh = "add 3 hosts with cores=32, cost=5000 from July"
    bought = hosts_bought(scenario=refresh, prices="hosts=1,900,2w")
    assert bought == [(2, 1800, "2026-05-21", True), (3, 15000, "2026-06-17", False)]


def test_a_price_for_hosts_needs_its_cluster():
    with pytest.raises(CapcastError, match="the clusters are all"):
        hosts_bought(prices="hosts@prod=1,900")
    with pytest.raises(CapcastError, match="add --hosts FILE"):
        exactly(machine("a", 1, 1), prices="hosts=1,900")


def test_totals_and_savings_are_those_of_the_actions():
    hot = np.r_[np.full(800, 8.0), np.zeros(100)]
    plan = exactly(
        machine("idle", 0.01, 2, hours=900),
        machine("roomy", 1, 2, hours=900),
        machine("off", hot, 8 * hot, hours=900, power_state="off"),
        machine("listed", 8, 64, hours=900, power_state="off"),
        machine("full", 9, 60, hours=900),
        prices=["cpu_cores=1,10", "memory=1GiB,1"],
    )
    first, *off, last = plan.actions
    assert (first.host, last.host) == ("full", "roomy") and off
    assert all(action.by is None and action.cost is None for action in off)
    cores = plan.totals[0]
    assert (cores.shortfall, cores.surplus) == (1, 7)
    assert (plan.cost, plan.saved) == (first.cost, last.saving) == (10, 70 + 62)
    assert plan.unused_totals[0].capacity == 24


def test_a_plain_plan_fetches_the_samples_once(monkeypatch):
    passes, run = [], Fleet.map
    monkeypatch.setattr(Fleet, "map", lambda *all, **more: passes.append(1) or run(*all, **more))
    assert exactly(machine("idle", 0.01, 2, hours=900)).idle
    assert len(passes) == 1


def test_hosts_for_an_event_are_needed_on_its_day():
    bought = hosts_bought(scenario="cpu_cores=2x on 25 July", prices="hosts=1,900,1w")
    assert bought[1:] == [(1, 900, "2026-07-18", False)]


def test_hosts_bought_before_a_refresh_count_at_their_own_size():
    refresh = "add hosts with cores=32, cost=5000 from July; cpu_cores=3x from 10 July"
    # 60 cores: the two owned and the two bought have 32, so one large host is lacking.
    assert hosts_bought(scenario=refresh) == [
        (2, 2000, "2026-06-04", False),
        (1, 5000, "2026-07-10", False),
    ]


def test_a_scenario_orders_nothing_for_before_its_change():
    noisy = history(np.random.default_rng(1).normal(60, 4, 900), metric="memory", capacity=100.0)
    options = {"horizon": "180d", "risk": 0.002, "prices": "memory=10,1"}
    plan = capcast.plan(noisy, scenarios={"s": "memory=2x from November"}, **options)
    assert plan.series[0].status == "watch"
    assert plan.series[0].run_out.early.date() < date(2026, 11, 1)
    assert plan.scenarios["s"].orders[0].needed_by == date(2026, 11, 1)


def test_a_scenario_leaves_the_orders_before_its_change_as_they_were():
    options = {"horizon": "180d", "prices": "disk:*=10GiB,1"}
    plan = capcast.plan(DISK, scenarios={"s": "disk:/=+500GiB from November"}, **options)
    assert plan.scenarios["s"].orders[:3] == plan.orders[:3]


def test_early_orders_do_not_provide_for_the_growth_of_later_months():
    plan = capcast.plan(DISK, horizon="360d", risk=0.001, prices="disk:*=10GiB,1")
    by_july = sum(10 * each.count for each in plan.orders if each.needed_by < date(2026, 7, 20))
    assert 0 < 1000 + by_july < 1.75 * (900 + 5 * 90)
