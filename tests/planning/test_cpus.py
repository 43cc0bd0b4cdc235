import numpy as np
import polars as pl
import pytest
from fleets import samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast import CapcastError
from capcast.planning.cpus.partitions import cpuset_list, parse_cpuset

HOURS = np.arange(-28 * 24, 0)
NOISE = np.random.default_rng(0).normal(1, 0.01, len(HOURS))


def cores(*rows):
    return pl.concat(samples(row, metric=f"cpu:{n}", unit="%") for n, row in enumerate(rows))


def workloads(**levels):
    return pl.concat(samples(v * NOISE, host=n, metric="cpu_cores") for n, v in levels.items())


def test_a_core_heading_for_saturation_is_found():
    plan = capcast.cpus(cores((80 + HOURS / 24) * NOISE, *[20 * NOISE] * 10, [5.0] * 3))
    (host,) = plan.hosts
    assert [cpu.cpu for cpu in host.cpus] == list(range(12))
    assert [cpu.status for cpu in host.cpus] == ["at_risk", *["ok"] * 10, "unknown"]
    hot = host.cpus[0]
    assert hot.early <= hot.likely and 6 <= (hot.likely - plan.start).days <= 16  # 90% on day 10
    assert host.imbalance == pytest.approx(76.5 * 12 / 281.5, rel=0.02)
    assert host.needed == 4
    assert plan.to_frame().height == 12


def test_partitions_are_whole_disjoint_and_cover_the_demand():
    (split,) = capcast.cpus(workloads(a=4.5, b=0.2, c=2.4), split="2-7,10-13", horizon="2d").splits
    assert [part.cpuset for part in split.partitions] == ["2-7", "10", "11-13"]
    assert all(part.demand <= len(part.cpus) and part.chance < 0.05 for part in split.partitions)
    assert split.needed == 9


def test_too_few_cpus_are_not_hidden():
    past = workloads(a=4.5, b=0.2, c=2.4)
    (tight,) = capcast.cpus(past, split="0-5").splits
    assert tight.needed > 6 and max(part.chance for part in tight.partitions) > 0.9
    (hopeless,) = capcast.cpus(past, split="0-1").splits
    assert not any(part.cpus for part in hopeless.partitions)


def test_each_host_is_split_among_its_own_workloads():
    hosts = pl.DataFrame({"host": ["x", "y"], "cpu_cores": [8, 4]})
    current = {"a": "x", "b": "x", "c": "y"}
    plan = capcast.cpus(workloads(a=4.5, b=0.2, c=2.4), hosts=hosts, current=current, split="1-99")
    assert plan.to_frame().select("host", "cpuset").rows() == [
        ("x", "1-6"),
        ("x", "7"),
        ("y", "1-3"),
    ]


@given(st.sets(st.integers(0, 40), min_size=1))
def test_cpuset_lists_round_trip(cpus):
    assert parse_cpuset(cpuset_list(sorted(cpus))) == tuple(sorted(cpus))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no series is named cpu:0"),
        ({"split": "7-2"}, "not a list of CPUs"),
        ({"split": "0-99999"}, "not a list of CPUs"),
        ({"split": "0-3", "limit": 90}, "--limit"),
        ({"split": "0-3", "risk": 1}, "--risk"),
        ({"current": {"a": "x"}}, "both --hosts and --current"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(CapcastError, match=message):
        capcast.cpus(workloads(a=1), **options)
