"""The kubernetes preset, against a real server with backfilled rollouts."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from servers import HOUR, MINUTE, Backfill, prometheus

from capcast import CapcastError
from capcast.settings.reading import ReadOptions
from capcast.sources.prometheus.reading import read_server

END = int(datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp())
ROLLOUT = END - 2 * HOUR - 7 * MINUTE
OPTIONS = ReadOptions(preset="kubernetes", span="4h", until="2026-03-01 12:00")
MB = 10**6
SCRAPES = {"fast": 15, "usual": 60, "slow": 300}


def add_pod(fill, namespace, pod, times, owner, *, cores=0.5, memory=100 * MB, limit=None):
    """A pod with a container and a sidecar, as two kube-state-metrics and cAdvisor show it."""
    labels = {"namespace": namespace, "pod": pod}
    for replica in "ab" if owner else "":
        state = {"instance": replica, **labels}
        fill.add("kube_pod_owner", times, 1, owner_kind=owner[0], owner_name=owner[1], **state)
        state |= {"container": "app", "resource": "memory"}
        fill.add("kube_pod_container_resource_requests", times, 64 * MB, **state)
        if limit:
            fill.add("kube_pod_container_resource_limits", times, limit, **state)
    for container, share in {"app": 1, "proxy": 0.1, "": 1.1, "POD": 0.001}.items():
        seconds = share * cores * (times - times[0] + 1000)
        fill.add("container_cpu_usage_seconds_total", times, seconds, container=container, **labels)
        held = share * memory
        fill.add("container_memory_working_set_bytes", times, held, container=container, **labels)


def add_deployment(fill, namespace, scrape):
    """Two pods, replaced at once by two with a lower limit."""
    times = np.arange(END - 5 * HOUR, END + 1, scrape)
    lives = {"v1": (times[times <= ROLLOUT], 512 * MB), "v2": (times[times > ROLLOUT], 256 * MB)}
    for version, (life, limit) in lives.items():
        owner = {"owner_kind": "Deployment", "owner_name": "shop", "namespace": namespace}
        for replica in "ab":
            fill.add(
                "kube_replicaset_owner", times, 1, replicaset=version, instance=replica, **owner
            )
        for pod, cores in {"x": 0.5, "y": 0.3}.items():
            add_pod(
                fill,
                namespace,
                version + pod,
                life,
                ("ReplicaSet", version),
                cores=cores,
                limit=limit,
            )


def add_others(fill):
    times = np.arange(END - 5 * HOUR, END + 1, 30)
    add_pod(fill, "other", "db-0", times, ("StatefulSet", "db"))
    # Its container restarts, and for a minute cAdvisor shows both.
    restart = times[(times >= ROLLOUT) & (times <= ROLLOUT + MINUTE)]
    labels = {"namespace": "other", "pod": "db-0", "container": "app"}
    fill.add("container_memory_working_set_bytes", restart, 100 * MB, id="new", **labels)
    fill.add("container_cpu_cfs_periods_total", times, 10 * (times - times[0] + 999), **labels)
    fill.add("container_cpu_cfs_throttled_periods_total", times, times - times[0] + 999, **labels)

    add_pod(fill, "other", "debug", times, ("<none>", "<none>"))
    add_pod(fill, "other", "stray", times, None)
    add_pod(fill, "other", "lone-x", times[times < ROLLOUT], ("ReplicaSet", "lone"), limit=MB)
    add_pod(fill, "other", "lone-y", times[times >= ROLLOUT], ("ReplicaSet", "lone"))
    add_pod(fill, "unowned", "stray", times, None)
    for run in (1, 2):
        life = times[(times > END - run * HOUR) & (times <= END - run * HOUR + 10 * MINUTE)]
        owner = {"owner_kind": "CronJob", "owner_name": "report", "namespace": "other"}
        fill.add("kube_job_owner", life, 1, job_name=f"report-{run}", **owner)
        add_pod(fill, "other", f"report-{run}-x", life, ("Job", f"report-{run}"), memory=run * MB)


@pytest.fixture(scope="module")
def url(program, tmp_path_factory):
    fill, folder = Backfill(), tmp_path_factory.mktemp("kubernetes")
    for namespace, scrape in SCRAPES.items():
        add_deployment(fill, namespace, scrape)
    add_others(fill)
    fill.load(program("promtool"), folder)
    with prometheus(program, folder) as address:
        yield f"http://{address}"


@pytest.fixture(scope="module")
def history(url):
    return read_server(url, OPTIONS)


def values(history, host, metric):
    return history.to_frame().filter(host=host, metric=metric)["value"].to_list()


@pytest.mark.parametrize("namespace", SCRAPES)
def test_a_rollout_leaves_one_unbroken_series_and_no_double_count(history, namespace):
    expected = {
        "cpu_cores": 0.5,
        "memory": 100 * MB,
        "cpu_cores:all_pods": 0.8,
        "memory:all_pods": 200 * MB,
        "memory:request": 64 * MB,
        "pods": 2,
    }
    for metric, value in expected.items():
        found = values(history, f"{namespace}/shop/app", metric)
        # A new pod's first sample gives no rate yet.
        steps = 47 if namespace == "slow" and "cpu" in metric else 48
        assert found == pytest.approx([value] * steps), metric


def test_each_container_is_planned_against_todays_limit(history):
    planned = history.series.filter("planned", namespace="usual")
    assert planned.select("workload", "kind", "container", "metric", "capacity").rows() == [
        ("shop", "Deployment", "app", "cpu_cores", None),
        ("shop", "Deployment", "app", "memory", 256 * MB),
        ("shop", "Deployment", "proxy", "cpu_cores", None),
        ("shop", "Deployment", "proxy", "memory", None),
    ]
    assert history.series.filter(host="other/lone/app", metric="memory")["capacity"].item() is None


def test_pods_go_to_their_topmost_owner(history):
    assert set(history.series.filter(namespace="other").select("kind", "workload").rows()) == {
        ("StatefulSet", "db"),
        ("CronJob", "report"),
        ("ReplicaSet", "lone"),
        ("Pod", "debug"),
    }
    assert values(history, "other/report/app", "memory") == [2 * MB, 2 * MB, MB, MB]


def test_a_restarted_container_counts_once_and_throttling_shows(history):
    assert set(values(history, "other/db/app", "memory:all_pods")) == {100 * MB}
    assert values(history, "other/db/app", "throttled") == pytest.approx([10] * 48)


def test_pods_of_no_known_owner_are_reported(url, history):
    assert [note.split("namespace ")[1].split()[0] for note in history.notes[1:]] == [
        "other",
        "unowned",
    ]
    with pytest.raises(CapcastError, match="kube-state-metrics"):
        read_server(url, replace(OPTIONS, match=["namespace=unowned"]))
