"""Ctrl-C ends a command at once, and leaves the last result as it was."""

import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from fleets import samples

STUCK = """
import os, sys, polars
from capcast.cli import main
from capcast.forecasting import batched

def stuck(*arguments):
    print("stuck", flush=True)
    os.read(os.pipe()[0], 1)

def half_written(table, path):
    path.write_text("half")
    stuck()

if sys.argv.pop(1) == "working":
    batched._tables = stuck
else:
    polars.LazyFrame.sink_csv = half_written
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("moment", ["working", "writing"])
def test_ctrl_c(tmp_path, moment):
    table = pl.concat(samples(np.arange(48), host=f"h{i}") for i in range(130))
    table.write_csv(tmp_path / "in.csv")
    (tmp_path / "out.csv").write_text("earlier")
    words = ["forecast", "in.csv", "--horizon=6h", "--model=seasonal-naive", "--out=out.csv"]
    with subprocess.Popen(
        [sys.executable, "-c", STUCK, moment, *words],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert "stuck" in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, said = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT
    assert "Traceback" not in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"
