"""The node preset and users' own queries, against real servers."""

import json
import shutil
import subprocess
import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import psutil
import pytest
from servers import DAY, GIB, HOUR, MINUTE, Backfill, listening, prometheus

import capcast
from capcast import CapcastError
from capcast.core.history import History
from capcast.settings.reading import ReadOptions
from capcast.sources.prometheus.reading import list_shards, read_server

END = int(time.time()) // HOUR * HOUR - 4 * HOUR
MONTH = np.arange(END - 30 * DAY, END + 1, 15 * MINUTE)
HOURS = np.arange(END - 12 * HOUR, END, 15) + 7
SPIKE = END - 3 * HOUR - 3 * MINUTE
ODD = 'a"b\\c.(d)|é😀\n:9100'
RECENT = ReadOptions(span="13h", until=datetime.fromtimestamp(END, UTC))


def add_month(fill):
    """A quiet database whose disk fills up 20 days from now."""
    labels = {"instance": "db:9100", "job": "node", "zone": "eu-1a"}
    noise = np.random.default_rng(0).random(len(MONTH))
    fill.add_cpu(MONTH, 0.2 + 0.1 * noise, **labels)
    fill.add_memory(MONTH, (4 + noise) * GIB, 16 * GIB, **labels)
    used = (45 + (MONTH - MONTH[0]) / DAY + 0.1 * noise) * GIB
    disk = {"device": "sda", "fstype": "ext4", "mountpoint": "/data"}
    fill.add_disk(MONTH, used, 100 * GIB, reserve=5 * GIB, **disk, **labels)


