"""What proxies and overloaded servers do, played by a stand-in on loopback."""

import json
import threading
import time
from base64 import b64decode
from contextlib import ExitStack
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest

import capcast
from capcast import CapcastError
from capcast.settings.reading import ReadOptions
from capcast.sources.prometheus import client
from capcast.sources.prometheus.access import Access
from capcast.sources.prometheus.address import Address
from capcast.sources.prometheus.reading import read_server
from capcast.sources.prometheus.server import AT_ONCE

OPTIONS = ReadOptions(query=["x=up"], span="3d", resolution="1h", until="2026-03-01")
SECRET = "s3cr3t-t0ken"


def success(request, **extras):
    start, end, step = (int(request.form[name]) for name in ("start", "end", "step"))
    values = [[at, "1"] for at in range(start, end + 1, step)]
    data = {"resultType": "matrix", "result": [{"metric": {"instance": "a"}, "values": values}]}
    return 200, {"status": "success", "data": data, **extras}, {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        form = dict(parse_qsl(body or query))
        request = SimpleNamespace(method=self.command, path=path, form=form, headers=self.headers)
        self.server.requests.append(request)
        status, reply, headers = self.server.answer(request) or success(request)
        if status:
            text = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            self.send_response(status)
            for name, value in ({"content-length": len(text)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text)

    do_GET = do_POST

    def log_message(self, *_): ...


@pytest.fixture
def serve(monkeypatch):
    """Start a server whose `answer` gives (status, body, headers), or None for the usual one."""
    monkeypatch.setattr(client, "PAUSES", (0.001, 0.002))
    for name in ("TOKEN", "USER", "PASSWORD", "SERVER"):
        monkeypatch.delenv(f"CAPCAST_{name}", raising=False)

    with ExitStack() as running:

        def start(answer=lambda request: None):
            server = running.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.answer, server.requests = answer, []
            server.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.005]).start()
            running.callback(server.shutdown)
            return server

        yield start


@pytest.mark.parametrize(
    "failure",
    [
        (503, "busy", {}),
        (429, "", {"retry-after": "0"}),
        (0, "", {}),
        (200, "{", {"content-length": 99}),
    ],
    ids=["unavailable", "rate limit", "hung up", "cut short"],
)
def test_a_passing_failure_is_retried(serve, failure):
    failures = iter([None, failure, failure])
    server = serve(lambda request: next(failures, None))
    assert len(read_server(server.url, OPTIONS).times) == 72


def test_retries_back_off_and_heed_retry_after(serve, monkeypatch):
    pauses = []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=pauses.append))
    replies = iter([(429, "", {"retry-after": "7"}), (502, "<html>", {}), (502, "<html>", {})])
    with pytest.raises(CapcastError, match=r"HTTP 502: Bad Gateway \(tried 3 times\)"):
        read_server(serve(lambda request: next(replies)).url, OPTIONS)
    assert pauses == [7, 0.002]


def test_one_failed_chunk_fails_the_whole(cli, serve, tmp_path):
    def answer(request):
        if int(request.form["start"]) <= 1772200000 <= int(request.form["end"]):
            return 500, {"status": "error", "error": "a block is corrupt"}, {}
        return None

    done = cli(
        "read", serve(answer).url, "--query=x=up", "--until=2026-03-01", "--span=3d", "--append=s"
    )
    assert done.returncode == 2 and "a block is corrupt" in done.stderr
    assert not list(tmp_path.glob("s/*.parquet"))


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ((401, "no org id", {}), "no org id.*X-Scope-OrgID"),
        ((404, "<html>", {}), "Not Found.*path prefix"),
        ((200, "<html>Sign in</html>", {}), "login page"),
        ((200, {"status": "success", "data": 3}, {}), "not the result of a Prometheus query"),
    ],
)
def test_a_lasting_failure_is_explained_at_once(serve, reply, complaint):
    server = serve(lambda request: reply)
    with pytest.raises(CapcastError, match=complaint):
        read_server(server.url, OPTIONS)
    assert len(server.requests) == 1


def test_a_server_that_has_gone_is_explained(serve):
    server = serve()
    server.shutdown()
    server.server_close()
    with pytest.raises(CapcastError, match=r"gave no answer.*check the address"):
        read_server(server.url, OPTIONS)


