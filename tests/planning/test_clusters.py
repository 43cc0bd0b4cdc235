"""Hosts by cluster and month. The history ends on 4 June 2026."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import samples

import capcast
from capcast import CapcastError, History
from capcast.planning.clusters.hardware import hosts_for, hosts_for_whole
from capcast.report.text import full_date
from capcast.report.words import PlanWords, run_out

HOURS = np.arange(-42 * 24, 0)
BY_DAY = np.where(HOURS % 24 < 12, 6.0, 1.0)


def steady(level, seed=0):
    return level * np.random.default_rng(seed).normal(1, 0.001, len(HOURS))


def fleet(rows, metric="cpu_cores", prefix="vm", **facts):
    tables = (samples(row, f"{prefix}-{i}", metric, **facts) for i, row in enumerate(rows))
    return pl.concat(tables)


def twelve(**facts):
    """They use 13.2 cores in all."""
    return fleet([steady(1.1, seed) for seed in range(12)], **facts)


def hosts(count=3, **columns):
    return pl.DataFrame({"host": ["h"], "count": count, **(columns or {"cpu_cores": 10})})


def plan(past, **options):
    return capcast.plan(past, **{"hosts": hosts(), "horizon": "80d", "model": "linear"} | options)


def needed(cluster):
    return [month.needed for month in cluster.months]


def under(scenario, past=None, **options):
    made = plan(twelve() if past is None else past, scenarios={"s": scenario}, **options)
    return made.scenarios["s"].clusters[0]


def test_workloads_that_peak_apart_need_fewer_hosts():
    options = {"model": "seasonal-naive", "horizon": "7d"}
    assert needed(plan(fleet([BY_DAY, 7 - BY_DAY]), **options).clusters[0]) == [1]
    assert needed(plan(fleet([BY_DAY, BY_DAY]), **options).clusters[0]) == [2]


def test_growth_gives_the_month_and_the_day_on_which_the_hosts_run_out():
    past = fleet([steady(4, seed) + HOURS / 24 / 20 for seed in range(4)])  # 20 cores on day 20
    (cluster,) = plan(past, spare=1).clusters
    assert [month.month for month in cluster.months] == ["2026-06", "2026-07", "2026-08"]
    assert [month.likely for month in cluster.months] == needed(cluster) == [4, 4, 5]
    assert abs((cluster.run_out.likely.date() - date(2026, 6, 24)).days) <= 1
    assert (cluster.status, cluster.to_add, cluster.hosts, cluster.workloads) == (
        "at_risk",
        2,
        3,
        4,
    )


def test_a_month_does_not_change_with_the_horizon():
    rng = np.random.default_rng(0)
    past = fleet([BY_DAY * rng.lognormal(0, 0.3, len(HOURS)) * (2 + HOURS / 2000) for _ in "abc"])
    options = {"model": "default", "hosts": hosts(99, cpu_cores=0.5)}
    short, long = (plan(past, horizon=days, **options).clusters[0] for days in ("40d", "365d"))
    assert short.months == long.months[:2] and len(long.months) == 13
    assert all(month.likely < month.needed for month in long.months)


def test_a_cluster_and_a_pool_have_one_demand():
    past = fleet([BY_DAY * steady(1, seed) ** 100 for seed in range(4)], tier="web")
    options = {"model": "seasonal-naive", "horizon": "27d"}  # to the end of June
    demand = capcast.plan(past, pool_by="tier", **options).series[0].demand
    (cluster,) = plan(past, hosts=hosts(999, cpu_cores=0.1), **options).clusters
    assert needed(cluster) == [np.ceil(demand / 0.1)]


def test_the_metric_that_needs_most_hosts_binds():
    past = pl.concat([twelve(), fleet([steady(11)] * 12, "memory")])
    (cluster,) = plan(past, hosts=hosts(cpu_cores=10, memory=50)).clusters
    assert (cluster.binding, needed(cluster), cluster.status) == ("memory", [3, 3, 3], "ok")
    assert (
        needed(plan(past, hosts=hosts(cpu_cores=10, memory=50), target="50%").clusters[0])[0] == 6
    )


def test_large_workloads_are_not_split_among_hosts():
    assert needed(plan(fleet([steady(6)] * 5)).clusters[0]) == [5, 5, 5]
    gone = [np.where(HOURS // 24 == -40, 6, np.nan), np.where(HOURS // 24 == -39, 6, np.nan)]
    assert plan(fleet([steady(6), *gone])).clusters[0].months[0].likely == 1


@pytest.mark.parametrize("label", ["cluster", "Site"])
def test_a_label_says_which_cluster(label):
    parts = [twelve(prefix=name, **{label: name}) for name in ("prod", "test", "lab")]
    table = pl.DataFrame(
        {"host": [*"abc"], "cluster": ["Prod", "test", "new"], "cores": [5, 20, 9]}
    )
    made = plan(pl.concat(parts), hosts=table)
    assert [(c.name, c.status, needed(c)[:1]) for c in made.clusters] == [
        ("Prod", "over", [3]),
        ("new", "unknown", []),
        ("test", "ok", [1]),
    ]
    assert "no cluster for 12 workloads" in made.notes[0]


def test_percentages_count_as_a_share_of_their_size():
    past = fleet([steady(55)] * 6, "cpu", unit="%")
    assert needed(plan(past, limit="cpu=4cores").clusters[0])[0] == 2
    with pytest.raises(CapcastError, match="percentages do not add up"):
        plan(past)


def test_a_cap_on_allocation_binds_here_and_in_a_placement():
    past = twelve(capacity=8.0)
    (cluster,) = plan(past, overcommit="cpu=2:1").clusters  # two whole workloads on each host
    assert (cluster.binding, needed(cluster)[0]) == ("cpu_cores allocated", 6)
    placement = capcast.place(past, hosts=hosts(9), overcommit={"cpu": 2}, risk=0.05)
    assert [len(host.workloads) for host in placement.hosts] == [2] * 6


def test_vcpus_are_capped_by_cores_where_use_is_in_megahertz():
    past, table = (
        History.from_samples(twelve(metric="cpu_mhz", vcpus="4")),
        hosts(9, cpu_mhz=99, cores=4),
    )
    assert needed(plan(past, hosts=table, overcommit="cpu=4").clusters[0])[0] == 3
    assert len(capcast.place(past, hosts=table, overcommit="vcpus=4", risk=0.05).hosts) == 3


def test_a_machine_that_is_off_takes_no_allocation():
    on, off = (twelve(prefix=s, capacity=5.0, power_state=f"powered{s}") for s in ("On", "Off"))
    assert needed(plan(pl.concat([on, off]), overcommit="cpu=1").clusters[0])[0] == 6


def test_no_host_is_bought_for_a_change_without_precedent():
    past = fleet([BY_DAY * np.random.default_rng(0).lognormal(0, 0.2, len(HOURS))])
    options = {"model": "default", "hosts": hosts(cpu_cores=0.1), "horizon": "365d"}
    last = plan(past, **options).clusters[0].months[-1]
    assert last.needed * 0.1 < 1.4 * max(past["value"].max(), last.likely * 0.1)


def test_the_room_that_is_left_is_the_largest_project_that_fits():
    assert plan(twelve(), room_for="vm-3").clusters[0].room == {"vm-3": 15}
    assert [under(f"add {n} like vm-3").status for n in (15, 16)] == ["ok", "over"]


@pytest.mark.parametrize(
    ("scenario", "months"),
    [
        ("add 20 like vm-1 in July", [2, 4, 4]),
        ("retire vm-[1-5] in August", [2, 2, 1]),
        ("add 20 like vm-1 in July; retire vm-* in August", [2, 4, 3]),
        ("cpu_cores=3x on 2026-07-14", [2, 4, 2]),
        ("cpu_cores@vm-1=+8 from August", [2, 2, 3]),
        ("cpu_cores=+20% a month", [2, 2, 3]),
    ],
)
def test_what_is_coming_changes_its_own_months(scenario, months):
    assert needed(under(scenario)) == months


def test_a_retired_workload_takes_its_growth_with_it():
    past = fleet([steady(9), 5 + HOURS / 24 / 10])
    assert needed(under("retire vm-1 in July", past)) == [2, 1, 1]


def test_a_refresh_brings_other_hosts_and_takes_the_old_away():
    refresh = (
        "add 1 host with cores=12, speed=1.25, cost=9000 from July; retire hosts h-* in August"
    )
    cluster = under(refresh, hosts=hosts(cpu_cores=4))
    assert [(m.available, m.needed) for m in cluster.months] == [(3, 4), (4, 1), (1, 1)]
    assert [(a.by.date(), a.planned) for a in cluster.additions if a.planned] == [
        (date(2026, 7, 1), 1)
    ]
    assert [month.host_cost for month in cluster.months] == [None, 9000, 9000]
    assert under("retire 2 hosts in July").run_out.likely.date() == date(2026, 7, 1)


def test_months_beyond_what_the_history_supports_are_left_out_with_the_reason():
    (cluster,) = plan(fleet([steady(3)[-100:]]), horizon="365d").clusters
    assert len(cluster.months) == 2 and "of history" in cluster.reason


def test_node_pools_need_nothing_typed():
    def node(name, values):
        return samples(
            values, name, "cpu_requests", capacity=3.5, node_pool="general", planned=False
        )

    moved = HOURS < -10  # its pods then went to the new node
    nodes = [node("a", steady(3)), node("b", steady(3))]
    nodes += [node(n, np.where(m, steady(2), np.nan)) for n, m in (("old", moved), ("new", ~moved))]
    past = pl.concat([*nodes, samples(steady(1), "app", "memory")], how="diagonal")
    (pool,) = capcast.plan(past, spare=1, horizon="7d", model="linear").clusters
    assert (pool.name, pool.hosts, needed(pool), pool.binding) == (
        "general",
        3,
        [4],
        "cpu_requests",
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_hosts_counted_hold_the_load_and_one_fewer_would_not(seed):
    rng = np.random.default_rng(seed)
    sizes, load, spare = rng.choice([4.0, 6, 16], rng.integers(1, 7)), rng.uniform(1, 80), seed % 3
    listed = [*sorted(sizes[:-1], reverse=True), *[sizes[-1]] * 30]
    enough = (n for n in range(40) if sum(sorted(listed[:n], reverse=True)[spare:]) >= load)
    assert np.ceil(hosts_for(np.array([load]), sizes[:, None], spare)[0]) == next(enough)


def test_the_least_hosts_for_whole_workloads():
    assert hosts_for_whole(np.array([4.0, 0, 6]), np.array([5, 9, 1]), 10) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hosts": None, "spare": 1}, "add --hosts FILE or --pool-by"),
        ({"hosts": None, "overcommit": "cpu=4"}, "add --hosts"),
        ({"hosts": hosts(cpu_cores=9, cluster="prd")}, r"\(prd\): theirs are prod"),
        ({"hosts": hosts(note="x")}, "no capacity"),
        ({"pool_by": "cluster"}, "add a cluster column"),
        ({"overcommit": "cpu"}, "--overcommit 'cpu'"),
        ({"overcommit": "cpu=4:0"}, "ratio above 0"),
        ({"overcommit": "disk=1"}, "no size of the hosts is named 'disk'"),
        ({"overcommit": "cpu=4"}, "no workload's size"),
        ({"room_for": "vm-*"}, "fits several"),
        ({"room_for": "wm-1"}, "did you mean 'vm-1'"),
        ({"scenarios": "retire 4 hosts in July"}, "only 3 such hosts"),
        ({"scenarios": "retire hosts x-* in July"}, "no host is named"),
        ({"scenarios": "add 2 hosts to lab"}, "no cluster is named 'lab'"),
        ({"scenarios": "add 2 hosts with gpus=4"}, "named 'gpus'"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(CapcastError, match=message):
        plan(twelve(cluster="prod"), **options)


def test_the_command_prints_saves_and_fails_on_a_short_cluster(cli):
    twelve().write_csv("use.csv")
    hosts(1).write_csv("hosts.csv")
    words = ("--hosts", "hosts.csv", "--horizon", "7d", "--fail-on", "at_risk", "--out", "p.json")
    done = cli("plan", "use.csv", *words)
    assert done.returncode == 3 and "It has outgrown its 1 host; add 1." in done.stdout
    (saved,) = json.loads(Path("p.json").read_text())["clusters"]
    assert (saved["name"], saved["hosts"], saved["binding"]) == ("all", 1, "cpu_cores")
    assert saved["months"][0].items() >= {"month": "2026-06", "likely": 2, "needed": 2}.items()


@pytest.mark.parametrize("change", ["cpu_cores@prod=2x", "cpu_cores@PR*=+13.2"])
def test_a_scenario_may_name_a_cluster(change):
    past = pl.concat([twelve(prefix=name[0], cluster=name) for name in ("prod", "test")])
    table = pl.DataFrame({"host": [*"ab"], "cluster": ["prod", "test"], "cores": 10})
    made = plan(past, hosts=table, scenarios={"s": change}, horizon="7d").scenarios["s"]
    assert {each.name: needed(each) for each in made.clusters} == {"prod": [3], "test": [2]}
    assert len(made.changed) == 12
    with pytest.raises(CapcastError, match="no host is named 'prod'"):
        plan(past, hosts=table, limit="cpu_cores@prod=8")


def test_a_cluster_that_is_likely_to_run_out_leads_the_actions():
    past = fleet([steady(4, seed) + HOURS / 24 / 20 for seed in range(4)], capacity=3.0)
    made = plan(past, spare=1)
    first, second, *_ = made.actions
    assert PlanWords(made).headline().startswith("Cluster all needs 2 more hosts, the first by 2")
    assert (first.cluster.name, first.urgency, second.urgency) == ("all", "likely", "now")


def test_a_speed_may_be_a_percentage():
    as_factor, as_share = (
        needed(under(f"add hosts with speed={speed}", hosts=hosts(1, cpu_cores=2), horizon="7d"))
        for speed in ("1.3", "130%")
    )
    assert as_factor == as_share == [6]


def test_a_workload_that_no_host_can_hold_is_named():
    (note,) = plan(fleet([steady(3), steady(12)]), horizon="7d").notes
    assert note.startswith("No host of the cluster has the cpu_cores that vm-1 ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenarios": ["a: cpu_cores=2x", "a: cpu_cores=3x"]}, "two are named 'a'"),
        ({"scenarios": "cpu_cores=2x starting March"}, "'starting March' is not understood"),
        ({"prices": "hosts=8GiB,100"}, "a number of them"),
        ({"prices": "hosts=0,100"}, "write it as METRIC=SIZE"),
    ],
)
def test_a_muddled_option_is_refused(options, message):
    with pytest.raises(CapcastError, match=message):
        plan(twelve(), **options)


def test_a_cluster_gives_a_run_out_date_once_where_the_early_one_is_the_likely_one():
    cluster = under("cpu_cores=3x on 2026-07-10")
    assert run_out(cluster, full_date) == "are likely to run out on 10 Jul 2026"
