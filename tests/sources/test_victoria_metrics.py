"""A real VictoriaMetrics with low limits."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import httpx
import numpy as np
import pytest
from servers import DAY, GIB, HOUR, Backfill

import capcast
from capcast.sources.prometheus import client

END = int(time.time()) // HOUR * HOUR - HOUR
TIMES = np.arange(END - DAY, END + 1, 60)
USED = GIB * (1 + (TIMES % 900 == 60))
OPTIONS = {"span": "1d", "until": datetime.fromtimestamp(END, UTC)}


@contextmanager
def victoria_metrics(program, folder, limit):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = [f"-storageDataPath={folder}", f"-httpListenAddr={address}", limit]
    server = subprocess.Popen([program("victoria-metrics"), *flags], stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://{address}", trust_env=False) as http:
            fill = Backfill()
            fill.add_memory(TIMES, USED, 4 * GIB, instance="a")
            fill.add_cpu(TIMES, 0.5, instance="a")
            lines = "".join(line[:-1] + "000\n" for each in fill.families.values() for line in each)
            for _ in range(600):
                with suppress(httpx.TransportError):
                    http.post("/api/v1/import/prometheus", content=lines).raise_for_status()
                    break
                time.sleep(0.05)
            for _ in range(600):
                http.get("/internal/force_flush")
                if http.get("/api/v1/series/count").json()["data"] >= [5]:
                    break
                time.sleep(0.05)
        yield f"http://{address}"
    finally:
        server.kill()
        server.wait()


@pytest.mark.parametrize(
    "limit",
    [
        "-search.maxSamplesPerSeries=1000",
        "-search.maxPointsPerTimeseries=100",
    ],
)
def test_a_range_is_halved_until_it_fits(program, tmp_path, monkeypatch, limit):
    refusals, refuse = [], client.QueryTooLarge.__init__
    monkeypatch.setattr(
        client.QueryTooLarge, "__init__", lambda *given: refusals.append(refuse(*given))
    )
    with victoria_metrics(program, tmp_path, limit) as url:
        values = capcast.read(url, **OPTIONS).to_frame()
    assert refusals
    memory = values.filter(metric="memory")["value"]
    assert memory.to_list() == USED[1:].reshape(-1, 5).max(1).tolist()
    assert values.filter(metric="cpu_cores")["value"].to_list() == pytest.approx([0.5] * 288)
