"""Real Prometheus servers on loopback, and made-up history to backfill them with."""

import json
import re
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager

import numpy as np

MINUTE, HOUR, DAY = 60, 3600, 86400
GIB = 2**30


class Backfill:
    """Samples at times in seconds, to be loaded with promtool."""

    def __init__(self):
        self.families = defaultdict(list)

    def add(self, name, times, values, **labels):
        inside = ",".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in labels.items())
        values = np.broadcast_to(values, len(times)).tolist()
        rows = zip(values, times.tolist(), strict=True)
        self.families[name] += [f"{name}{{{inside}}} {value} {at}\n" for value, at in rows]

    def add_cpu(self, times, busy, *, cpu=0, iowait=0.0, **labels):
        """One CPU that was `busy` for that share of the time up to each sample."""
        seconds = np.diff(times, prepend=2 * times[0] - times[1])
        for mode, share in {"user": busy, "iowait": iowait, "idle": 1 - busy - iowait}.items():
            total = np.cumsum(share * seconds)
            self.add("node_cpu_seconds_total", times, total, cpu=str(cpu), mode=mode, **labels)

    def add_memory(self, times, used, total, **labels):
        self.add("node_memory_MemTotal_bytes", times, total, **labels)
        self.add("node_memory_MemAvailable_bytes", times, total - used, **labels)

    def add_disk(self, times, used, size, *, reserve=0, **labels):
        self.add("node_filesystem_size_bytes", times, size, **labels)
        self.add("node_filesystem_free_bytes", times, size - used, **labels)
        self.add("node_filesystem_avail_bytes", times, size - used - reserve, **labels)

    def load(self, promtool, folder):
        text = folder / "backfill.txt"
        lines = [line for family in self.families.values() for line in family]
        text.write_text("".join(lines) + "# EOF\n", encoding="utf-8")
        command = [promtool, "tsdb", "create-blocks-from", "--max-block-duration=2000h"]
        subprocess.run(
            [*command, "openmetrics", text, folder / "data"], check=True, capture_output=True
        )


@contextmanager
def listening(command, log, ready="Listening on"):
    """Run a server on a port of its own choosing, and give its host and port."""
    with log.open("w") as errors:
        process = subprocess.Popen([*command, "--web.listen-address=127.0.0.1:0"], stderr=errors)
    try:
        for _ in range(3000):
            said = log.read_text()
            if ready in said and (address := re.search(r"address=(127\.0\.0\.1:[1-9]\d*)", said)):
                break
            assert process.poll() is None, said
            time.sleep(0.02)
        yield address[1]
    finally:
        process.kill()
        process.wait()


def prometheus(program, folder, *flags, config=None):
    (folder / "config.yml").write_text(json.dumps(config or {}))
    command = [
        program("prometheus"),
        f"--config.file={folder / 'config.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        "--storage.tsdb.retention.time=1y",
        *flags,
    ]
    return listening(command, folder / "prometheus.log", "ready to receive web requests")
