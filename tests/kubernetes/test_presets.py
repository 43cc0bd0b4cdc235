"""Volumes, nodes, Windows and two clusters, against the same server."""

import pytest
from kube_cluster import EARLY, TIMES
from servers import GIB

import capcast
from capcast.sources.store.writing import append


def facts(history, host, metric):
    one = history.take((history.series["host"] == host) & (history.series["metric"] == metric))
    return one.series.row(0, named=True), one.values


def test_a_claim_is_one_series_across_a_move_and_an_expansion(store, plan):
    history = capcast.read(store, host="shop/data")
    disk, used = facts(history, "shop/data", "disk")
    assert (disk["capacity"], len(used)) == (100 * GIB, len(TIMES))
    assert facts(history, "shop/data", "inodes")[0]["capacity"] == 1000
    assert plan["shop/data", "disk"].status == "at_risk"


def test_a_node_has_its_pool_and_the_requests_of_its_running_pods(store):
    history = capcast.read(store, host="a,b")
    node, requested = facts(history, "a", "cpu_requests")
    assert (node["node_pool"], node["kind"], node["planned"]) == ("general", "Node", False)
    # The DaemonSet's and the static pod's are taken off the node. The sidecar counts; the init
    # container and the finished pod do not.
    assert node["capacity"] == pytest.approx(16 - 0.25 - 0.1)
    assert requested[-1] == pytest.approx(5.7 + 0.7)
    removed, requested = facts(history, "b", "memory_requests")
    assert removed["node_pool"] == "default" and len(requested) <= len(EARLY) + 1


def test_a_node_pool_is_planned_as_a_cluster_of_its_running_nodes(store):
    (pool,) = capcast.plan(store, horizon="1d", spare=1).clusters
    assert (pool.name, pool.hosts, pool.months[0].needed) == ("general", 1, 2)
    assert pool.host_size["cpu_requests"] == pytest.approx(16 - 0.25 - 0.1)


def test_part_of_a_nodes_pods_does_not_pass_for_all(url):
    history = capcast.read(url, preset="kubernetes", span="3h", match="namespace=sh*")
    assert set(history.series["namespace"]) == {"shop"}


def test_windows_hosts_are_read(url):
    history = capcast.read(url, span="1d", host="win")
    assert history.series.filter("planned").select("metric", "capacity").rows() == [
        ("cpu_cores", 2),
        ("disk:C:", 90 * GIB),
        ("memory", 8 * GIB),
    ]
    assert history.peaks[history.series["planned"]] == pytest.approx([0.6, 40 * GIB, 3 * GIB])


@pytest.mark.parametrize(
    ("match", "hosts"),
    [
        (["instance=a*", "instance=win"], {"alive", "win"}),
        (["instance=~(al|w)i.+"], {"alive", "win"}),
        (["job!=tw*", "job!~no.e"], {"win"}),
    ],
)
def test_a_match_takes_patterns(url, match, hosts):
    assert set(capcast.read(url, span="6h", match=match).series["host"]) == hosts


def test_two_clusters_stay_apart_whatever_the_match_was(url, tmp_path):
    def read(*match):
        return capcast.read(url, span="3d", match=["job=twins", *match])

    def peaks(*sources):
        history = capcast.read(*sources)
        return dict(zip(history.series["cluster"], history.peaks, strict=True)), len(history)

    eu, us = read("cluster=eu"), read("cluster=us")
    assert append(eu, tmp_path / "both") == append(us, tmp_path / "both") > 0
    assert [append(again, tmp_path / "both") for again in (eu, us, read())] == [0, 0, 0]
    append(eu, tmp_path / "eu"), append(us, tmp_path / "us")
    expected = ({"eu": GIB, "us": 3 * GIB}, 2)
    assert peaks(tmp_path / "both") == peaks(tmp_path / "eu", tmp_path / "us") == expected
    assert peaks(tmp_path / "both", tmp_path / "us") == expected
