"""Containers' sizes and patches, from a real Prometheus to a real kustomize."""

import json
import subprocess

import numpy as np
import polars as pl
import pytest
import yaml
from fleets import samples
from hypothesis import given
from hypothesis import strategies as st
from kube_cluster import MIB
from reports import markup
from servers import GIB

import capcast
from capcast.core.history import History
from capcast.planning.rightsizing.evidence import ContainerEvidence, Starvation
from capcast.planning.rightsizing.injected import injected_containers
from capcast.planning.rightsizing.sizes import Sizer
from capcast.report.export.kubernetes import write_patches

MANIFESTS = {  # what a team would have in git, and so without the injected proxy
    ("y", "Deployment", "1e3"): {"containers": ["y"], "initContainers": ["migrate", "logs"]},
    ("y", "Rollout", "canary"): {
        "containers": ["app", "never-scraped"],
        "initContainers": ["sidecar"],
    },
    ("y", "DaemonSet", "agent"): {"containers": ["app"]},
    ("y", "CronJob", "weekly"): {"containers": ["app"]},
    ("shop", "StatefulSet", "guaranteed"): {"containers": ["app"]},
    **{
        ("shop", "Deployment", name): {"containers": ["app"]}
        for name in ("killed", "throttled", "idle", "hungry", "tight", "scaled")
    },
}


def size(plan, workload, metric):
    (found,) = (
        s for s in plan.rightsizing.containers if (s.workload, s.metric) == (workload, metric)
    )
    return found


def test_kills_raise_the_size_above_the_limit_that_killed(plan):
    series, killed = plan["shop/killed/app", "memory"], size(plan, "killed", "memory")
    assert series.status == "over" and series.reason.startswith("OOM-killed 63 times at 1 GiB")
    assert killed.new_limit >= 1.25 * GIB and killed.new_request >= 1.25 * GIB


def test_a_throttled_container_gives_nothing_back(plan):
    series, held = plan["shop/throttled/app", "cpu_cores"], size(plan, "throttled", "cpu_cores")
    assert (series.status, series.surplus) == ("at_risk", None) and "throttled" in series.reason
    assert held.new_request >= 0.4 and held.new_limit == 0.75
    assert "raise the limit to 0.75" in series.reason


def test_the_page_has_each_namespaces_saving_and_dates_a_throttled_container(plan, tmp_path):
    shown = markup(capcast.save(plan, tmp_path / "p.html"))
    assert "By namespace" in shown.partition('id="containers"')[2]
    assert "free some CPU" not in shown
    assert all(action.by for action in plan.actions if action.urgency != "none")


def test_use_is_compared_with_requests(plan):
    idle, hungry = (plan[f"shop/{name}/app", "cpu_cores"] for name in ("idle", "hungry"))
    assert (idle.status, idle.capacity) == ("ok", 1) and idle.surplus > 0.6
    assert hungry.status == "over" and hungry.shortfall >= 1.4
    assert plan["shop/tight/app", "cpu_cores"].status in ("at_risk", "over")


def test_a_request_never_passes_its_limit_and_guaranteed_stays(plan):
    for each in plan.rightsizing.containers:
        assert each.new_request <= (each.new_limit or np.inf), each
        series = plan[each.host, each.metric]
        assert sum(vars(series.parts).values()) == pytest.approx(series.size) == each.new_request
    for metric in ("cpu_cores", "memory"):
        guaranteed = size(plan, "guaranteed", metric)
        assert guaranteed.new_request == guaranteed.new_limit < guaranteed.limit


def test_a_request_that_an_autoscaler_scales_on_is_kept(plan):
    scaled = size(plan, "scaled", "cpu_cores")
    assert scaled.new_request == 1 and "70%" in scaled.remark
    assert plan["shop/scaled/app", "cpu_cores"].surplus is None


def test_a_weekly_job_is_sized_from_its_runs(plan):
    weekly = size(plan, "weekly", "memory")
    assert 1200 * MIB < weekly.new_limit < 1500 * MIB and weekly.pods < 0.02
    assert "3 runs" in plan["y/weekly/app", "memory"].reason


