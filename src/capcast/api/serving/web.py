"""The three addresses that `serve` answers. No part of a request ever names a file."""

import json
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, NoReturn

from prometheus_client import generate_latest

from capcast.api.serving.schedule import Scheduler
from capcast.core.errors import CapcastError
from capcast.core.time.durations import SECOND, format_duration
from capcast.settings.serve import ServeSpec
from capcast.sources.store.layout import Store

type _Answer = tuple[HTTPStatus, str, bytes]

_TEXT, _HTML = "text/plain; charset=utf-8", "text/html; charset=utf-8"
_METRICS = "text/plain; version=0.0.4; charset=utf-8"


def serve(spec: ServeSpec, report: Callable[[str], None]) -> NoReturn:
    store = Path(spec.store)
    if not (spec.sources or store.exists()):
        raise CapcastError("name a SOURCE, or list some as `sources` in capcast.toml")
    scheduler = Scheduler(spec, report)
    with _listening(spec.address, scheduler) as url, Store.create(store).serving():
        scheduler.state.folder.mkdir(exist_ok=True)
        report(f"Serving {url}, with a plan every {spec.every}; history is kept in {store}")
        scheduler.run()


@contextmanager
def _listening(address: tuple[str, int], scheduler: Scheduler) -> Iterator[str]:
    class WebServer(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET

    try:
        server = WebServer(address, lambda *request: _Handler(scheduler, *request))
    except OSError as error:
        raise CapcastError(f"--listen {address[0]}:{address[1]}: {error.strerror}") from None
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        host = f"[{address[0]}]" if ":" in address[0] else address[0]
        try:
            yield f"http://{host}:{server.server_port}"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    timeout = 30  # seconds for which a silent client holds a thread

    def __init__(self, scheduler: Scheduler, *request: Any) -> None:
        self._scheduler = scheduler
        with suppress(ConnectionError):
            super().__init__(*request)

    def do_GET(self) -> None:
        routes = {"/": _report, "/metrics": _metrics, "/healthz": _health}
        status, kind, body = routes.get(self.path.partition("?")[0], _missing)(self._scheduler)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each scrape would drown the lines on the rounds."""


def _metrics(scheduler: Scheduler) -> _Answer:
    planned = b"" if scheduler.age is None else scheduler.state.metrics.read_bytes()
    return HTTPStatus.OK, _METRICS, generate_latest(scheduler.registry) + planned


def _health(scheduler: Scheduler) -> _Answer:
    """Always 200, since a restart cures no source, and the last plan is still worth serving."""
    status = "failing" if scheduler.problem else "starting" if scheduler.age is None else "ok"
    health = {
        "status": status,
        "plan_age_seconds": scheduler.age,
        "error": scheduler.problem or None,
    }
    return HTTPStatus.OK, "application/json", json.dumps(health).encode() + b"\n"


def _report(scheduler: Scheduler) -> _Answer:
    problem = scheduler.problem and f" The last round failed: {scheduler.problem}"
    scheduler.update_page()
    if not (file := scheduler.state.page).exists():
        return HTTPStatus.SERVICE_UNAVAILABLE, _TEXT, f"There is no plan yet.{problem}\n".encode()
    age = format_duration(max(round(time.time() - file.stat().st_mtime), 1) * SECOND)
    banner = f'<p role="status">This plan was made {age} ago.{escape(problem)}</p>'.encode()
    page = file.read_bytes()
    return (
        HTTPStatus.OK,
        _HTML,
        re.sub(rb"<main\b[^>]*>", lambda tag: tag[0] + banner, page, count=1),
    )


def _missing(_: Scheduler) -> _Answer:
    return HTTPStatus.NOT_FOUND, _TEXT, b"There are /, /metrics and /healthz.\n"
