"""Time a whole process, and read its peak memory. For Linux and macOS."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import TypeVar

Result = TypeVar("Result")

CAPCAST = (sys.executable, "-m", "capcast")


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.cpu_seconds:6.2f} s CPU {self.megabytes:6,.0f} MB"


def cost_of(
    command: Sequence[object], *, folder: object = None, env: Mapping[str, str] | None = None
) -> Cost:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as said:
        start, words = time.perf_counter(), [str(word) for word in command]
        environment = os.environ | dict(env or {})
        process = subprocess.Popen(words, stdout=out, stderr=said, cwd=folder, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0), said.seek(0)
        if process.returncode:
            raise RuntimeError(said.read().strip())
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes, out.read())


def apart[Result](work: Callable[..., Result], *arguments: object) -> Result:
    """Work in another process, since a child's peak memory counts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
