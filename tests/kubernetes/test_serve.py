"""A real `capcast serve`, between a Prometheus that it reads and one that scrapes it."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from polars.testing import assert_frame_equal
from prometheus_client.parser import text_string_to_metric_families
from servers import DAY, prometheus

import capcast
from capcast.api.serving import round as rounds
from capcast.api.serving.state import ServeState
from capcast.settings.serve import ServeSpec
from capcast.sources.store.layout import Store

ROOT = Path(__file__).parents[2]


def until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@contextmanager
def serving(folder, *words):
    command = [sys.executable, "-m", "capcast", "serve", "--listen=0", *words]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(
                filter(None, (re.search(r"Serving (\S+),", line) for line in process.stderr))
            )
            with httpx.Client(base_url=url[1], trust_env=False) as client:
                yield process, client
        finally:
            process.terminate()


def gauges(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {family.name: family.samples for family in families}


@pytest.fixture(scope="module")
def served(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    read = '[read]\npreset = "kubernetes"\nmatch = "namespace=shop"\nspan = "5d"'
    config = f'sources = ["{url}"]\nhorizon = "14d"\n{read}\n[serve]\nevery = "1h"\nstore = "s"'
    (folder / "capcast.toml").write_text(config)
    with serving(folder) as (_, client):
        until(lambda: client.get("/healthz").json()["status"] != "starting")
        assert client.get("/healthz").json()["error"] is None
        yield folder, client


def test_it_serves_the_report_on_loopback_and_no_other_file(served):
    _, client = served
    page = client.get("/")
    assert client.base_url.host == "127.0.0.1"
    assert "shop/killed/app" in page.text and re.search(r"This plan was made \S+ ago", page.text)
    for path in ("/capcast.toml", "/s/capcast-store.json", "/.serve/fetched.json", "/..%2fs"):
        assert client.get(path).status_code == 404


def test_metrics_carry_the_series_labels_and_bands(served, program):
    _, client = served
    text = client.get("/metrics").content
    subprocess.run([program("promtool"), "check", "metrics"], input=text, check=True)
    found = gauges(client)
    assert {sample.labels["namespace"] for sample in found["capcast_run_out_seconds"]} == {"shop"}
    wanted = {"host": "shop/data", "metric": "disk", "ahead": "1d"}.items()
    band = {
        s.labels["bound"]: s.value for s in found["capcast_forecast"] if wanted <= s.labels.items()
    }
    assert band["low"] < 75 * 2**30 < band["high"] and band["median"] == pytest.approx(
        75 * 2**30, 0.05
    )


def test_every_query_of_the_dashboard_and_the_rules_gives_data(served, program, tmp_path):
    _, client = served
    target = {"targets": [client.base_url.netloc.decode()], "labels": {"namespace": "monitoring"}}
    job = {"job_name": "capcast", "scrape_interval": "1s", "honor_labels": True}
    config = {"scrape_configs": [job | {"static_configs": [target]}]}
    dashboard = json.loads((ROOT / "deploy/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    variables = [each["query"] for each in dashboard["templating"]["list"]]
    lists = (re.fullmatch(r"label_values\((.*), (\w+)\)", query) for query in variables)
    queries += [f"count by ({m[2]}) ({m[1]}) unless on ({m[2]}) vector(1)" for m in lists if m]
    (group,) = yaml.safe_load((ROOT / "examples/alerts.yml").read_text())["groups"]
    rules = {rule.get("alert", "time left"): rule["expr"] for rule in group["rules"]}
    page = rules["CapcastRunsOutSoon"].replace(
        "capcast:time_left:seconds", "capcast_run_out_seconds"
    )
    chosen = {"plan": "capcast", "host": "shop/data", "metric": "disk", "ahead": "1d"}

    with prometheus(program, tmp_path, config=config) as address:

        def answer(query):
            at = time.time() + (DAY if "offset" in query else 0)
            form = {"query": re.sub(r"\$(\w+)", lambda m: chosen[m[1]], query), "time": at}
            reply = httpx.post(f"http://{address}/api/v1/query", data=form, trust_env=False)
            return reply.raise_for_status().json()["data"]["result"]

        until(lambda: answer("capcast_status"))
        for query in (
            *queries,
            rules["time left"],
            rules["CapcastAtRisk"],
            rules["CapcastRequestTooLow"],
        ):
            assert answer(query), query
        paged = {each["metric"]["host"] for each in answer(page)}
        assert "shop/killed/app" in paged and "shop/hungry/app" not in paged


def test_a_page_older_than_the_plan_is_made_again_when_asked_for(served):
    folder, client = served
    page = ServeState(folder / "s").page
    page.write_text("<main>outdated")
    os.utime(page, (0, 0))
    assert "shop/killed/app" in client.get("/", timeout=300).text


def test_a_second_server_is_refused(served, cli):
    done = cli("serve", "--listen=0", "--store", served[0] / "s")
    assert done.returncode == 2 and "another `capcast serve`" in done.stderr


def test_with_its_source_down_it_serves_the_last_plan_and_tries_again(served, url, tmp_path):
    folder, first = served
    store = (folder / "s").copy(tmp_path / "s", preserve_metadata=True)
    stored = capcast.read(store).to_frame()
    with serving(tmp_path, f"{url}/nowhere", "--store=s", "--every=1s") as (process, client):
        until(lambda: max(s.value for s in gauges(client)["capcast_rounds"]) >= 2)
        health = client.get("/healthz")
        assert (health.status_code, health.json()["status"]) == (200, "failing")
        assert "HTTP 404" in client.get("/").text and "shop/killed/app" in client.get("/").text
        assert gauges(client)["capcast_demand"] == gauges(first)["capcast_demand"]
        assert gauges(client)["capcast_plan_age_seconds"][0].value > 1
        (worker,) = until(psutil.Process(process.pid).children)
        process.terminate()
        assert process.wait() == 0
        assert not psutil.wait_procs([worker], timeout=30)[1]
    assert capcast.read(store).to_frame().equals(stored)


def test_a_round_fetches_only_what_is_new_and_fills_what_a_kill_left_out(
    url, tmp_path, monkeypatch
):
    options = {"sources": [url], "store": str(tmp_path), "span": "4d", "match": "instance=win"}
    spec, state = ServeSpec.of(options | {"horizon": "7d"}), ServeState(tmp_path)
    Store.create(tmp_path), state.folder.mkdir()
    appended, append = [], rounds.append

    def killed_after_a_day(history, store):
        append(history.keep(history.times < history.times.min() + DAY * 10**6), store)
        raise KeyboardInterrupt

    monkeypatch.setattr(rounds, "append", killed_after_a_day)
    with pytest.raises(KeyboardInterrupt):
        rounds.run_round(spec)
    monkeypatch.setattr(
        rounds, "append", lambda *given: appended.append(given[0]) or append(*given)
    )
    assert rounds.run_round(spec) == rounds.run_round(spec) == []
    assert_frame_equal(capcast.read(tmp_path).to_frame(), appended[0].to_frame())
    assert appended[1].counts.max() <= 7


@pytest.mark.parametrize(
    "words", ["--listen=a:b", "--listen=99999", "--every=0.1s", "--keep=6m", ""]
)
def test_a_bad_option_is_refused_before_a_store_is_made(cli, tmp_path, words):
    done = cli("serve", *words.split())
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_base_builds_and_agrees_with_the_image(program):
    built = subprocess.check_output([program("kubectl"), "kustomize", ROOT / "deploy/kubernetes"])
    objects = {each["kind"]: each for each in yaml.safe_load_all(built)}
    pod = objects["Deployment"]["spec"]["template"]
    assert objects["Service"]["spec"]["selector"] == pod["metadata"]["labels"]
    assert (
        pod["spec"]["volumes"][0]["configMap"]["name"] == objects["ConfigMap"]["metadata"]["name"]
    )
    _, *words = json.loads((ROOT / "deploy/Containerfile").read_text().rpartition("CMD ")[2])
    typed = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
    spec = ServeSpec.of(typed | {"config": ROOT / "deploy/kubernetes/capcast.toml"})
    assert spec.address[1] == pod["spec"]["containers"][0]["ports"][0]["containerPort"]
