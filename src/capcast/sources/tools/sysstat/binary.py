"""sysstat's binary saDD files, whose layout only the installed `sadf` knows."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from capcast.core.time.durations import DAY, HOUR, SECOND
from capcast.sources.files import File
from capcast.sources.tools.sysstat.banners import cpus_in
from capcast.sources.tools.sysstat.sadf import read_database
from capcast.sources.tools.sysstat.sections import Activity

_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Recording:
    file: File
    sections: list[Activity]  # in UTC
    notes: list[str]


def read_recording(file: File) -> Recording:
    """What sadf can read of a file, and its complaint if that is not all."""
    if not shutil.which("sadf"):
        cure = "install sysstat, or run `sadf -d FILE -- -A` where it was recorded"
        return Recording(file, [], [f"{file.name}: a binary sysstat file needs sadf; {cure}"])
    with _readable(file) as path:
        cpus = cpus_in(_sadf("-H", path).stdout.decode(errors="replace"))
        done = _sadf("-d", path, "--", "-A", "-F", "MOUNT")
        if done.returncode and not done.stdout:  # before 11.1.4 there are no mount points
            done = _sadf("-d", path, "--", "-A")
    sections, notes = read_database(file.name, done.stdout)
    if done.returncode:
        complaint = " ".join(done.stderr.decode(errors="replace").replace(path, file.name).split())
        notes.append(f"{file.name}: sadf could not read it to the end: {complaint[:200]}")
    counted = [replace(s, cpus=np.where(np.isnan(s.cpus), cpus, s.cpus)) for s in sections]
    return Recording(file, counted, notes)


def utc_offset(recording: Recording) -> int:
    """How far ahead of UTC the recording machine's clock was, in microseconds."""
    with _readable(recording.file) as path:
        reports = [_sadf("-d", *local, path, "--", "-A").stdout for local in (["-t"], [])]
    clocks = [re.search(rb";[\d-]+ (\d\d):(\d\d):(\d\d)", report) for report in reports]
    local, utc = (int(c[1]) * 3600 + int(c[2]) * 60 + int(c[3]) if c else 0 for c in clocks)
    return ((local - utc) * SECOND + 11 * HOUR) % DAY - 11 * HOUR


@contextmanager
def _readable(file: File) -> Iterator[str]:
    """A copy on disk, converted if an older sysstat wrote it. The original is never touched."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "recording")
        path.write_bytes(file.data)
        converted = _sadf("-c", str(path))
        if converted.stdout and not converted.returncode:
            path.write_bytes(converted.stdout)
        yield str(path)


def _sadf(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["sadf", *arguments]
    plain = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
    try:
        return subprocess.run(command, capture_output=True, env=plain, timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, b"", str(error).encode())