def test_what_was_deleted_is_gone_and_what_is_down_is_not(plan, url):
    hosts = {series.host for series in plan.series}
    gone = {"y/deleted/app", "y/cancelled/app", "y/canary/dropped", "y/1e3/migrate"}
    assert hosts.isdisjoint(gone) and not plan.having("unknown")
    assert any("deleted" in note for note in plan.notes)
    machines = capcast.plan(url, span="22d", horizon="30d", metric="memory")
    assert [series.host for series in machines.having("unknown")] == ["broken"]
    assert "replaced" not in {series.host for series in machines.series}


def test_choosing_a_metric_hides_no_kill(plan, store):
    narrow = capcast.plan(store, horizon="30d", metric="memory", host="shop/killed/*")
    (killed,) = narrow.rightsizing.containers
    assert killed.request == 512 * MIB and killed.remark == size(plan, "killed", "memory").remark


def test_savings_count_every_pod_and_gate_ci(cli, store, tmp_path):
    words = ["plan", store, "--horizon=30d", "--host=shop/idle/*", "--price=memory=1GiB,5"]
    done = cli(*words, "--max-waste=50%", "--min-cpu=500m", "--out=plan.json")
    assert done.returncode == 3 and "can be freed" in done.stderr
    cpu, _ = json.loads((tmp_path / "plan.json").read_text())["namespaces"]
    assert (cpu["requested"], cpu["freed"]) == pytest.approx((2, 1), 0.01)
    done = cli(*words, "--max-waste=100%")
    assert done.returncode == 0 and "By namespace" in done.stdout


def test_every_output_takes_rows_that_have_no_forecast(store, tmp_path):
    hosts, prices = "shop/killed/*,shop/throttled/*,y/weekly/*", ["memory=1GiB,5", "cpu_cores=1,9"]
    plan = capcast.plan(store, host=hosts, horizon="1y", prices=prices)
    assert plan["shop/killed/app", "memory"].size >= 1.25 * GIB
    for suffix in ("html", "json", "md", "xlsx", "prom", "yaml"):
        assert capcast.save(plan, tmp_path / f"plan.{suffix}").stat().st_size


def manifest(kind, name, sections, **metadata):
    spec = {
        section: [{"name": each, "image": f"images/{each}"} for each in names]
        for section, names in sections.items()
    }
    spec = {"template": {"spec": spec}}
    versions = {"CronJob": "batch/v1", "Rollout": "argoproj.io/v1alpha1"}
    return {
        "apiVersion": versions.get(kind, "apps/v1"),
        "kind": kind,
        "metadata": {"name": name, **metadata},
        "spec": {"jobTemplate": {"spec": spec}} if kind == "CronJob" else spec,
    }


