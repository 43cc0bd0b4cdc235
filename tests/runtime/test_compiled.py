"""Kernels are compiled once, wherever the package is installed."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
import numpy as np
from capcast.runtime.compiled import compile_listeners, kernel

@kernel
def half(x):
    return x / 2

@kernel
def halves(values):
    return half(values[0]) + np.zeros(2)[1]

assert "numba" not in sys.modules
compile_listeners.append(lambda: print("compiling"))
print(halves(np.array([3.0])))
"""


@pytest.fixture
def run(tmp_path):
    """A file in a cache folder's place blocks it as permissions would, and even for root."""
    (tmp_path / "install").mkdir()
    (tmp_path / "install/__pycache__").touch()
    (tmp_path / "install/script.py").write_text(SCRIPT)
    home = str(tmp_path / "home")
    env = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, tmp_path / "install/script.py"]
    return lambda: subprocess.check_output(command, env=env, text=True).split()


def test_a_read_only_install_caches_in_the_users_folder(run):
    assert run() == ["compiling", "compiling", "1.5"]
    assert run() == ["1.5"]


def test_it_runs_with_nowhere_to_cache(run, tmp_path):
    (tmp_path / "home").touch()
    assert run() == ["compiling", "compiling", "1.5"]