def add_hours(fill):
    web = {"instance": "web:9100", "job": "node"}
    spike = (HOURS > SPIKE - 90) & (HOURS <= SPIKE + 30)
    for cpu in (0, 1):
        fill.add_cpu(HOURS, np.where(spike, 0.75, 0.25), cpu=cpu, iowait=0.125, **web)
    fill.add_memory(HOURS, np.where(HOURS == SPIKE + 7, 7, 2) * GIB, 8 * GIB, **web)
    for device, fstype, mount in [("a", "xfs", "/"), ("a", "xfs", "/b"), ("t", "tmpfs", "/run")]:
        disk = {"device": device, "fstype": fstype, "mountpoint": mount}
        fill.add_disk(HOURS, GIB, 10 * GIB, **disk, **web)
        fill.add("node_filesystem_files", HOURS, 1000, **disk, **web)
        fill.add("node_filesystem_files_free", HOURS, 900, **disk, **web)

    # Down for four minutes, and back with its counters at zero and twice the size.
    before, after = HOURS[HOURS < SPIKE - 2 * MINUTE], HOURS[HOURS > SPIKE + 2 * MINUTE]
    fill.add_cpu(before, 0.5, instance="resized")
    fill.add_memory(before, 3 * GIB, 4 * GIB, instance="resized")
    for cpu in (0, 1):
        fill.add_cpu(after, 0.25, cpu=cpu, instance="resized")
    fill.add_memory(after, 3 * GIB, 8 * GIB, instance="resized")

    slowed = np.r_[HOURS[: len(HOURS) // 2], HOURS[len(HOURS) // 2 :: 8]]
    fill.add_cpu(slowed, 0.5, instance="slowed")
    sparse = HOURS[::4]
    fill.add(
        "node_cpu_seconds_total",
        sparse,
        0.6 * (sparse - END + DAY),
        cpu="0",
        mode="idle",
        instance="idle-only",
    )
    fill.add_memory(sparse, GIB, 2 * GIB, instance=ODD)
    for replica in "ab":
        fill.add_cpu(sparse, 0.5, instance="paired", replica=replica)
    for cluster, used in {"eu": 1, "us": 2}.items():
        fill.add_memory(sparse, used * GIB, 4 * GIB, instance="10.0.0.1:9100", cluster=cluster)
    for team, times in {"old": sparse[:300], "new": sparse[300:]}.items():
        fill.add_memory(times, GIB, 4 * GIB, instance="moved", team=team)


@pytest.fixture(scope="module")
def folder(program, tmp_path_factory):
    fill, folder = Backfill(), tmp_path_factory.mktemp("nodes")
    add_month(fill)
    add_hours(fill)
    fill.load(program("promtool"), folder)
    shutil.copytree(folder / "data", folder / "guarded" / "data")
    return folder


@pytest.fixture(scope="module")
def url(program, folder):
    with prometheus(program, folder) as address:
        yield f"http://{address}"


@pytest.fixture(scope="module")
def recent(url):
    return read_server(url, RECENT)


def series(history, host, metric):
    """The facts and the values of one series."""
    one = history.take((history.series["host"] == host) & (history.series["metric"] == metric))
    return one.series.row(0, named=True), one.values


def assert_same(ours, theirs):
    assert ours.series.equals(theirs.series.select(ours.series.columns))
    assert ours.to_frame().equals(theirs.to_frame())


def test_a_month_is_planned_from(cli, url, tmp_path):
    done = cli("plan", url, "--host", "db:9100", "--horizon", "30d", "--out", "plan.json")
    assert done.returncode == 0, done.stderr
    assert "got 30d of the 90d asked for" in done.stderr
    rows = {
        row["metric"]: row for row in json.loads((tmp_path / "plan.json").read_text())["series"]
    }
    assert {metric: row["status"] for metric, row in rows.items()} == {
        "cpu_cores": "ok",
        "memory": "ok",
        "disk:/data": "at_risk",
    }
    assert rows["disk:/data"]["limit"] <= 95 * GIB
    due = END + (rows["disk:/data"]["limit"] / GIB - 75) * DAY
    likely = datetime.fromisoformat(rows["disk:/data"]["run_out"]["likely"]).timestamp()
    assert abs(likely - due) < 4 * DAY


def test_every_scrape_of_a_month_comes_back_once(url):
    history = read_server(url, ReadOptions(match=["instance=db:9100"]))
    noise = np.random.default_rng(0).random(len(MONTH))
    facts, memory = series(history, "db:9100", "memory")
    assert memory == pytest.approx((4 + noise) * GIB)
    assert series(history, "db:9100", "cpu_cores")[1] == pytest.approx(0.2 + 0.1 * noise[1:])
    assert series(history, "db:9100", "disk:/data")[0]["capacity"] == pytest.approx(95 * GIB)
    assert (facts["zone"], facts["label_zone"], facts["job"]) == ("UTC", "eu-1a", "node")


def test_appending_twice_changes_nothing(cli, url, tmp_path):
    def stored():
        return {file.name: file.read_bytes() for file in (tmp_path / "store").iterdir()}

    read = ["read", url, "--match", "instance=web:9100", "--span", "1d", "--append", "store"]
    assert cli(*read, "--until", datetime.fromtimestamp(SPIKE, UTC)).returncode == 0
    assert cli(*read).returncode == 0
    once = stored()
    assert cli(*read).returncode == 0
    assert stored() == once
    cli("read", "store", "--out", "stored.csv")
    cli(*read[:-2], "--out", "live.csv")
    assert (tmp_path / "stored.csv").read_text() == (tmp_path / "live.csv").read_text()


def test_a_step_keeps_its_peak(recent):
    facts, cores = series(recent, "web:9100", "cpu_cores")
    assert (facts["capacity"], facts["unit"], facts["planned"]) == (2, "cores", True)
    assert np.sort(cores)[[2, -2, -1]] == pytest.approx([0.5, 0.5, 1.5])
    assert np.sort(series(recent, "web:9100", "memory")[1])[-2:].tolist() == [2 * GIB, 7 * GIB]
    facts, percent = series(recent, "web:9100", "cpu")
    assert percent.max() == pytest.approx(75) and not facts["planned"]
    assert np.median(series(recent, "web:9100", "iowait")[1]) == pytest.approx(12.5)


def test_a_device_counts_once_and_memory_filesystems_not_at_all(recent):
    metrics = recent.series.filter(host="web:9100")["metric"]
    assert [metric for metric in metrics if ":" in metric] == ["disk:/", "inodes:/"]
    facts, inodes = series(recent, "web:9100", "inodes:/")
    assert (facts["capacity"], set(inodes)) == (1000, {100})


def test_use_survives_a_reboot_and_a_resize_without_a_false_peak(recent):
    facts, cores = series(recent, "resized", "cpu_cores")
    assert (facts["capacity"], cores.max()) == (2, pytest.approx(0.5))
    facts, memory = series(recent, "resized", "memory")
    assert (facts["capacity"], memory.max()) == (8 * GIB, 3 * GIB)


@pytest.mark.parametrize(("host", "cores"), [("slowed", 0.5), ("idle-only", 0.4), ("paired", 0.5)])
def test_cpu_has_no_gap_and_no_double_count(recent, host, cores):
    assert series(recent, host, "cpu_cores")[1] == pytest.approx([cores] * 144)


def test_namesakes_stay_apart_and_a_relabelled_host_stays_one(recent):
    assert series(recent, "10.0.0.1:9100 (cluster=eu)", "memory")[1].max() == GIB
    assert series(recent, "10.0.0.1:9100 (cluster=us)", "memory")[1].min() == 2 * GIB
    facts, memory = series(recent, "moved", "memory")
    assert (facts["team"], len(memory)) == ("new", 144)


def test_label_values_stay_text(url, recent):
    assert len(series(recent, ODD, "memory")[1]) == 144
    matched = read_server(url, replace(RECENT, match=[f"instance={ODD}"]))
    assert matched.series["host"].to_list() == [ODD]
    with pytest.raises(CapcastError, match=r"no history comes from node_exporter.*--match"):
        read_server(url, replace(RECENT, match=["instance=.*", 'instance=x"} or {job="node']))


def test_shards_add_up_to_the_whole(url, recent):
    options, targets = list_shards(url, RECENT)
    parts = [read_server(url, options, shard=targets[i::2]) for i in range(2)]
    assert_same(recent, History.join(parts))


def test_a_choice_of_hosts_fetches_less_and_changes_nothing(url, recent):
    options = {"span": RECENT.span, "until": RECENT.until}
    assert set(read_server(url, replace(RECENT, host="web*")).series["host"]) == {"web:9100"}
    for host in ("WEB:9100,10.*", "*eu*"):
        assert (
            capcast.read(url, host=host, **options)
            .to_frame()
            .equals(capcast.read(recent, host=host).to_frame())
        )
    with pytest.raises(CapcastError, match="did you mean 'web:9100'"):
        capcast.read(url, host="web:910", **options)


def test_own_queries_keep_peaks_and_get_names(url):
    queries = [
        'free[bytes]=node_filesystem_avail_bytes{instance="web:9100"}',
        'busy=sum by(job)(rate(node_cpu_seconds_total{mode="user",instance=~"w.*"}[1m])) # all',
        'raw=node_cpu_seconds_total{instance="slowed"}',
    ]
    history = read_server(url, replace(RECENT, query=queries))
    assert history.series.select("host", "metric").rows() == [
        ("node", "busy"),
        *(("slowed", f"raw:0:{mode}") for mode in ("idle", "iowait", "user")),
        *(("web:9100", f"free:{mount}") for mount in ("/", "/b", "/run")),
    ]
    assert series(history, "node", "busy")[1].max() == pytest.approx(1.5)
    assert series(history, "web:9100", "free:/")[0]["unit"] == "bytes"
    assert "looks like a counter" in history.notes[1]


def test_more_than_11000_steps_come_in_chunks(url):
    options = replace(RECENT, query=["t=vector(time())"], resolution="2s", span="8h")
    assert read_server(url, options).values.tolist() == list(range(END - 8 * HOUR + 2, END + 1, 2))


@pytest.mark.parametrize(
    ("query", "complaint"),
    [("x=sum(", r"x=sum\( failed with HTTP 400: .*1:5: parse error"), ("x=nil", "matches x=nil")],
)
def test_a_bad_query_is_named(url, query, complaint):
    with pytest.raises(CapcastError, match=complaint):
        read_server(url, replace(RECENT, query=[query]))


def test_behind_tls_a_password_a_prefix_and_a_low_sample_limit(program, folder, url, monkeypatch):
    folder, certificate = folder / "guarded", str(folder / "certificate.pem")
    new = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    files = ["-keyout", certificate, "-out", certificate, "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *new, *files], check=True, capture_output=True)
    tls = dict.fromkeys(["cert_file", "key_file", "client_ca_file"], certificate)
    web = {
        "tls_server_config": tls | {"client_auth_type": "RequireAndVerifyClientCert"},
        "basic_auth_users": {"ops": "$2b$04$MWR0LZZKT.vWFkr11/GajOt/gB9XPf3wp3AMy68Euh4buKAA3O4E."},
    }
    (folder / "web.yml").write_text(json.dumps(web))
    flags = [
        f"--web.config.file={folder}/web.yml",
        "--web.route-prefix=/p",
        "--query.max-samples=900",
    ]
    plain = replace(RECENT, match=["instance=web:9100"])
    options = replace(plain, user="ops", ca_file=certificate, client_cert=certificate)

    with prometheus(program, folder, *flags) as address:
        guarded = f"https://{address}/p/"
        monkeypatch.setenv("CAPCAST_PASSWORD", "open sesame")
        fetched = read_server(guarded, options)
        with pytest.raises(CapcastError, match="--ca-file"):
            read_server(guarded, replace(options, ca_file=None))
        with pytest.raises(CapcastError, match=r"too many samples.*even for the one step"):
            read_server(
                guarded,
                replace(options, match=(), query=["x=max_over_time(node_filesystem_files[1d])"]),
            )
        monkeypatch.setenv("CAPCAST_PASSWORD", "wrong")
        with pytest.raises(CapcastError, match="HTTP 401"):
            read_server(guarded, options)
    monkeypatch.delenv("CAPCAST_PASSWORD")
    assert_same(fetched, read_server(url, plain))


def test_a_real_node_exporter(program, tmp_path):
    collectors = [
        f"--collector.{name}" for name in ("disable-defaults", "cpu", "meminfo", "filesystem")
    ]
    with listening(
        [program("prometheus-node-exporter"), *collectors], tmp_path / "log"
    ) as exporter:
        job = {
            "job_name": "node",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [exporter]}],
        }
        with prometheus(program, tmp_path, config={"scrape_configs": [job]}) as address:
            for _ in range(120):
                time.sleep(0.5)
                try:
                    history = read_server(
                        f"http://{address}", ReadOptions(span="1m", resolution="1s")
                    )
                except CapcastError:
                    continue
                if "cpu" in history.series["metric"]:
                    break

    facts, cores = series(history, exporter, "cpu_cores")
    assert facts["capacity"] == psutil.cpu_count() >= cores.max()
    facts, memory = series(history, exporter, "memory")
    now = psutil.virtual_memory()
    assert facts["capacity"] == now.total
    assert memory[-1] == pytest.approx(now.total - now.available, abs=0.25 * now.total)
