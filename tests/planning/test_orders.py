import math
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import yaml
from fleets import history, samples

import capcast
from capcast import CapcastError, History
from capcast.api.reporting import save

DAYS = np.arange(-56 * 24, 0) / 24
DISK = history(900 + 5 * DAYS, metric="disk:/", unit="GiB", capacity=1000.0)


def exactly(*tables, **options):
    """A plan by a model that adds no margin to a constant."""
    fleet = History.from_samples(pl.concat(tables))
    return capcast.plan(fleet, horizon="7d", model="seasonal-naive", **options)


def test_the_schedule_covers_the_shortfall_and_starts_at_the_early_date():
    plan = capcast.plan(DISK, prices="disk:*=100GiB,50,1w")
    series, orders = plan.series[0], plan.orders
    assert len(orders) > 1
    assert sum(order.count for order in orders) == math.ceil(series.shortfall / 100)
    assert orders[0].needed_by == series.run_out.early.date()
    assert all(order.needed_by - order.order_by == timedelta(weeks=1) for order in orders)
    assert plan.cost == 50 * sum(order.count for order in orders)
    assert not any(order.late for order in orders)


def test_an_order_that_cannot_arrive_in_time_is_late():
    assert capcast.plan(DISK, prices="disk:*=1TiB,50,6w").orders[0].late


def test_a_lead_time_beyond_the_horizon_is_pointed_out():
    plan = capcast.plan(DISK, horizon="7d", prices="disk:*=1TiB,50,6w")
    assert not plan.orders
    assert "lengthen --horizon" in plan.notes[0]


def test_a_price_in_another_unit_is_refused():
    with pytest.raises(CapcastError, match="4cores disk fits nothing"):
        capcast.plan(DISK, prices="disk:*=4cores,50")


def test_what_has_no_price_is_pointed_out():
    full = [samples([9] * 300, metric=name, capacity=8.0) for name in ("seats", "slots")]
    assert "leave out a slots" in exactly(*full, prices="seats=1,50").notes[0]


@pytest.mark.parametrize(("cores", "gib", "ordered", "saved"), [(19, 70, 2, 0), (1, 30, 0, 2)])
def test_a_server_counts_once_for_all_that_it_adds(tmp_path, cores, gib, ordered, saved):
    config = tmp_path / "capcast.toml"
    config.write_text('[[prices]]\nitem = "node"\nadds = {cpu = 2, memory = "16GiB"}\nprice = 9')
    cpu = samples(np.full(300, cores), metric="cpu", unit="cores", capacity=16.0)
    memory = samples(np.full(300, gib), metric="memory", unit="GiB", capacity=64.0)
    plan = exactly(cpu, memory, config=config)
    assert (plan.cost, plan.saved) == (9 * ordered, 9 * saved)


@pytest.mark.parametrize(
    ("kind", "way_down"),
    [("Deployment", "spec template spec"), ("CronJob", "spec jobTemplate spec template spec")],
)
def test_containers_sizes_are_kubernetes_resources(tmp_path, kind, way_down):
    labels = {"kind": kind, "namespace": "no", "workload": "a: b", "container": "007"}
    cpu = samples(np.full(300, 0.234), metric="cpu_cores", unit="cores", **labels)
    memory = samples(np.full(300, 1500.5 * 2**20), metric="memory", unit="bytes", **labels)
    plan = exactly(cpu, memory)
    save(plan, tmp_path / "sizes.yaml")
    (patch,) = yaml.safe_load_all((tmp_path / "sizes.yaml").read_text())
    assert patch["metadata"] == {"name": "a: b", "namespace": "no"}
    for key in way_down.split():
        patch = patch[key]
    sizes = {"requests": {"cpu": "240m", "memory": "1792Mi"}, "limits": {"memory": "1792Mi"}}
    assert patch["containers"] == [{"name": "007", "resources": sizes}]


def test_one_clusters_sizes_never_stand_for_anothers(tmp_path):
    labels = dict.fromkeys(("kind", "namespace", "workload", "container"), "x")
    tables = [
        samples([1] * 300, host=c, metric="cpu_cores", unit="cores", cluster=c, **labels)
        for c in "ab"
    ]
    with pytest.raises(CapcastError, match="spans clusters"):
        save(exactly(*tables), tmp_path / "sizes.yaml")


def test_a_wild_value_does_not_break_the_schedule():
    assert exactly(samples([1e30] * 300, capacity=1.0), prices="used=1,1").orders[0].count > 0


def test_yaml_without_containers_is_refused(tmp_path):
    with pytest.raises(CapcastError, match="no container"):
        save(capcast.plan(DISK), tmp_path / "sizes.yaml")
