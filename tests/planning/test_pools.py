import numpy as np
import polars as pl
import pytest
from fleets import history, samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast import CapcastError, History

HOURS = np.arange(28 * 24)
BY_DAY = np.where(HOURS % 24 < 12, 6.0, 1.0)
BY_NIGHT = 7 - BY_DAY


def pool(*rows, capacities=(8, 8, 8, 8), spare=0, **facts):
    tables = [
        samples(row, host=f"h{i}", tier="web", capacity=float(capacities[i]), **facts)
        for i, row in enumerate(rows)
    ]
    fleet = History.from_samples(pl.concat(tables))
    return capcast.plan(fleet, horizon="7d", pool_by="tier", spare=spare, model="seasonal-naive")


def test_members_that_peak_apart_need_less_than_those_that_peak_together():
    assert pool(BY_DAY, BY_NIGHT).series[0].demand == pytest.approx(7, rel=0.05)
    assert pool(BY_DAY, BY_DAY).series[0].demand == pytest.approx(12, rel=0.1)


def test_the_spares_are_the_largest_members():
    (series,) = pool(BY_DAY, BY_DAY, BY_DAY, capacities=(8, 16, 8), spare=1).series
    assert (series.host, series.members) == ("web", ["h0", "h1", "h2"])
    assert (series.limit, series.capacity, series.status) == (16, 32, "over")
    assert series.size == pytest.approx(series.demand + 16, abs=0.1)
    assert series.hosts_needed == 4


def test_more_spares_than_members_gives_no_verdict():
    assert "cannot keep 2 spare" in pool(BY_DAY, BY_DAY, spare=2).series[0].reason


def test_a_stopped_member_adds_no_capacity():
    plan = pool(BY_DAY, np.where(HOURS < 200, BY_DAY, np.nan))
    assert (plan["web", "used"].limit, plan["web", "used"].members) == (8, ["h0"])
    assert plan["h1", "used"].status == "unknown"


def test_percentages_are_averaged():
    (series,) = pool(BY_DAY * 10, BY_NIGHT * 10, capacities=(100, 100), spare=1, unit="%").series
    assert (series.now, series.limit) == (35, 50)


@pytest.mark.parametrize(
    ("other", "unit", "limit"), [("GiB", "GiB", 16), ("MiB", "bytes", 2**33 + 2**23)]
)
def test_a_pool_keeps_its_members_unit_if_they_agree(other, unit, limit):
    units = {"a": "GiB", "b": other}
    tables = [samples(BY_DAY, host=h, unit=u, capacity=8.0, tier="x") for h, u in units.items()]
    (series,) = capcast.plan(History.from_samples(pl.concat(tables)), pool_by="tier").series
    assert (series.unit, series.limit) == (unit, limit)


def test_mounts_are_planned_on_their_own_hosts_and_never_added_up():
    tables = [
        samples(np.full(600, level), host=host, metric=metric, tier="x", capacity=8.0)
        for host, level in (("a", 8), ("b", 1))
        for metric in ("disk:/", "users")
    ]
    plan = capcast.plan(pl.concat(tables), pool_by="tier", spare=1)
    disks = {each.host: each.status for each in plan.series if each.metric == "disk:/"}
    assert disks == {"a": "over", "b": "ok"}


def test_memory_is_given_back_only_with_hosts_that_no_metric_needs():
    tables = [
        samples(np.full(600, level), host=f"h{i}", metric=metric, tier="x", capacity=8.0)
        for i in range(4)
        for metric, level in (("cpu_cores", 5), ("memory", 1))
    ]
    plan = capcast.plan(pl.concat(tables), pool_by="tier", horizon="7d", model="seasonal-naive")
    assert [(each.hosts_needed, each.surplus) for each in plan.series] == [(3, 8), (3, 8)]


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"limit": "used@web=10"}, 10),
        ({"limit": "used@web=10", "spare": 1, "target": 0.8}, 4),
        ({"limit": "used@web=50%"}, 8),
        ({"limit": "used@h0=10"}, 18),
        ({"limits": pl.DataFrame({"host": ["web"], "metric": "used", "limit": 10})}, 10),
    ],
)
def test_a_limit_may_name_the_pool(options, limit):
    past = history(BY_DAY, BY_DAY, tier="web", capacity=8.0)
    assert capcast.plan(past, pool_by="tier", horizon="7d", **options).series[0].limit == limit


@given(seed=st.integers(0, 999))
def test_the_sum_carries_each_member_over_its_gaps(seed):
    rng = np.random.default_rng(seed)
    rows = np.where(rng.random((3, 60)) < 0.3, np.nan, rng.random((3, 60)))
    rows[:, -40:] = rng.random((3, 40))
    held = pl.DataFrame(rows.T, nan_to_null=True).fill_null(strategy="forward").fill_null(0)
    expected = held.sum_horizontal().filter(~np.isnan(rows).all(0))
    assert pool(*rows).forecast().past.history.values == pytest.approx(expected.to_numpy())


def test_a_misspelt_label_gets_a_suggestion():
    with pytest.raises(CapcastError, match="did you mean 'tier'"):
        capcast.plan(history(BY_DAY, tier="web"), pool_by="teir")
