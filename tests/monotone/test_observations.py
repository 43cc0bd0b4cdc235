import numpy as np
import polars as pl
import pytest
from fleets import samples
from loads import observed

from capcast import CapcastError, History
from capcast.monotone.alignment import align
from capcast.monotone.observations import Observations
from capcast.monotone.relationship import Relationship


def history_of(*tables):
    return History.from_samples(pl.concat(tables, how="diagonal"))


def test_metrics_are_aligned_within_a_host_and_a_gap_stays_a_gap():
    history = history_of(
        samples([0, 1, 2, 3], "a", "users"),
        samples([0, 10, np.nan, 30], "a", "cpu"),
        samples([4, 5, 6], "b", "users"),
        samples([40, 50, 60], "b", "cpu"),
        samples([7, 8, 9], "c", "cpu"),
    )
    seen = Observations.of_history(history, Relationship("cpu", ("users",)))
    assert seen.to_frame()["users"].to_list() == [0, 1, 4, 5, 3, 6]
    assert (seen.values == 10 * seen.points[:, 0]).all()
    assert "2 hosts" in seen.notes[-1]


def test_a_faster_metric_gives_its_peak_over_the_slower_step():
    history = history_of(samples([1, 2, 3], metric="y"), samples(range(12), metric="x", step="15m"))
    assert align(history, ["x", "y"]).select("x", "y").rows() == [(3, 1), (7, 2), (11, 3)]


@pytest.mark.parametrize("seconds", [-20, 20])
def test_samples_stamped_a_little_apart_still_pair_up(seconds):
    apart = samples(range(9), metric="x", step="1m")
    apart = apart.with_columns(pl.col("time") + pl.duration(seconds=seconds))
    table = align(history_of(apart, samples(range(9), metric="y", step="1m")), ["x", "y"])
    assert table["x"].to_list() == table["y"].to_list() == list(range(9))


def test_a_driver_that_only_one_other_host_has_serves_all():
    orders = samples([1, 2, 3], "shop", "orders")
    history = history_of(orders, samples([4, 5, 6], "a", "cpu"), samples([7, 8, 9], "b", "cpu"))
    table = align(history, ["orders", "cpu"]).filter(host="b")
    assert table.select("orders", "cpu").rows() == [(1, 7), (2, 8), (3, 9)]


def test_hosts_whose_units_differ_are_not_pooled():
    parts = [samples([1, 2, 3], host, "memory", unit=host) for host in ("MiB", "bytes")]
    history = history_of(*parts, samples([1, 2, 3], "MiB", "users"))
    with pytest.raises(CapcastError, match="another unit"):
        Observations.of_history(history, Relationship("memory", ("users",)))


@pytest.mark.parametrize(
    ("name", "top", "ceiling"),
    [("cpu_util", 90, 100), ("cpu", 400, np.inf), ("cpu_cores", 9, np.inf), ("utility", 9, np.inf)],
)
def test_a_percentage_is_known_by_its_name_and_its_values(name, top, ceiling):
    seen = observed([1, 2, 3], [0, 1, top], response=name)
    assert (seen.floor, seen.ceiling) == (0, ceiling)


def test_a_mix_of_drivers_that_was_never_seen_is_outside_although_each_is_in_range():
    rng = np.random.default_rng(0)
    users = rng.uniform(0, 100, 300)
    seen = observed(np.c_[users, rng.normal(users, 3)], users)
    assert seen.outside(np.array([[50, 52], [90, 10], [120, 120]])).tolist() == [False, True, True]
    assert not seen.outside(seen.load).any()