def test_this_computer_is_not_sought_through_a_proxy(serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    read_server(serve().url, OPTIONS)
    assert proxy.requests == []


def test_get_is_used_where_post_is_not_allowed(serve):
    server = serve(lambda request: (405, "", {}) if request.method == "POST" else None)
    assert len(read_server(server.url, OPTIONS).times) == 72
    assert [request.method for request in server.requests].count("POST") == 1


def test_requests_are_few_at_a_time_and_progress_is_told(serve):
    running, counts, progress = [], [], []

    def answer(request):
        running.append(request)
        counts.append(len(running))
        time.sleep(0.02)
        running.pop()

    options = replace(OPTIONS, span="12d", progress=lambda *told: progress.append(told))
    read_server(serve(answer).url, options)
    assert max(counts) <= AT_ONCE
    assert progress == [(done, 12) for done in range(1, 13)]


def test_warnings_are_passed_on_once(serve):
    server = serve(lambda request: success(request, warnings=["a store is down"]))
    assert read_server(server.url, OPTIONS).notes[1:] == (
        f"{server.url}: warning: a store is down",
    )


def test_credentials_headers_parameters_and_prefix_are_sent(serve, tmp_path, monkeypatch):
    server = serve()

    def sent(url=server.url, **options):
        read_server(url, replace(OPTIONS, span="1h", **options))
        return server.requests[-1]

    (tmp_path / "secret").write_text("pä:ss\r\n", encoding="utf-8")
    (tmp_path / "token").write_text("from-file\n")
    (tmp_path / "headers").write_text("X-Key: 1\n\nX-More: a: b\n")
    assert sent().headers["authorization"] is None
    monkeypatch.setenv("CAPCAST_TOKEN", SECRET)
    assert sent().headers["authorization"] == f"Bearer {SECRET}"
    assert sent(token_file=tmp_path / "token").headers["authorization"] == "Bearer from-file"
    basic = sent(user="ops", password_file=tmp_path / "secret").headers["authorization"]
    assert b64decode(basic.removeprefix("Basic ")).decode() == "ops:pä:ss"
    assert sent(server.url.replace("//", "//ops:p%C3%A4:ss@")).headers["authorization"] == basic

    headers = ["X-Scope-OrgID: a|b", f"@{tmp_path / 'headers'}"]
    request = sent(
        f"{server.url}/select/0/prometheus/?dedup=true", header=headers, param=["nocache=0"]
    )
    assert request.path == "/select/0/prometheus/api/v1/query_range"
    assert (request.headers["x-scope-orgid"], request.headers["x-more"]) == ("a|b", "a: b")
    assert [request.form[name] for name in ("dedup", "nocache", "partial_response")] == [
        "true",
        "0",
        "false",
    ]


@pytest.mark.parametrize("status", [200, 403, 500])
@pytest.mark.parametrize("way", ["token", "password", "url", "header", "parameter"])
def test_secrets_are_never_shown_even_when_the_server_echoes_them(
    cli, serve, monkeypatch, status, way
):
    def echo(request):
        login = request.headers.get("authorization", "")
        words = f"refused {SECRET} in {login}"
        return success(request, warnings=[words]) if status == 200 else (status, words, {})

    server = serve(echo)
    if way in ("token", "password"):
        monkeypatch.setenv(f"CAPCAST_{way.upper()}", SECRET)
    words = {
        "password": [server.url, "--user=ops"],
        "url": [server.url.replace("//", f"//ops:{SECRET}@")],
        "header": [server.url, f"--header=X-Key: {SECRET}"],
        "parameter": [f"{server.url}?key={SECRET}"],
    }.get(way, [server.url])
    done = cli("read", *words, "--query=x=up", "--span=1h")
    said = done.stdout + done.stderr
    assert "refused ***" in said and SECRET not in said
    assert server.requests[0].headers.get("authorization", SECRET).split()[-1] not in said


def test_the_environments_credentials_go_only_to_the_chosen_server(
    cli, serve, monkeypatch, tmp_path
):
    monkeypatch.setenv("CAPCAST_TOKEN", SECRET)
    ours, other = serve(), serve()

    def told(*words):
        ours.requests.clear(), other.requests.clear()
        assert cli("read", *words, "--query=x=up", "--span=1h").returncode == 0
        return [s for s in (ours, other) if any(r.headers["authorization"] for r in s.requests)]

    assert told(ours.url) == [ours]
    assert told(ours.url, other.url) == []
    (tmp_path / "capcast.toml").write_text(f'sources = ["{other.url}"]')
    assert told() == [] and other.requests
    assert told("--config=capcast.toml") == [other]
    monkeypatch.setenv("CAPCAST_SERVER", f"{ours.url}/")
    assert told(ours.url, other.url) == [ours]
    assert told(other.url) == []
    with pytest.raises(CapcastError, match=r"HTTP 401.*were not sent.*CAPCAST_SERVER="):
        read_server(serve(lambda request: (401, "", {})).url, OPTIONS)


@pytest.mark.parametrize(
    ("url", "chosen", "is_sent"),
    [
        ("https://p.test", "", True),
        ("http://p.test", "", False),
        ("http://127.0.0.1.p.test", "", False),
        ("http://[::1]:9090", "", True),
        ("http://p.test", "http://P.test:80", True),
        ("http://p.test", "https://p.test", False),
    ],
)
def test_they_stay_off_plain_http_unless_asked(monkeypatch, url, chosen, is_sent):
    monkeypatch.setenv("CAPCAST_TOKEN", SECRET)
    monkeypatch.setenv("CAPCAST_SERVER", chosen)
    assert ("authorization" in Access.of(Address.of(url), OPTIONS).headers) == is_sent


@pytest.mark.parametrize(
    "refusal",
    [
        (504, "<html>"),
        (422, "not enough memory for processing 1000 data points across 9 time series"),
        (422, "the number of matching timeseries exceeds 300000; narrow down the search"),
        (422, "timeout exceeded during query execution: 30.000 seconds"),
        (503, "query timed out in expression evaluation"),
    ],
)
def test_a_range_that_is_too_much_is_halved(serve, refusal):
    def answer(request):
        if int(request.form["end"]) - int(request.form["start"]) > 6 * 3600:
            return refusal[0], "error in a long query " * 50 * (refusal[0] != 504) + refusal[1], {}
        return None

    assert len(read_server(serve(answer).url, OPTIONS).times) == 72


def test_a_server_that_refuses_our_parameters_is_asked_without_them(serve):
    def answer(request):
        if unknown := request.form.keys() - {"query", "start", "end", "step"}:
            message = f'Invalid JSON payload received. Unknown name "{min(unknown)}"'
            return 400, {"error": {"code": 400, "message": message}}, {}
        return None

    assert len(read_server(serve(answer).url, OPTIONS).times) == 72
    with pytest.raises(CapcastError, match="mine"):
        read_server(serve(answer).url, replace(OPTIONS, param=["mine=yes"]))
    server = serve()
    read_server(server.url, replace(OPTIONS, param=["nocache="]))
    assert "nocache" not in server.requests[0].form


def test_selectors_keep_every_sample_and_labels_may_have_dots(serve):
    server = serve()
    for selector in ('{__name__="up"}', """{"a.b", job='}'}"""):
        read_server(server.url, replace(OPTIONS, query=[f"x={selector}"]))
        assert server.requests[-1].form["query"] == f"max_over_time({selector}[3599999ms])"
    empty = serve(lambda request: (200, {"status": "success", "data": {"result": []}}, {}))
    with pytest.raises(CapcastError, match="no history"):
        capcast.read(empty.url, match="k8s.cluster.name=eu", span="1h")
    assert '"k8s.cluster.name"=~"eu"' in empty.requests[0].form["query"]


def test_a_redirect_is_followed_only_within_the_server(serve, monkeypatch):
    monkeypatch.setenv("CAPCAST_TOKEN", SECRET)
    other = serve()
    moves = {"/old": "/new", "/away": other.url, "/loop": "/loop"}

    def answer(request):
        target = moves.get(request.path.removesuffix("/api/v1/query_range"))
        return target and (302, "", {"location": f"{target}/api/v1/query_range?code=private"})

    server = serve(answer)
    assert len(read_server(f"{server.url}/old", OPTIONS).times) == 72
    with pytest.raises(CapcastError, match=f"redirects to {other.url}/api/v1/query_range, which"):
        read_server(f"{server.url}/away", OPTIONS)
    assert other.requests == []
    with pytest.raises(CapcastError, match="in a circle"):
        read_server(f"{server.url}/loop", OPTIONS)


@pytest.mark.parametrize(
    "ending", ["/", "/api/v1", "/api/v1/query_range", "/graph?g0.expr=up", "/query"]
)
def test_an_address_may_be_pasted_from_anywhere(ending):
    assert (
        Address.of(f"https://me:pw@prometheus.test/p{ending}").base == "https://prometheus.test/p"
    )


@pytest.mark.parametrize("rest", ["", "h:port", "[::1", f"me:{SECRET}/x@h", f"me:12#{SECRET}@h"])
def test_an_unreadable_address_is_not_repeated(rest):
    with pytest.raises(CapcastError, match="cannot be read") as refusal:
        Address.of(f"http://{rest}")
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"query": ['up{job="a"}']}, "needs a name"),
        ({"query": ["up == 1"]}, "needs a name"),
        ({"query": ["a=up", "a=1"]}, "two are named"),
        ({"preset": "kubernets"}, "did you mean 'kubernetes'"),
        ({"match": ["job=a"]}, "narrows a preset"),
        ({"match": ["a}or{b=c"], "query": []}, "a label's name"),
        ({"resolution": "1.5s"}, "whole seconds"),
        ({"resolution": "1s", "span": "1y"}, "1,000,000 steps"),
        ({"span": None, "since": "2026-04-01"}, "they leave 0"),
        ({"until": "soon"}, "--until"),
        ({"header": [f"X-Key: {SECRET}\r\nHost: b"]}, "on one line"),
        ({"header": [SECRET]}, "Name: value"),
        ({"param": [SECRET]}, "NAME=VALUE"),
        ({"user": "ops"}, "and a password"),
        ({"user": "ops", "token_file": __file__}, "not both"),
        ({"token_file": __file__}, "token alone"),
        ({"token_file": "missing"}, "missing: cannot be read"),
        ({"ca_file": __file__}, "needs an https"),
    ],
)
def test_a_bad_option_is_refused_before_any_request(serve, options, complaint):
    server = serve()
    with pytest.raises(CapcastError, match=complaint) as refusal:
        read_server(server.url, replace(OPTIONS, **options))
    assert server.requests == [] and SECRET not in str(refusal.value)


@pytest.mark.parametrize("option", ["ca_file", "client_cert"])
def test_a_file_that_is_no_certificate_is_named(serve, option):
    with pytest.raises(CapcastError, match=r"test_prometheus_http\.py: .*PEM"):
        read_server(serve().url.replace("http", "https"), replace(OPTIONS, **{option: __file__}))