def built(program, folder, manifests, **kustomization):
    """The pod spec of each workload that kustomize gives."""
    for number, each in enumerate(manifests):
        (folder / f"{number}.json").write_text(json.dumps(each))
    kustomization["resources"] = [f"{number}.json" for number in range(len(manifests))]
    (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
    done = subprocess.run([program("kubectl"), "kustomize", folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {
        each["metadata"]["name"]: each["spec"].get("jobTemplate", each)["spec"]["template"]["spec"]
        for each in yaml.load_all(done.stdout, yaml.BaseLoader)
    }


def assert_whole_and_sized(pods, namespaces):
    for (namespace, _, name), sections in MANIFESTS.items():
        for section, names in sections.items() if namespace in namespaces else ():
            containers = {each["name"]: each for each in pods[name][section]}
            assert {n: each["image"] for n, each in containers.items()} == {
                n: f"images/{n}" for n in names
            }
            unsized = {n for n, each in containers.items() if "resources" not in each}
            assert unsized == {"migrate", "logs", "never-scraped"} & {*names}
    assert [each["name"] for each in pods["1e3"]["initContainers"]] == ["migrate", "logs"]


@pytest.mark.parametrize("layout", ["one file", "a file each", "component"])
def test_every_patch_builds_and_no_container_loses_its_image(plan, program, tmp_path, layout):
    assert write_patches(plan.rightsizing, tmp_path / "sizes") == len(MANIFESTS)
    manifests = [manifest(k, name, s, namespace=n) for (n, k, name), s in MANIFESTS.items()]
    if layout == "component":  # where manifests name no namespace, and one has been removed
        manifests = [manifest(k, name, s) for (n, k, name), s in MANIFESTS.items() if n == "y"]
        pods = built(program, tmp_path, manifests, components=["sizes/y", "sizes/shop"])
        return assert_whole_and_sized(pods, ["y"])
    files = [capcast.save(plan, tmp_path / "sizes.yaml")]
    if layout == "a file each":
        files = tmp_path.glob("sizes/*/*-*.yaml")
    patches = [{"path": str(file.relative_to(tmp_path))} for file in files]
    return assert_whole_and_sized(
        built(program, tmp_path, manifests, patches=patches), ["y", "shop"]
    )


def test_patches_overwrite_only_their_own_and_earlier_ones_stay(cli, plan, store, tmp_path):
    write_patches(plan.rightsizing, tmp_path / "sizes")
    component = tmp_path / "sizes/shop/kustomization.yaml"
    before, words = component.read_text(), ["plan", store, "--host=shop/idle/*", "--patches=sizes"]
    assert cli(*words).returncode == 0 and component.read_text() == before
    component.write_text("resources: [mine.yaml]")
    assert "was not written by capcast" in cli(*words).stderr
    assert component.read_text() == "resources: [mine.yaml]"


def test_a_sidecar_beside_unrelated_containers_is_taken_for_injected():
    pods = ["api mesh", "db mesh", "web mesh logs", "app logs", "app x", "app y"]
    containers = {
        (str(at), name): -rank
        for at, pod in enumerate(pods)
        for rank, name in enumerate(pod.split())
    }
    assert {name for _, name in injected_containers(containers, ())} == {"mesh"}
    assert {name for _, name in injected_containers(containers, ["x"])} == {"x"}


def test_a_name_cannot_lead_out_of_the_folder(tmp_path):
    labels = {"kind": "Job", "namespace": "..", "workload": "w", "container": "c"}
    table = samples([1] * 300, metric="cpu_cores", unit="cores", **labels)
    sizes = capcast.plan(History.from_samples(table), horizon="7d").rightsizing
    with pytest.raises(capcast.CapcastError, match="not a Kubernetes name"):
        write_patches(sizes, tmp_path / "sizes")
    assert not list(tmp_path.iterdir())


def test_an_outage_of_one_cluster_deletes_none_of_its_workloads():
    labels = dict.fromkeys(("kind", "namespace", "workload", "container"), "x")
    tables = [
        samples(
            [1] * count + [np.nan] * (300 - count),
            host=name,
            metric="cpu_cores",
            unit="cores",
            cluster=name,
            **labels,
        )
        for name, count in (("a", 300), ("b", 200))
    ]
    plan = capcast.plan(History.from_samples(pl.concat(tables)), horizon="7d")
    assert plan["b", "cpu_cores"].status == "unknown"


AMOUNTS = st.sampled_from([0.001, 0.05, 0.1, 0.13, 0.5, 1.0, 1.1, 4.0])


@given(st.booleans(), st.lists(AMOUNTS, min_size=4, max_size=4), *[st.booleans()] * 4)
@pytest.mark.parametrize("has_hpa", [False, True])
def test_sizes_are_valid_safe_and_settle(
    has_hpa, is_memory, amounts, limited, starved, urgent, tiny
):
    unit = GIB if is_memory else 1
    request, limit = sorted(amount * unit for amount in amounts[:2])
    peak, need = sorted(amount * unit for amount in amounts[2:])
    limit, peak = (limit, min(peak, limit)) if limited else (None, peak)
    starvation = Starvation(limit, 1, 0) if starved and limited else None

    def sizes(request, limit, urgent):
        seen = ContainerEvidence(
            request, limit, 70 if has_hpa else None, peak, peak, 1, 1, starvation
        )
        return Sizer(is_memory, seen, unit / (100 if tiny else 10), 0.2, 1, urgent).sizes(need)

    new_request, new_limit = sizes(request, limit, urgent)
    assert new_request <= (new_limit or np.inf) and (new_limit is not None or limit is None)
    assert request != limit or new_request == new_limit
    assert (new_limit or np.inf) >= peak
    if starvation:
        assert new_limit >= 1.25 * limit and new_request >= request
    elif has_hpa:
        assert new_request == request
    assert sizes(new_request, new_limit, False) == (new_request, new_limit)
